"""The command `serve`."""

import gc
import ipaddress
import secrets
import sys
from contextlib import suppress
from dataclasses import replace

import click

from stillframe._api.masking_settings import problem_for_readers
from stillframe._api.server_support import enlarge_cache
from stillframe._cli.declarations import flag, option
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.progress import ProgressBar
from stillframe._cli.terminal import print_json, say, warn
from stillframe._errors import import_extra

_BYTES_PER_MB = 1_000_000


class _NoBar(ProgressBar):
    """A progress bar that shows nothing, since nobody at a server's terminal waits for it."""

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        return


@command("serve")
@option("--host", "ADDRESS", "Where to listen.", default="127.0.0.1")
@option("--port", "N", "0 takes a free port.", type=click.IntRange(0, 65535), default=8417)
@option(
    "--max-upload-mb", "N", "The largest archive to accept.", type=click.IntRange(0), default=1000
)
@flag("--allow-sources", "Let everyone's web view read and write sources, as their role allows.")
def serve(call: Invocation, host: str, port: int, max_upload_mb: int, allow_sources: bool) -> None:
    """Serve the web view and the HTTP API until interrupted. Every data route needs a token.

    For a local repository it prints a link that logs you in as its admin until the server stops.
    On loopback, that login can also snapshot and repair the sources that this machine has named.

    Examples:
      stillframe serve
      stillframe serve --repo postgresql://db.example.com/graphs --port 8080
    """
    for module in ("fastapi", "uvicorn"):
        import_extra(module, extra="serve")
    from stillframe._web.app import create_app
    from stillframe._web.server import listen, server_of

    call = replace(call, progress=_NoBar())
    with call.open() as repo, listen(host, port) as listener:
        owner_token = None if "://" in call.location() else secrets.token_urlsafe()
        enlarge_cache(repo)
        max_upload_bytes = max_upload_mb * _BYTES_PER_MB
        is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        app = create_app(
            repo,
            max_upload_bytes=max_upload_bytes,
            owner_token=owner_token,
            sources_for="everyone" if allow_sources else "owner" if is_local else "nobody",
        )

        if problem := problem_for_readers(repo.masking):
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
