"""Reading the audit log."""

from dataclasses import dataclass
from datetime import datetime

from stillframe._core.context import Context
from stillframe._core.name_rules import is_plain
from stillframe._errors import InvalidInput
from stillframe._storage.database import EVERY_ROW
from stillframe._values import times


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """`outcome` is "done", "refused" or "damaged"."""

    time: datetime
    actor: str | None
    action: str
    outcome: str
    subject: str | None
    detail: str | None


def read_audit(
    context: Context,
    *,
    actor: str | None,
    action: str | None,
    outcome: str | None,
    since: datetime | None,
    until: datetime | None,
    skip: int,
    take: int,
) -> list[AuditEntry]:
    if skip < 0 or take < 0:
        raise InvalidInput("skip and take cannot be negative.")
    if not is_plain(f"{actor}{action}{outcome}"):
        return []

    conditions = {
        "actor = ?": actor,
        "action = ?": action,
        "outcome = ?": outcome,
        "time >= ?": times.to_micros(since) if since else None,
        "time <= ?": times.to_micros(until) if until else None,
    }
    rows = context.store.audit.page(
        conditions, skip=min(skip, EVERY_ROW), take=min(take, EVERY_ROW)
    )
    return [
        AuditEntry(
            times.from_micros(it.time), it.actor, it.action, it.outcome, it.subject, it.detail
        )
        for it in rows
    ]
