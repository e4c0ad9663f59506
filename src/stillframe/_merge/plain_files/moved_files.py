"""Following files that were moved or renamed, so that a move merges with an edit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from hashlib import sha256
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.context import MergeContext
from stillframe._merge.decisions import TAKE
from stillframe._merge.groups import Aliases
from stillframe._merge.lineages import States
from stillframe._merge.rewriting import Rewritten, former_keys, rewrite
from stillframe._records.changes import changes_in
from stillframe._records.file_records import (
    FILES,
    FOLDER,
    RECORDS,
    content_of_file,
    is_single_file,
    record_prefix,
    records_in,
    records_of,
)
from stillframe._records.reader import StateReader
from stillframe._records.record import Record, RecordChange
from stillframe._storage.blocks import Blocks
from stillframe._values.encoding import encode

# A line that more files than this have says nothing about which is which.
_MAX_SHARING_FILES = 32

_Parts = Counter[bytes]


def moved_files(old: StateReader, new: StateReader) -> dict[str, str]:
    """Return the new path of each file that went, where that is clear.

    It is the file that came with the same content, or else the one that shares at least half of
    its lines or fields, and more than any other. Among equals, the same file name decides.
    """
    changes = [it for it in changes_in(old, new, FILES) if not (it.old and it.new)]
    if all(it.old for it in changes) or all(it.new for it in changes):
        return {}
    if is_single_file(old) and is_single_file(new):
        return dict(zip(old.keys(FILES), new.keys(FILES), strict=False))

    gone = {it.key: parts for it in changes if it.old and (parts := _parts(old, it.key))}
    come = {it.key: parts for it in changes if it.new and (parts := _parts(new, it.key))}

    moves: dict[str, str] = {}
    for pair in (_equal_with_same_name, _equal, _similar):
        found = pair(gone, come)
        for before, after in found.items():
            del gone[before], come[after]
        moves |= found
    return moves


def under_common_paths(
    blocks: Blocks, context: MergeContext, states: States
) -> tuple[States, Rewritten, Aliases]:
    """Give each moved file, in all three states, the path that it is to have.

    Also return the changes to ours, and the other keys that each of the records has had.
    """
    base, ours, theirs = states
    our_moves, their_moves = moved_files(base, ours), moved_files(base, theirs)
    renames: tuple[dict[str, str], ...] = ({}, {}, {})
    replaced = []
    for path in sorted({*our_moves, *their_moves}):
        our, their = our_moves.get(path, path), their_moves.get(path, path)
        if our not in (path, their) and theirs.stored(FILES, our):
            continue
        final = their if _takes_move(context, states, (path, our, their)) else our
        replaced += [final] if final != our and ours.stored(FILES, final) else []
        for side, own in zip(renames, (path, our, their), strict=True):
            side.update({own: final} if own != final else {})

    results = [
        rewrite(blocks, state, _moving(state, side, replaced if number == 1 else []))
        for number, (state, side) in enumerate(zip(states, renames, strict=True))
    ]
    return States(*(it.state for it in results)), results[1], former_keys(*results)


def _takes_move(context: MergeContext, states: States, paths: tuple[str, str, str]) -> bool:
    """Return whether a file gets their path. `paths` are the base's, ours and theirs.

    A selection moves a file only if it chooses it whole, under a path that it has had here.
    """
    path, our, their = paths
    value = states.ours.get(FILES, our)
    if their in (path, our) or value is None or is_single_file(states.ours):
        return False
    if chosen := context.selection:
        is_named = any(chosen.includes(FILES, it, value) for it in (path, our))
        if chosen.selection.fields or not is_named:
            return False

    if in_the_way := states.ours.get(FILES, their):
        conflict = MergeConflict(FILES, their, "", "both added", ABSENT, in_the_way, value)
        return context.referee.decide(conflict).choice == TAKE
    if our == path:
        return True
    return context.referee.takes_their_name(
        MergeConflict(FILES, our, "path", "both edited", *paths)
    )


def _moving(state: StateReader, moves: Mapping[str, str], removed: list[str]) -> list[RecordChange]:
    def moved(record: Record, old: str, new: str) -> Record:
        if record.collection == FILES:
            return record._replace(key=new)
        if is_single_file(state):
            return record
        key = record_prefix(new) + record.key.removeprefix(record_prefix(old))
        return Record(RECORDS, key, record.value | {"file": new})

    changes = [RecordChange(it, None) for path in removed for it in records_of(state, path)]
    for old, new in moves.items():
        changes += (RecordChange(it, moved(it, old, new)) for it in records_of(state, old))
    return changes


def _parts(state: StateReader, path: str) -> _Parts:
    """Return the digests of a file's lines or fields, weighted by their lengths."""
    value = content_of_file(state.get(FILES, path) or {})
    if value.pop("type", FOLDER) == FOLDER:
        return Counter()

    pieces: list[Any] = [value]
    if type(text := value.get("text")) is str:
        pieces = text.split("\n")
    elif "items" in value or "properties" in value:
        fields = value.get("properties")
        pieces = list(map(list, fields.items())) if type(fields) is dict else [*value["items"]]
        pieces += (it.value["properties"] for it in records_in(state, path))

    parts: _Parts = Counter()
    for piece in pieces:
        data = piece.strip().encode() if type(piece) is str else encode(piece)
        parts[sha256(data).digest()] += len(data)
    return +parts or Counter({b"": 1})


def _equal_with_same_name(gone: dict[str, _Parts], come: dict[str, _Parts]) -> dict[str, str]:
    return _equal(gone, come, lambda path: path.rpartition("/")[2])


def _equal(
    gone: dict[str, _Parts],
    come: dict[str, _Parts],
    mark: Callable[[str], Hashable] = lambda path: None,
) -> dict[str, str]:
    """Pair the files that are alone on their side in having some content and `mark`."""
    groups: defaultdict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate((gone, come)):
        for path, parts in side.items():
            groups[frozenset(parts.items()), mark(path)][number].append(path)
    return {old[0]: new[0] for old, new in groups.values() if len(old) == len(new) == 1}


def _similar(gone: dict[str, _Parts], come: dict[str, _Parts]) -> dict[str, str]:
    """Return the pairs in which each file is nearer to the other than to any third."""
    having: defaultdict[bytes, list[str]] = defaultdict(list)
    for path, parts in come.items():
        for part in parts:
            having[part].append(path)
    sizes = {path: parts.total() for path, parts in come.items()}

    scores: defaultdict[str, dict[str, tuple[float, bool]]] = defaultdict(dict)
    for old, parts in gone.items():
        shared, size = Counter[str](), parts.total()
        for part, weight in parts.items():
            for new in having[part] if len(having[part]) <= _MAX_SHARING_FILES else ():
                shared[new] += min(weight, come[new][part])
        for new, weight in shared.items():
            is_namesake = old.rpartition("/")[2] == new.rpartition("/")[2]
            # A file that keeps its name may have grown by any amount.
            whole = min(size, sizes[new]) if is_namesake else (size + sizes[new]) / 2
            if 2 * weight >= whole:
                scores[old][new] = scores[new][old] = (weight / whole, is_namesake)

    nearest = {}
    for path, rivals in scores.items():
        best = max(rivals.values())
        winners = [other for other, score in rivals.items() if score == best]
        nearest[path] = winners[0] if len(winners) == 1 else ""
    return {old: nearest[old] for old in gone if nearest.get(nearest.get(old, "")) == old}
