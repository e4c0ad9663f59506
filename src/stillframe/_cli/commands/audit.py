"""`audit`."""

from datetime import datetime
from typing import Annotated, Literal

import typer

from stillframe._api.json_forms import to_json
from stillframe._cli import arguments as arg
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import Part, print_json, say, say_lines
from stillframe._cli.wording import local_time, table
from stillframe._core.audit import AuditEntry
from stillframe._values import times

_HEADINGS = ("TIME", "ACTOR", "ACTION", "OUTCOME", "SUBJECT", "DETAIL")


def audit(
    ctx: typer.Context,
    actor: Annotated[
        str | None, arg.option("--actor", metavar="NAME", help="Only what one author or token did.")
    ] = None,
    action: Annotated[
        str | None, arg.option("--action", metavar="ACTION", help="Such as create or restore.")
    ] = None,
    outcome: Annotated[
        Literal["done", "refused", "damaged"] | None, arg.option("--outcome", help="How it ended.")
    ] = None,
    since: Annotated[
        str | None, arg.option("--since", metavar="TIME", help="Such as 2026-03-01, or 2h (ago).")
    ] = None,
    until: Annotated[
        str | None, arg.option("--until", metavar="TIME", help="Nothing later than this.")
    ] = None,
    skip: arg.Skip = 0,
    take: arg.Take = 50,
) -> None:
    """Show who did what, newest first.

    Examples:
      stillframe audit --since 7d --action restore
      stillframe audit --outcome refused --json
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        entries = repo.audit(
            actor=actor,
            action=action,
            outcome=outcome,
            since=_time(since),
            until=_time(until),
            skip=skip,
            take=take,
        )

    if call.as_json:
        print_json(to_json(entries))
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
