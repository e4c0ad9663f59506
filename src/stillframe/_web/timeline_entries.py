"""The rows of the web view's timeline. Each is a version with its snapshots."""

from typing import Any

from stillframe._api.callers import may
from stillframe._api.history_paging import counted_position, read_position
from stillframe._api.repository import Repository
from stillframe._core.results import Snapshot, Version
from stillframe._operations.write_back.commits import SAFETY_TAG
from stillframe._storage.database import EVERY_ROW
from stillframe._web.cards import folded

_PAGE_ENTRIES = 40
_MAX_SNAPSHOTS_SHOWN = 5
_MAX_SNAPSHOTS_RANKED = 50
_MAX_SEARCHED_VERSIONS = 5000
_MAX_SEARCHED_SNAPSHOTS = 1000
# Fewer digits of an id would match by chance.
_MIN_ID_CHARACTERS = 4


def of_versions(repo: Repository, at: str, search: str) -> dict[str, Any]:
    """Return a page of the versions from `at` back whose row shows `search`."""
    wanted = folded(search)
    named = {it.version for it in _all_snapshots(repo) if _shows(it, wanted)} if search else ()
    entries: list[dict[str, Any]] = []
    start, skip = read_position(repo, at)
    take = _MAX_SEARCHED_VERSIONS if search else _PAGE_ENTRIES
    versions = repo.log(start, skip=skip, take=take + 1)

    seen = 0
    while seen < min(take, len(versions)) and len(entries) < _PAGE_ENTRIES:
        version = versions[seen]
        seen += 1
        if version.id in named or _matches(wanted, version.id, version.message, version.author):
            entries.append({"version": version, "snapshots": snapshots_at(repo, version)})

    following = None
    if seen < len(versions):
        is_one_line = not skip and all(len(it.parents) < 2 for it in versions[:seen])
        following = versions[seen].id if is_one_line else counted_position(start, skip + seen)
    return {"entries": entries, "next": following}


def of_snapshots(repo: Repository, search: str, tag: str, skip: int) -> dict[str, Any]:
    """Return a page of the snapshots, from all timelines, whose row shows `search`."""
    wanted = folded(search)
    take = _MAX_SEARCHED_SNAPSHOTS if search else _PAGE_ENTRIES
    page = repo.snapshots.list(tag=tag or None, skip=skip, take=take)

    entries: list[dict[str, Any]] = []
    for snapshot in page.snapshots:
        if len(entries) == _PAGE_ENTRIES:
            break
        skip += 1
        version = repo.log(snapshot.version, take=1)[0]
        if _shows(snapshot, wanted) or _matches(wanted, version.id, version.message):
            entries.append({"version": version, "snapshots": [snapshot]})
    return {"entries": entries, "next": skip if skip < page.total else None}


def snapshots_at(repo: Repository, version: Version) -> tuple[Snapshot, ...]:
    """Return a version's newest few snapshots, or none if the caller may not list snapshots.

    The first one names the version on the page, so safety snapshots come last.
    """
    if not may(repo, "list"):
        return ()
    newest = repo.snapshots.list(version=version.id, take=_MAX_SNAPSHOTS_RANKED).snapshots
    return tuple(sorted(newest, key=lambda it: SAFETY_TAG in it.tags)[:_MAX_SNAPSHOTS_SHOWN])


def _all_snapshots(repo: Repository) -> tuple[Snapshot, ...]:
    return repo.snapshots.list(take=EVERY_ROW).snapshots if may(repo, "list") else ()


def _shows(snapshot: Snapshot, wanted: str) -> bool:
    labels = snapshot.name, snapshot.description, snapshot.created_by, *snapshot.tags
    return _matches(wanted, snapshot.id, *labels, "pinned" if snapshot.pinned else None)


def _matches(wanted: str, id: str, *texts: str | None) -> bool:
    """Return whether a folded text begins an id, or is part of one of some texts."""
    is_id = len(wanted) >= _MIN_ID_CHARACTERS and id.startswith(wanted)
    return is_id or wanted in folded("\n".join(filter(None, texts)))
