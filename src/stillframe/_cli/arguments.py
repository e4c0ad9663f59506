"""Arguments and options that several commands declare."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from stillframe._api import opening
from stillframe._cli.invocation import Invocation
from stillframe._cli.windows import with_matches
from stillframe._errors import InvalidInput, StillframeError

_MAX_COMPLETIONS = 200


def complete_ref(ctx: typer.Context, incomplete: str) -> list[str]:
    refs = ["head"]
    with (
        suppress(StillframeError),
        opening.open(Invocation.of(ctx).location(), create=False) as repo,
    ):
        for snapshot in repo.snapshots.list(take=_MAX_COMPLETIONS).snapshots:
            refs += [snapshot.name or snapshot.id, *snapshot.tags]
    return [ref for ref in dict.fromkeys(refs) if ref.startswith(incomplete)]


def ref_argument(help: str, metavar: str = "REF") -> object:
    return typer.Argument(metavar=metavar, help=help, autocompletion=complete_ref)


def option(*flags: str, help: str, metavar: str | None = None) -> object:
    return typer.Option(*flags, help=help, metavar=metavar)


Ref = Annotated[str, ref_argument("A snapshot's name, tag or id, a version, head, REF~N or @TIME.")]
SnapshotRef = Annotated[str, ref_argument("A snapshot's name, tag or id.")]
Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SOURCE",
        callback=with_matches,
        help="Files, a folder or a neo4j:// address. Default: the timeline's last source.",
    ),
]

Message = Annotated[str | None, option("--message", "-m", metavar="TEXT", help="Say why.")]
Tags = Annotated[list[str] | None, option("--tag", "-t", metavar="TAG", help="A tag; repeatable.")]
Format = Annotated[
    str | None,
    option("--format", "-f", metavar="FORMAT", help="Default: recognised by content and name."),
]
FormatOptions = Annotated[
    list[str] | None,
    option("--option", "-o", metavar="NAME=VALUE", help="An option of the format; repeatable."),
]
Key = Annotated[
    str | None,
    option("--key", "-k", metavar="FIELD,...", help="Identify entities by these, not by id."),
]
RecordsOnly = Annotated[
    bool | None,
    option("--records-only/--with-originals", help="Do not keep the files' exact bytes, or do."),
]
Only = Annotated[
    list[str] | None,
    option(
        "--only",
        metavar="SCOPE",
        help="COLLECTION, COLLECTION:KEY, KEY or namespace:A/B; repeatable.",
    ),
]
Whole = Annotated[bool, option("--all", "-a", help="Show every change, field and value in full.")]
DryRun = Annotated[bool, option("--dry-run", "-n", help="Show the plan, and change nothing.")]
Unlimited = Annotated[bool, option("--unlimited", help="Trust it, however far it expands.")]
Yes = Annotated[bool, option("--yes", "-y", help="Skip the question that a terminal gets.")]
Lossy = Annotated[bool, option("--lossy", help="Accept losing what the format cannot carry.")]
Skip = Annotated[int, option("--skip", metavar="N", help="Leave out the first N.")]
Take = Annotated[int, option("--take", metavar="N", help="Show at most N.")]


def format_options(pairs: Sequence[str] | None) -> dict[str, str] | None:
    """None leaves the options as they were last time."""
    if not pairs:
        return None

    options = {}
    for pair in pairs:
        name, has_value, value = pair.partition("=")
        if not has_value or not name.strip():
            raise InvalidInput(f"--option takes NAME=VALUE, not {pair!r}.")
        options[name.strip()] = value
    return options
