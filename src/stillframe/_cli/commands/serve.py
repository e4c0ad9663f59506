"""`serve`."""

import gc
import ipaddress
import secrets
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import typer

from stillframe._api.masking_settings import problem_for_readers
from stillframe._api.server_support import enlarge_cache
from stillframe._cli.invocation import Invocation
from stillframe._cli.progress import ProgressBar
from stillframe._cli.terminal import print_json, say, warn
from stillframe._errors import import_extra

_BYTES_PER_MB = 1_000_000


class _NoBar(ProgressBar):
    """Nobody at the server's terminal is waiting for a request's work."""

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        return


def serve(
    ctx: typer.Context,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free port.")
    ] = 8417,
    max_upload_mb: Annotated[
        int, typer.Option(metavar="N", min=0, help="The largest archive to accept.")
    ] = 1000,
) -> None:
    """Serve the web view and the HTTP API until interrupted. Every data route needs a token.

    For a local repository it prints a link that logs you in as its admin until the server stops.

    Examples:
      stillframe serve
      stillframe serve --repo postgresql://db.example.com/graphs --port 8080
    """
    for module in ("fastapi", "uvicorn"):
        import_extra(module, extra="serve")
    from stillframe._web.app import create_app
    from stillframe._web.server import listen, server_of

    call = replace(Invocation.of(ctx), progress=_NoBar())
    with call.open() as repo, listen(host, port) as listener:
        owner_token = None if "://" in call.location() else secrets.token_urlsafe()
        enlarge_cache(repo)
        max_upload_bytes = max_upload_mb * _BYTES_PER_MB
        app = create_app(repo, max_upload_bytes=max_upload_bytes, owner_token=owner_token)

        if problem := problem_for_readers(repo._context):
            warn(f"Readers will be refused. {problem} Give --mask-key-file or STILLFRAME_MASK_KEY.")

        _announce(call, *listener.getsockname()[:2], owner_token=owner_token)
        # Otherwise each full collection walks all that was imported, and holds up every request.
        gc.freeze()
        with suppress(KeyboardInterrupt):
            server_of(app).run([listener])


def _announce(call: Invocation, host: str, port: int, *, owner_token: str | None) -> None:
    address = ipaddress.ip_address(host)
    if not address.is_loopback:
        warn("Other machines can connect, and plain HTTP shows tokens. Put a TLS proxy in front.")
    if address.is_unspecified:
        host = "::1" if address.version == 6 else "127.0.0.1"

    url = f"http://[{host}]:{port}" if address.version == 6 else f"http://{host}:{port}"
    # A browser sends no fragment to the server, so the token reaches no log.
    link = owner_token and f"{url}/#token={owner_token}"
    if call.as_json:
        print_json({"url": url, "login_url": link})
    else:
        say(f"Serving on {url}. Ctrl-C stops it.")
        if link:
            say("Open: ", (link, "bold"))
        else:
            say(
                "To log in, make a token: ",
                (call.command_line(["token", "create", "NAME"]), "bold"),
            )
    sys.stdout.flush()
