"""Noticing that an earlier merge was undone, since merging again does not bring its changes."""

from collections.abc import Iterator, Sequence

from stillframe._core.results import short_version_id
from stillframe._errors import with_hint
from stillframe._storage.rows import VersionRow
from stillframe._storage.versions import Versions


def undone_merge_warnings(
    versions: Versions, head: VersionRow | None, bases: Sequence[VersionRow]
) -> Iterator[str]:
    """Yield a warning if the merge that brought one of the bases to this side has been undone."""
    if head is None or not bases:
        return

    hashes = {it.hash for it in bases}
    later: list[VersionRow] = []
    for merge in versions.ancestry(head):
        if merge.hash in hashes or merge.time < bases[0].time:
            return
        if hashes.intersection(merge.parents[1:]):
            break
        later.append(merge)
    else:
        return

    # Each version that takes back the one before in this chain turns the merge off or on again.
    last, is_undone = merge, False
    for version in reversed(later):
        if _takes_back(versions, version, last):
            last, is_undone = version, not is_undone
    if is_undone:
        undoing = short_version_id(last.hash)
        yield with_hint(
            f"Version {undoing} undid the earlier merge {short_version_id(merge.hash)}."
            " Its changes count as merged, so they do not come again.",
            f"`repo.revert({undoing!r})` brings them back.",
        )


def _takes_back(versions: Versions, version: VersionRow, earlier: VersionRow) -> bool:
    """Return whether a version returns to the state before another, or is named as its revert."""
    before = versions.require(earlier.parents[0]).holding.state
    if version.holding.state == before != earlier.holding.state:
        return True
    return version.message.startswith(f"Reverted {short_version_id(earlier.hash)}")
