"""The commands `token create`, `token list` and `token revoke`."""

from typing import get_args

import click

from stillframe._cli.declarations import argument, option
from stillframe._cli.formatting import local_time, table
from stillframe._cli.invocation import Invocation, command, default_to
from stillframe._cli.terminal import print_json, say, say_lines, tell
from stillframe._core.roles import Role
from stillframe._values.times import parse_span

_name = argument("name", "Who or what uses the token.")
_ROLES = click.Choice(get_args(Role), case_sensitive=False)


@command("create")
@_name
@option("--role", None, "What it may do.", type=_ROLES, default="reader")
@option("--expires", "SPAN", "Such as 12h or 90d. Default: never.")
def create(call: Invocation, name: str, role: Role, expires: str | None) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again.

    Examples:
      stillframe token create dashboard
      stillframe token create ci --role writer --expires 90d
    """
    expires_in = None if expires is None else parse_span(expires)
    # A team's database is given its first token before its first snapshot.
    with call.open(create="://" in call.location()) as repo:
        issued = repo.tokens.create(name, role=role, expires_in=expires_in)

    if call.as_json:
        print_json(issued)
    else:
        say(str(issued.token))
        tell(f"That is the {role} token of ", (name, "bold"), ". It is not shown again.")


@command("list")
def list_tokens(call: Invocation) -> None:
    """List every token, without its secret.

    Examples:
      stillframe token list
    """
    with call.open() as repo:
        tokens = repo.tokens.list()

    if call.as_json:
        print_json({"tokens": tokens})
    elif not tokens:
        say("There are no tokens. `stillframe token create NAME` makes one.")
    else:
        rows = []
        for it in tokens:
            expires = local_time(it.expires_at) if it.expires_at else "never"
            rows.append((it.name, it.role, it.status, local_time(it.created_at), expires))
        say_lines(table(("name", "role", "status", "created", "expires"), rows))


@command("revoke")
@_name
def revoke(call: Invocation, name: str) -> None:
    """End a token. Running servers refuse it from their next request on.

    Examples:
      stillframe token revoke ci
    """
    with call.open() as repo:
        revoked = repo.tokens.revoke(name)

    call.report(revoked, "Revoked ", (name, "bold"), ".")


@command("token", create, list_tokens, revoke)
def token(call: Invocation) -> None:
    """Create, list and revoke the tokens that `serve` asks for. Alone, it lists them.

    Examples:
      stillframe token create ci --role writer --expires 90d
      stillframe token revoke ci
    """
    default_to(list_tokens)
