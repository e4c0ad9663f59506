"""`mask show`, `mask readers` and `mask new-key`."""

import secrets
from typing import Annotated

import typer

from stillframe._api.repository import Repository
from stillframe._cli import arguments as arg
from stillframe._cli import masking_options as masks
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import print_json, say, warn
from stillframe._errors import InvalidInput

mask = typer.Typer()


@mask.callback(invoke_without_command=True)
def _mask(ctx: typer.Context) -> None:
    """Show what is masked, and choose what readers see. `snap` and `export` have --mask.

    Examples:
      stillframe mask
      stillframe mask readers --mask all --mask-field ssn
    """
    if ctx.invoked_subcommand is None:
        show(ctx)


@mask.command()
def show(ctx: typer.Context) -> None:
    """Show the rules for readers, and those of the timeline's captures.

    Examples:
      stillframe mask show --json
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        _report(call, repo)


@mask.command()
def readers(
    ctx: typer.Context,
    patterns: masks.Patterns = None,
    fields: masks.Fields = None,
    off: Annotated[bool, arg.option("--off", help="Show readers clear values again.")] = False,
) -> None:
    """Mask all that a reader's token is shown. These rules replace the earlier ones.

    `serve` then needs the same key, and without it shows readers nothing.

    Examples:
      stillframe mask readers --mask email,phone --mask-field ssn
      stillframe mask readers --off
    """
    rules = masks.rules_of(patterns, fields)
    if (rules is None) != off:
        raise InvalidInput("Give either rules (--mask, --mask-field) or --off.")

    call = Invocation.of(ctx)
    with call.open() as repo:
        for warning in repo.masking.set_for_readers(rules):
            warn(warning)
        _report(call, repo)


@mask.command("new-key")
def new_key(ctx: typer.Context) -> None:
    """Print a random masking key. Keep it outside the repository.

    Examples:
      stillframe mask new-key
    """
    key = secrets.token_urlsafe()
    if Invocation.of(ctx).as_json:
        print_json({"key": key})
    else:
        print(key)


def _report(call: Invocation, repo: Repository) -> None:
    found = {"readers": repo.masking.for_readers(), "capture": repo.masking.at_capture()}
    if call.as_json:
        forms = {
            where: rules and {"patterns": rules.patterns, "fields": rules.fields}
            for where, rules in found.items()
        }
        print_json(forms)
        return

    headings = ("For readers", f"At capture, on {repo.timelines.current}")
    for heading, rules in zip(headings, found.values(), strict=True):
        say((f"{heading}: ", "bold"), masks.describe(rules) if rules else "nothing is masked")
