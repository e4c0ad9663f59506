"""The commands `timeline list`, `fork`, `delete` and `undelete`."""

from stillframe._api.short_ids import short_id
from stillframe._api.timelines import Timeline
from stillframe._cli.declarations import argument, flag, option
from stillframe._cli.formatting import local_time, table
from stillframe._cli.invocation import Invocation, command, default_to
from stillframe._cli.terminal import Part, print_json, say, say_lines


@command("list")
@flag("--deleted", "List the deleted timelines whose content is still kept.")
def list_timelines(call: Invocation, deleted: bool = False) -> None:
    """List timelines. A star marks the current one.

    Examples:
      stillframe timeline list --json
    """
    with call.open() as repo:
        timelines, current = repo.timelines.list(deleted=deleted), repo.timelines.current

    if call.as_json:
        print_json(timelines)
    elif timelines:
        rows = [_row(each, "" if deleted else current) for each in timelines]
        say_lines(table(("", "NAME", "HEAD", "CHANGED", "SOURCE"), rows))
    else:
        say("No timelines.")


@command("fork")
@argument("name", "The new timeline's name.")
@option("--at", "REF", "Where it starts.", default="head")
def fork(call: Invocation, name: str, at: str) -> None:
    """Start a timeline at any version.

    Examples:
      stillframe timeline fork experiment
      stillframe timeline fork rescue --at head~5
    """
    with call.open() as repo:
        forked = repo.timelines.fork(name, at=at)

    call.report(forked, "Timeline ", (name, "bold"), f" starts at {short_id(forked.head.id)}.")


@command("delete")
@argument("name", "The timeline's name.")
def delete(call: Invocation, name: str) -> None:
    """Delete a timeline. Its versions stay until `gc` runs after the grace period.

    Examples:
      stillframe timeline delete experiment
    """
    with call.open() as repo:
        deleted = repo.timelines.delete(name)

    call.report(deleted, "Deleted timeline ", (name, "bold"), ".")
    if not call.as_json:
        say("To undo: ", (call.command_line(["timeline", "undelete", name]), "bold"))


@command("undelete")
@argument("name", "The timeline's name.")
def undelete(call: Invocation, name: str) -> None:
    """Bring a deleted timeline back. `timeline list --deleted` shows them.

    Examples:
      stillframe timeline undelete experiment
    """
    with call.open() as repo:
        call.report(repo.timelines.undelete(name), "Brought back timeline ", (name, "bold"), ".")


def _row(timeline: Timeline, current: str) -> list[Part]:
    head = timeline.head
    source = head.source if head.timeline == timeline.name else None
    return [
        ("*" if timeline.name == current else "", "green"),
        (timeline.name, "bold"),
        (short_id(head.id), "yellow"),
        local_time(head.time),
        ", ".join(source.locations) if source else "",
    ]


@command("timeline", list_timelines, fork, delete, undelete)
def timeline(call: Invocation) -> None:
    """List, fork and delete timelines, which are named lines of versions. --timeline chooses one.

    Examples:
      stillframe timeline
      stillframe timeline fork experiment --at before-ingest
    """
    default_to(list_timelines)
