"""The commands `timeline list` and `timeline fork`."""

from stillframe._api.timelines import Timeline
from stillframe._cli.declarations import argument, option
from stillframe._cli.formatting import local_time, short_id, table
from stillframe._cli.invocation import Invocation, command, default_to
from stillframe._cli.terminal import Part, print_json, say, say_lines


@command("list")
def list_timelines(call: Invocation) -> None:
    """List timelines. A star marks the current one.

    Examples:
      stillframe timeline list --json
    """
    with call.open() as repo:
        timelines, current = repo.timelines.list(), repo.timelines.current

    if call.as_json:
        print_json(timelines)
    elif timelines:
        rows = [_row(each, current) for each in timelines]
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


@command("timeline", list_timelines, fork)
def timeline(call: Invocation) -> None:
    """List and fork timelines. A timeline is a named line of versions; --timeline chooses one.

    Examples:
      stillframe timeline
      stillframe timeline fork experiment --at before-ingest
    """
    default_to(list_timelines)
