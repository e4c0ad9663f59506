"""Questions about versions that are all in memory, by hash and with parents first. No I/O."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from stillframe._storage.rows import VersionRow

VersionsByHash = Mapping[bytes, VersionRow]


def ancestors(versions: VersionsByHash, starts: Iterable[bytes]) -> set[bytes]:
    """Return the starts and all that they descend from, through any parent."""
    reached: set[bytes] = set()
    waiting = list(starts)
    while waiting:
        hash = waiting.pop()
        if hash not in reached and hash in versions:
            reached.add(hash)
            waiting += versions[hash].parents
    return reached


def stray_tips(
    versions: VersionsByHash, heads: Mapping[str, bytes], deleted: Iterable[tuple[str, bytes]]
) -> dict[str, bytes]:
    """Return each timeline's newest version that neither its head nor a deleted head reaches."""
    ends: defaultdict[str, set[bytes]] = defaultdict(set)
    for name, head in (*heads.items(), *deleted):
        ends[name].add(head)

    followed = {(it.timeline, parent) for it in versions.values() for parent in it.parents}
    strays = {}
    reached: dict[str, set[bytes]] = {}
    for hash, version in versions.items():
        timeline = version.timeline
        if timeline is None or (timeline, hash) in followed or hash in ends[timeline]:
            continue
        if timeline not in reached:
            reached[timeline] = ancestors(versions, ends[timeline])
        if hash not in reached[timeline]:
            strays[timeline] = hash
    return strays


def branched_timelines(versions: VersionsByHash, checked: Container[bytes] = ()) -> set[str]:
    """Return the timelines whose versions are not one line of first parents.

    The `checked` versions are taken to be in line, whatever comes before them.
    """
    newest: dict[str, bytes] = {}
    branched = set()
    for hash, version in versions.items():
        if (name := version.timeline) is not None:
            if name in newest and hash not in checked and version.parents[:1] != (newest[name],):
                branched.add(name)
            newest[name] = hash
    return branched


def fork_points(versions: VersionsByHash, heads: Iterable[bytes]) -> set[bytes]:
    """Return the versions where the histories of some heads meet. Every merge base is one."""
    # Each head is a bit, which is handed down to all that it descends from.
    from_children: defaultdict[bytes, set[int]] = defaultdict(set)
    for number, head in enumerate(heads):
        from_children[head].add(1 << number)

    points = set()
    for hash in reversed(list(versions)):
        if groups := from_children.pop(hash, None):
            together = 0
            for group in groups:
                together |= group
            if together not in groups:
                points.add(hash)
            for parent in versions[hash].parents:
                from_children[parent].add(together)
    return points
