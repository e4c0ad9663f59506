"""The rows of the web view's timeline. Each is a version with its snapshots."""

from typing import Any

from stillframe._api.history_paging import counted_position, pinned, read_position
from stillframe._api.repository import Repository
from stillframe._api.server_support import may
from stillframe._core.results import Snapshot, Version

_PAGE_ENTRIES = 40
_MAX_SNAPSHOTS_SHOWN = 5
_MAX_SEARCHED_VERSIONS = 5000


def of_versions(repo: Repository, at: str, search: str) -> dict[str, Any]:
    """Return a page of the versions from `at` back whose message or author contains `search`."""
    wanted = search.casefold()
    entries: list[dict[str, Any]] = []
    start, skip = read_position(at)
    start = pinned(repo, start)
    take = _MAX_SEARCHED_VERSIONS if search else _PAGE_ENTRIES
    versions = repo.log(start, skip=skip, take=take + 1)

    seen = 0
    while seen < min(take, len(versions)) and len(entries) < _PAGE_ENTRIES:
        version = versions[seen]
        seen += 1
        if wanted in f"{version.message}\n{version.author or ''}".casefold():
            entries.append({"version": version, "snapshots": snapshots_at(repo, version)})

    following = None
    if seen < len(versions):
        is_one_line = not skip and all(len(it.parents) < 2 for it in versions[:seen])
        following = versions[seen].id if is_one_line else counted_position(start, skip + seen)
    return {"entries": entries, "next": following}


def of_snapshots(repo: Repository, search: str, tag: str, skip: int) -> dict[str, Any]:
    """Return a page of snapshots from all timelines. If no name matches, `search` is a tag."""
    page = repo.snapshots.list(name=search, tag=tag or None, skip=skip, take=_PAGE_ENTRIES)
    if search and not tag and not page.total:
        page = repo.snapshots.list(tag=search, skip=skip, take=_PAGE_ENTRIES)

    entries = [
        {"version": repo.log(snapshot.version, take=1)[0], "snapshots": [snapshot]}
        for snapshot in page.snapshots
    ]
    return {"entries": entries, "next": skip + len(entries) if page.has_more else None}


def snapshots_at(repo: Repository, version: Version) -> tuple[Snapshot, ...]:
    """Return a version's newest few snapshots, or none if the caller may not list snapshots."""
    if not may(repo, "list"):
        return ()
    return repo.snapshots.list(version=version.id, take=_MAX_SNAPSHOTS_SHOWN).snapshots
