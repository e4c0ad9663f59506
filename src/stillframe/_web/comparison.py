"""Resolving the two sides of a diff page, and counting the changes between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from stillframe._api.callers import may
from stillframe._api.repository import Repository
from stillframe._api.server_support import diff_from_nothing
from stillframe._api.short_ids import short_id
from stillframe._core.results import ChangeCounts
from stillframe._errors import SnapshotNotFound
from stillframe._operations.explain.diffs import Diff
from stillframe._records.record import STANDARD_COLLECTIONS
from stillframe._web.timeline_entries import snapshots_at


@dataclass(frozen=True, slots=True, kw_only=True)
class DiffSide:
    """One side of a diff. Its `id` names the same content even after head moves.

    `snapshot` is the id of the snapshot whose name is the label, if there is one.
    """

    id: str
    label: str
    is_snapshot: bool
    version: str
    timeline: str | None
    time: datetime
    author: str | None
    message: str
    tags: tuple[str, ...] = ()
    snapshot: str | None = None


def sides_of(repo: Repository, old: str | None, new: str) -> dict[str, DiffSide | None]:
    """Resolve two REFs. `old` defaults to the state before `new`, and an empty side is None."""
    after = _side(repo, new)
    if after is None:
        return {"old": None, "new": None}
    return {"old": _before(repo, after) if old is None else _side(repo, old), "new": after}


def diff_between(
    repo: Repository, old: str | None, new: str, *, ignore: Sequence[str] = (), **selection: Any
) -> Diff:
    if old is None:
        return diff_from_nothing(repo, new, **selection)
    return repo.diff(old, new, ignore=ignore, **selection)


def counts_between(
    repo: Repository, old: str | None, new: str, *, ignore: Sequence[str] = ()
) -> dict[str, Any]:
    """Return a diff's counts. For a single version, reuse the counts that were stored with it."""
    diff = diff_between(repo, old, new, ignore=ignore)
    summary = None if old is None or ignore else _stored_summary(repo, old, new)
    return {
        "summary": summary or diff.summary,
        "triples": diff.triples,
        "files": diff.files,
        "warnings": diff.warnings,
    }


def _stored_summary(repo: Repository, old_ref: str, new_ref: str) -> dict[str, ChangeCounts] | None:
    """Return the counts of the new version, or None if it has none or the old is not its parent."""
    old, new = repo.at(old_ref), repo.at(new_ref)
    before, after = old.version, next(iter(repo.log(new_ref, take=1)), None)
    if not before or not after or after.changes is None or after.parents[:1] != (before.id,):
        return None

    summary = {}
    for name in dict.fromkeys((*STANDARD_COLLECTIONS, *sorted({*old.counts, *new.counts}))):
        counts = after.changes.get(name, ChangeCounts())
        unchanged = old.counts.get(name, 0) - counts.removed - counts.modified
        summary[name] = replace(counts, unchanged=unchanged)
    return summary


def _side(repo: Repository, ref: str) -> DiffSide | None:
    version = repo.at(ref).version
    if version is None:
        return None

    snapshot = repo.snapshots.get(ref) if may(repo, "list") else None
    id = snapshot.id if snapshot else version.id

    # If the version has a snapshot, show that snapshot's name instead of the version's id.
    named = snapshot or next(iter(snapshots_at(repo, version)), None)
    return DiffSide(
        id=id,
        label=(named.name or named.id) if named else short_id(version.id),
        is_snapshot=named is not None,
        version=version.id,
        timeline=version.timeline,
        time=snapshot.created_at if snapshot else version.time,
        author=snapshot.created_by if snapshot else version.author,
        message=(named and named.description) or version.message,
        tags=named.tags if named else (),
        snapshot=named.id if named else None,
    )


def _before(repo: Repository, side: DiffSide) -> DiffSide | None:
    """Return the previous version or, if that has expired, the previous snapshot."""
    version, *earlier = repo.log(side.version, take=2)
    if not earlier:
        return None
    if len(version.parents) > 1:
        earlier = repo.log(version.parents[0], take=1)
    if not earlier[0].expired:
        return _side(repo, earlier[0].id)

    for snapshot in snapshots_at(repo, version):
        for previous in repo.snapshots.lineage(snapshot):
            if previous.version != version.id:
                return _side(repo, previous.id)
    raise SnapshotNotFound(
        f"The version before {side.label} has expired, so its change is not known.",
        hint="Choose something to compare it with.",
    )
