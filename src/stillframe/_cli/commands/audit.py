"""The command `audit`."""

from datetime import datetime
from typing import Any

import click

from stillframe._cli import parameters
from stillframe._cli.declarations import option
from stillframe._cli.formatting import local_time, table
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import Part, print_json, say, say_lines
from stillframe._core.audit import AuditEntry
from stillframe._values import times

_HEADINGS = ("TIME", "ACTOR", "ACTION", "OUTCOME", "SUBJECT", "DETAIL")


@command("audit")
@option("--actor", "NAME", "Only what one author or token did.")
@option("--action", "ACTION", "Such as create or restore.")
@option("--outcome", None, "How it ended.", type=click.Choice(["done", "refused", "damaged"]))
@option("--since", "TIME", "Such as 2026-03-01, or 2h (ago).")
@option("--until", "TIME", "Nothing later than this.")
@parameters.skip
@parameters.take
def audit(
    call: Invocation, since: str | None, until: str | None, skip: int, take: int, **choice: Any
) -> None:
    """Show who did what, newest first.

    Examples:
      stillframe audit --since 7d --action restore
      stillframe audit --outcome refused --json
    """
    with call.open() as repo:
        entries = repo.audit(since=_time(since), until=_time(until), skip=skip, take=take, **choice)

    if call.as_json:
        print_json(entries)
    elif not entries:
        say("No entries.")
    else:
        say_lines(table(_HEADINGS, [_row(entry) for entry in entries]))
        if len(entries) == take:
            say((f"--skip {skip + take} shows any earlier ones.", "dim"))


def _time(text: str | None) -> datetime | None:
    return None if text is None else times.parse_time(text, times.now())


def _row(entry: AuditEntry) -> list[Part]:
    return [
        local_time(entry.time),
        (entry.actor or "", "cyan"),
        (entry.action, "bold"),
        (entry.outcome, "" if entry.outcome == "done" else "red"),
        entry.subject or "",
        entry.detail or "",
    ]
