"""`diff` and `status`."""

from pathlib import Path
from typing import Annotated

import typer

from stillframe._api.json_forms import to_json
from stillframe._api.repository import Repository
from stillframe._cli import arguments as arg
from stillframe._cli.diff_text import diff_lines
from stillframe._cli.exit_status import ExitStatus
from stillframe._cli.invocation import Invocation
from stillframe._cli.passwords import hide_passwords
from stillframe._cli.terminal import (
    hint,
    print_json,
    print_json_streaming,
    say,
    say_lines,
    tell,
    warn,
)
from stillframe._cli.usage_hints import if_files_are_taken_for_refs
from stillframe._cli.wording import span
from stillframe._operations.explain.diffs import Diff

Stat = Annotated[bool, arg.option("--stat", help="Show only the counts.")]
Ignore = Annotated[
    list[str] | None,
    arg.option("--ignore", metavar="FIELD", help="Pass over changes to a field; repeatable."),
]
ExitCode = Annotated[bool, arg.option("--exit-code", help="Exit with 1 if anything differs.")]
Html = Annotated[
    Path | None, arg.option("--html", metavar="FILE", help="Write the diff as one web page.")
]


def diff(
    ctx: typer.Context,
    old: Annotated[str, arg.ref_argument("The REF to compare from, or A..B.", "A")],
    new: Annotated[
        str | None, arg.ref_argument("The REF to compare to. Default: head.", "B")
    ] = None,
    stat: Stat = False,
    whole: arg.Whole = False,
    ignore: Ignore = None,
    only: arg.Only = None,
    exit_code: ExitCode = False,
    html: Html = None,
) -> None:
    """Compare two snapshots or versions, down to the field.

    To see what changed in the source since the last snapshot, use `status`.

    Examples:
      stillframe diff before-ingest after-ingest
      stillframe diff @2d --stat
      stillframe diff head~1 --only entities --ignore updated_at
      stillframe diff before-ingest --html changes.html
    """
    call = Invocation.of(ctx)
    if new is None and not old.startswith(".."):
        old, _, last = old.partition("..")
        new = last or None
    is_to_head, new = new is None, "head" if new is None else new

    advice = "`stillframe status FILE` compares a file with head."
    with if_files_are_taken_for_refs([old, new], advice), call.open() as repo:
        changes = repo.diff(old, new, ignore=ignore or (), only=only or ())
        if html:
            _write_page(repo, old, new, html, only=only or [], ignore=ignore or [])
        _print(call, changes, f"{old} → {new}", stat=stat or bool(html), whole=whole)
        if is_to_head and not (call.as_json or changes) and (sources := _sources_of_head(repo)):
            unread = hide_passwords(", ".join(sources))
            hint(f"That compares stored versions. `stillframe status` reads {unread} as it is now.")
        if exit_code and changes:
            raise typer.Exit(ExitStatus.FOUND)


def status(
    ctx: typer.Context,
    sources: arg.Sources = None,
    stat: Stat = False,
    whole: arg.Whole = False,
    ignore: Ignore = None,
    only: arg.Only = None,
) -> None:
    """Show what changed in the source since head. Nothing is stored.

    Exits with 1 if anything differs.

    Examples:
      stillframe status
      stillframe status new-export.graphml --stat
      stillframe status || stillframe snap
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        changes = repo.status(sources or (), ignore=ignore or (), only=only or ())
        heading = f"head → {', '.join(sources or _sources_of_head(repo))}"
        _print(call, changes, heading, stat=stat, whole=whole)
        if changes:
            raise typer.Exit(ExitStatus.FOUND)


def _sources_of_head(repo: Repository) -> tuple[str, ...]:
    head = repo.at().version
    return head.source.locations if head and head.source else ()


def _write_page(
    repo: Repository, old: str, new: str, path: Path, *, only: list[str], ignore: list[str]
) -> None:
    from stillframe._web.diff_file import MAX_CHANGES, write_diff_file

    if not write_diff_file(repo, old, new, path, only=only, ignore=ignore):
        warn(f"The page lists the first {MAX_CHANGES:,} changes. --only narrows it.")
    tell("Wrote ", (str(path), "bold"), ".")


def _print(call: Invocation, changes: Diff, heading: str, *, stat: bool, whole: bool) -> None:
    # Counting is the long part of a large diff, so it is done while the bar can still show.
    call.progress("Comparing", 0, None)
    data = to_json(changes)
    call.progress.clear()

    for warning in changes.warnings:
        warn(warning)

    if call.as_json and stat:
        print_json(data)
    elif call.as_json:
        print_json_streaming(data, "changes", map(to_json, changes))
    else:
        seconds = changes.seconds_between
        heading = hide_passwords(heading)
        say((heading, "bold"), (f"   ({span(seconds)})" if seconds and changes else "", "dim"))
        more = "--all shows everything; --only narrows it."
        say_lines(diff_lines(changes, more=more, stat=stat, whole=whole))
