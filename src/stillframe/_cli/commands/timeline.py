"""`timeline list` and `timeline fork`."""

from typing import Annotated

import typer

from stillframe._api.json_forms import to_json
from stillframe._api.timelines import Timeline
from stillframe._cli import arguments as arg
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import Part, print_json, say, say_lines
from stillframe._cli.wording import local_time, short_id, table

timeline = typer.Typer()


@timeline.callback(invoke_without_command=True)
def _timeline(ctx: typer.Context) -> None:
    """List and fork timelines. A timeline is a named line of versions; --timeline chooses one.

    Examples:
      stillframe timeline
      stillframe timeline fork experiment --at before-ingest
    """
    if ctx.invoked_subcommand is None:
        list_timelines(ctx)


@timeline.command("list")
def list_timelines(ctx: typer.Context) -> None:
    """List timelines. A star marks the current one.

    Examples:
      stillframe timeline list --json
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        timelines, current = repo.timelines.list(), repo.timelines.current

    if call.as_json:
        print_json(to_json(timelines))
    elif timelines:
        rows = [_row(each, current) for each in timelines]
        say_lines(table(("", "NAME", "HEAD", "CHANGED", "SOURCE"), rows))
    else:
        say("No timelines.")


@timeline.command()
def fork(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new timeline's name.")],
    at: Annotated[str, arg.option("--at", metavar="REF", help="Where it starts.")] = "head",
) -> None:
    """Start a timeline at any version.

    Examples:
      stillframe timeline fork experiment
      stillframe timeline fork rescue --at head~5
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        forked = repo.timelines.fork(name, at=at)

    if call.as_json:
        print_json(to_json(forked))
    else:
        say("Timeline ", (name, "bold"), f" starts at {short_id(forked.head.id)}.")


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
