"""`token create`, `token list` and `token revoke`."""

from typing import Annotated

import typer

from stillframe._api.json_forms import to_json
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import print_json, say, say_lines, tell
from stillframe._cli.wording import local_time, table
from stillframe._core.roles import Role
from stillframe._values.times import parse_span

Name = Annotated[str, typer.Argument(metavar="NAME", help="Who or what uses the token.")]

token = typer.Typer(rich_markup_mode=None)


@token.callback(invoke_without_command=True)
def _token(ctx: typer.Context) -> None:
    """Create, list and revoke the tokens that `serve` asks for. Alone, it lists them.

    Examples:
      stillframe token create ci --role writer --expires 90d
      stillframe token revoke ci
    """
    if ctx.invoked_subcommand is None:
        list_tokens(ctx)


@token.command()
def create(
    ctx: typer.Context,
    name: Name,
    role: Annotated[Role, typer.Option(case_sensitive=False, help="What it may do.")] = "reader",
    expires: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Such as 12h or 90d. Default: never.")
    ] = None,
) -> None:
    """Print a new token. Only its hash is stored, so it cannot be shown again.

    Examples:
      stillframe token create dashboard
      stillframe token create ci --role writer --expires 90d
    """
    call = Invocation.of(ctx)
    expires_in = None if expires is None else parse_span(expires)
    # A team's database is given its first token before its first snapshot.
    with call.open(create="://" in call.location()) as repo:
        issued = repo.tokens.create(name, role=role, expires_in=expires_in)

    if call.as_json:
        print_json(to_json(issued))
    else:
        say(str(issued.token))
        tell(f"That is the {role} token of ", (name, "bold"), ". It is not shown again.")


@token.command("list")
def list_tokens(ctx: typer.Context) -> None:
    """List every token, without its secret.

    Examples:
      stillframe token list
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        tokens = repo.tokens.list()

    if call.as_json:
        print_json(to_json({"tokens": tokens}))
    elif not tokens:
        say("There are no tokens. `stillframe token create NAME` makes one.")
    else:
        rows = []
        for it in tokens:
            expires = local_time(it.expires_at) if it.expires_at else "never"
            rows.append((it.name, it.role, it.status, local_time(it.created_at), expires))
        say_lines(table(("name", "role", "status", "created", "expires"), rows))


@token.command()
def revoke(ctx: typer.Context, name: Name) -> None:
    """End a token. Running servers refuse it from their next request on.

    Examples:
      stillframe token revoke ci
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        revoked = repo.tokens.revoke(name)

    if call.as_json:
        print_json(to_json(revoked))
    else:
        say("Revoked ", (name, "bold"), ".")
