"""Putting into words where the two sides of a transfer still differ."""

from collections.abc import Iterator

from stillframe._core.results import snapshot_label
from stillframe._errors import with_hint
from stillframe._operations.transfer.plan import TransferPlan
from stillframe._storage.rows import SnapshotRow

_NAMES_SHOWN = 5


def plan_warnings(
    plan: TransferPlan, origin: str, destination: str, *, deletions: bool, expired: int
) -> Iterator[str]:
    """`expired` counts the origin's versions that stay expired at the destination."""
    for name in plan.behind:
        yield f"Timeline {name} has newer versions in {destination} than in {origin}."
    if plan.spared:
        yield with_hint(
            f"Deleted in {origin}, but kept in {destination}: {_labels(plan.spared)}.",
            "" if deletions else "`deletions=True` deletes them there too.",
        )
    if plan.declined:
        yield with_hint(
            f"Not copied, because they were deleted in {destination}: {_labels(plan.declined)}.",
            "`revive=True` brings them back.",
        )
    for name in sorted(plan.changes.dropped):
        yield f"Timeline {name} was deleted in {destination}, as it was in {origin}."
    for name in plan.spared_timelines:
        yield with_hint(
            f"Timeline {name} was deleted in {origin}, but is kept in {destination}.",
            "`deletions=True` deletes it there too.",
        )
    for name in plan.declined_timelines:
        yield with_hint(
            f"Timeline {name} was deleted in {destination}, and stays so.",
            "`revive=True` brings it back, if its name is free.",
        )
    if expired:
        yield with_hint(
            f"Versions not copied, because they have expired in {destination}: {expired:,}.",
            "`revive=True` brings them back.",
        )


def _labels(rows: list[SnapshotRow]) -> str:
    shown = ", ".join(map(snapshot_label, rows[:_NAMES_SHOWN]))
    return shown if len(rows) <= _NAMES_SHOWN else f"{shown} and {len(rows) - _NAMES_SHOWN:,} more"
