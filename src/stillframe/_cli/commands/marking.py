"""`delete`, `undelete`, `pin` and `unpin`."""

import typer

from stillframe._api.json_forms import to_json
from stillframe._cli.arguments import SnapshotRef
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import print_json, say
from stillframe._core.results import Snapshot


def delete(ctx: typer.Context, ref: SnapshotRef) -> None:
    """Delete a snapshot. Its data stays until `gc` runs after the grace period.

    Examples:
      stillframe delete before-ingest
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        snapshot = repo.snapshots.delete(ref)

    _print(call, "Deleted", snapshot)
    if not call.as_json:
        say("To undo: ", (call.command_line(["undelete", snapshot.id]), "bold"))


def undelete(ctx: typer.Context, ref: SnapshotRef) -> None:
    """Bring a deleted snapshot back. `list --deleted` shows them.

    Examples:
      stillframe undelete before-ingest
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        _print(call, "Brought back", repo.snapshots.undelete(ref))


def pin(ctx: typer.Context, ref: SnapshotRef) -> None:
    """Keep a snapshot from `delete` and `prune`.

    Examples:
      stillframe pin release-1
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        _print(call, "Pinned", repo.snapshots.pin(ref))


def unpin(ctx: typer.Context, ref: SnapshotRef) -> None:
    """Let a pinned snapshot be deleted again.

    Examples:
      stillframe unpin release-1
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        _print(call, "Unpinned", repo.snapshots.unpin(ref))


def _print(call: Invocation, verb: str, snapshot: Snapshot) -> None:
    if call.as_json:
        print_json(to_json(snapshot))
    else:
        say(f"{verb} ", (snapshot.name or snapshot.id, "bold"), ".")
