"""Which changes of history a revert takes back."""

from collections import deque
from collections.abc import Iterable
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

    With an `author`, each unbroken run of that author's versions is a step, on whichever line it
    lies. A merge in a range is nobody's, since what it brought was written by others.
    """
    assert end.version is not None
    versions = _between(context, start, end) if start else [end.version]
    if start and author is None:
        return [Step(start.holding if versions else end.holding, end.holding)]

    def before(version: VersionRow) -> Holding:
        if start and start.version and version.parents[:1] == (start.version.hash,):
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

    own = [it for it in versions if len(it.parents) < 2] if start else versions
    chosen = _runs(it for it in own if author in (None, it.author))
    if author is not None and not chosen:
        authors = sorted({it.author or "(nobody)" for it in own})[:_MAX_SHOWN_AUTHORS]
        apart = ", apart from merges," if len(own) < len(versions) else ""
        raise InvalidInput(
            f"None of these versions{apart} is by {author!r}. Nothing was changed.",
            hint=verbatim(f"They are by: {', '.join(authors)}.") if authors else None,
        )
    return [Step(before(run[-1]), after(run[0])) for run in chosen]


def _between(context: Context, start: ResolvedRef, end: ResolvedRef) -> list[VersionRow]:
    """Return the versions in the history of `end` but not in that of `start`, newest first."""
    assert end.version is not None
    catalog = context.store.versions
    between = []
    # What `start` descends from is marked as the walk reaches it, since children come first.
    behind = {start.version.hash} if start.version else set()
    ahead = {end.version.hash}
    is_reached = False
    for version in catalog.history(end.version):
        ahead.discard(version.hash)
        if version.hash in behind:
            is_reached = True
            behind.update(version.parents)
        else:
            between.append(version)
            ahead.update(version.parents)
        if is_reached and ahead <= behind:
            return between
    if start.version is None:
        return between
    raise InvalidInput(f"{start.label} does not come before {end.label}.")


def _runs(versions: Iterable[VersionRow]) -> list[list[VersionRow]]:
    """Group versions, which come newest first, into runs from child to parent."""
    runs: list[list[VersionRow]] = []
    for version in versions:
        if runs and runs[-1][-1].parents[:1] == (version.hash,):
            runs[-1].append(version)
        else:
            runs.append([version])
    return runs


def _kept(version: VersionRow, description: str) -> Holding:
    if version.expired:
        raise SnapshotNotFound(
            f"There is a gap in history: {description} has expired, so its change is not known.",
            hint="Revert a range, A..B, from a version that is still kept.",
        )
    return version.holding
