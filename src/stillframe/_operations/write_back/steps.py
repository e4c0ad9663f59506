"""Which changes of history a revert takes back."""

from collections import deque
from itertools import groupby, takewhile
from typing import NamedTuple

from stillframe._core.context import Context
from stillframe._core.refs import ResolvedRef, resolve
from stillframe._core.results import short_version_id
from stillframe._errors import InvalidInput, SnapshotNotFound, verbatim
from stillframe._records.roots import EMPTY
from stillframe._storage.rows import Holding, VersionRow
from stillframe._values.times import parse_time, to_micros

_MAX_SHOWN_AUTHORS = 10


class Step(NamedTuple):
    """The holdings on either side of one version, or of several in a row."""

    before: Holding
    after: Holding


def start_of_range(context: Context, text: str, end: VersionRow) -> ResolvedRef:
    """Return the A of `A..B`. A time before all history stands for its beginning.

    A first capture only found what was there, so it is the beginning. A first edit is a change
    like any other, and the beginning is then no version at all.
    """
    try:
        start = resolve(context, text)
    except SnapshotNotFound:
        if not text.startswith("@") or "~" in text:
            raise
        (first,) = deque(context.store.versions.ancestry(end), maxlen=1)
        if to_micros(parse_time(text[1:], context.clock())) >= first.time:
            raise
        return resolve(context, first.hash.hex()) if first.source else ResolvedRef(None)

    if start.version is None:
        raise SnapshotNotFound(f"Timeline {context.timeline} has no version yet.")
    return start


def steps_to_revert(
    context: Context, start: ResolvedRef | None, end: ResolvedRef, author: str | None
) -> list[Step]:
    """Return the steps after `start` up to `end`, newest first. Without `start`, just `end`.

    With an `author`, each unbroken run of that author's versions is a step.
    """
    assert end.version is not None
    versions = [end.version]
    if start:
        ancestry = context.store.versions.ancestry(end.version)
        versions = list(takewhile(lambda it: it != start.version, ancestry))
        if start.version and versions and versions[-1].parents[:1] != (start.version.hash,):
            raise InvalidInput(f"{start.label} does not come before {end.label}.")

    def before(version: VersionRow) -> Holding:
        if start and version is versions[-1]:
            return start.holding
        if not version.parents:
            return EMPTY
        label = end.label if version is versions[0] else short_version_id(version.hash)
        return _kept(
            context.store.versions.require(version.parents[0]), f"the version before {label}"
        )

    def after(version: VersionRow) -> Holding:
        if version is versions[0]:
            return end.holding
        return _kept(version, f"the version {short_version_id(version.hash)}")

    runs = groupby(versions, lambda it: author is None or it.author == author)
    chosen = [list(run) for is_chosen, run in runs if is_chosen]
    if author is not None and not chosen:
        authors = sorted({it.author or "(nobody)" for it in versions})[:_MAX_SHOWN_AUTHORS]
        raise InvalidInput(
            f"None of these versions is by {author!r}. Nothing was changed.",
            hint=verbatim(f"They are by: {', '.join(authors)}.") if authors else None,
        )
    return [Step(before(run[-1]), after(run[0])) for run in chosen] or [
        Step(end.holding, end.holding)
    ]


def _kept(version: VersionRow, description: str) -> Holding:
    if version.expired:
        raise SnapshotNotFound(
            f"There is a gap in history: {description} has expired, so its change is not known.",
            hint="Revert a range, A..B, from a version that is still kept.",
        )
    return version.holding
