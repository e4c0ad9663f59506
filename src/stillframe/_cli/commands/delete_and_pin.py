"""The commands `delete`, `undelete`, `pin` and `unpin`."""

from stillframe._cli import parameters
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import say
from stillframe._core.results import Snapshot


@command("delete")
@parameters.snapshot
def delete(call: Invocation, ref: str) -> None:
    """Delete a snapshot. Its data stays until `gc` runs after the grace period.

    Examples:
      stillframe delete before-ingest
    """
    with call.open() as repo:
        snapshot = repo.snapshots.delete(ref)

    _print(call, "Deleted", snapshot)
    if not call.as_json:
        say("To undo: ", (call.command_line(["undelete", snapshot.id]), "bold"))


@command("undelete")
@parameters.snapshot
def undelete(call: Invocation, ref: str) -> None:
    """Bring a deleted snapshot back. `list --deleted` shows them.

    Examples:
      stillframe undelete before-ingest
    """
    with call.open() as repo:
        _print(call, "Brought back", repo.snapshots.undelete(ref))


@command("pin")
@parameters.snapshot
def pin(call: Invocation, ref: str) -> None:
    """Keep a snapshot from `delete` and `prune`.

    Examples:
      stillframe pin release-1
    """
    with call.open() as repo:
        _print(call, "Pinned", repo.snapshots.pin(ref))


@command("unpin")
@parameters.snapshot
def unpin(call: Invocation, ref: str) -> None:
    """Let a pinned snapshot be deleted again.

    Examples:
      stillframe unpin release-1
    """
    with call.open() as repo:
        _print(call, "Unpinned", repo.snapshots.unpin(ref))


def _print(call: Invocation, verb: str, snapshot: Snapshot) -> None:
    call.report(snapshot, f"{verb} ", (snapshot.name or snapshot.id, "bold"), ".")
