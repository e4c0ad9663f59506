"""`list` and `lineage`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer
from rich.filesize import decimal

from stillframe._api.json_forms import to_json
from stillframe._cli import arguments as arg
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import Part, print_json, say, say_lines
from stillframe._cli.value_text import shortened
from stillframe._cli.wording import local_time, table
from stillframe._core.results import Snapshot

_HEADINGS = ("ID", "NAME", "TAKEN", "RECORDS", "SIZE", "TAGS", "", "MESSAGE")
_MAX_MESSAGE_CHARACTERS = 40


def list_snapshots(
    ctx: typer.Context,
    name: Annotated[
        str | None, arg.option("--name", metavar="PART", help="Only names that hold this text.")
    ] = None,
    tag: Annotated[
        str | None, arg.option("--tag", "-t", metavar="TAG", help="Only those with a tag.")
    ] = None,
    version: Annotated[
        str | None, arg.option("--version", metavar="REF", help="Only those of one version.")
    ] = None,
    deleted: Annotated[bool, arg.option("--deleted", help="Only deleted ones.")] = False,
    sort: Annotated[
        Literal["name", "created", "size"], arg.option("--sort", help="What to sort by.")
    ] = "created",
    ascending: Annotated[bool, arg.option("--asc", help="Oldest, smallest or A first.")] = False,
    skip: arg.Skip = 0,
    take: arg.Take = 50,
) -> None:
    """List the snapshots of all timelines, newest first.

    Examples:
      stillframe list
      stillframe list --tag release --sort name --asc
      stillframe list --skip 50 --take 50 --json
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        page = repo.snapshots.list(
            name=name,
            tag=tag,
            version=version,
            deleted=deleted,
            sort=sort,
            ascending=ascending,
            skip=skip,
            take=take,
        )

    if call.as_json:
        print_json(to_json(page))
        return

    end = skip + len(page.snapshots)
    if not page.snapshots:
        say(f"None on this page, of {page.total:,}." if page.total else "No snapshots.")
        return

    _print_table(page.snapshots)
    if page.has_more:
        say((f"{skip + 1:,} to {end:,} of {page.total:,}. --skip {end} shows the next.", "dim"))


def lineage(ctx: typer.Context, ref: arg.SnapshotRef) -> None:
    """List a snapshot, then those taken before it on its timeline.

    Examples:
      stillframe lineage after-ingest
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        snapshots = repo.snapshots.lineage(ref)

    if call.as_json:
        print_json(to_json(snapshots))
    else:
        _print_table(snapshots)


def _print_table(snapshots: Sequence[Snapshot]) -> None:
    say_lines(table(_HEADINGS, [_row(snapshot) for snapshot in snapshots]))


def _row(snapshot: Snapshot) -> list[Part]:
    mark = "deleted" if snapshot.deleted_at else "pinned" if snapshot.pinned else ""
    return [
        (snapshot.id, "yellow"),
        (snapshot.name or "", "bold"),
        local_time(snapshot.created_at),
        f"{sum(snapshot.counts.values()):,}",
        decimal(snapshot.size_bytes),
        (", ".join(snapshot.tags), "cyan"),
        (mark, "magenta"),
        shortened(snapshot.description or "", _MAX_MESSAGE_CHARACTERS),
    ]
