"""Putting back a statement that gives several edges, such as `a -> b -> c`, as a whole."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Record, RecordChange
from stillframe._sources.files.in_place.pieces import Piece
from stillframe._sources.files.in_place.record_lists import ids_of
from stillframe._sources.files.in_place.scanned_files import ScannedFile
from stillframe._sources.files.splicing import TextEdit
from stillframe._values.encoding import encode

# An edge's ends, and its whole value.
_Edge = tuple[Hashable, bytes]


def swap_shared_statements(
    changes: Sequence[RecordChange], file: ScannedFile, earlier: ScannedFile
) -> list[RecordChange]:
    """Replace each statement by an earlier one that differs only by some of the changes.

    Return the changes that are still to be made.
    """
    if not (file.sharing or earlier.sharing):
        return list(changes)

    going, coming = (Counter(filter(None, (_edge(it[side]) for it in changes))) for side in (0, 1))
    had = _statements(earlier)
    with_ends: dict[Hashable, dict[Piece, None]] = defaultdict(dict)
    for piece, edges in had.items():
        for ends, _ in edges:
            with_ends[ends][piece] = None

    for piece, edges in _statements(file).items():
        for then in dict.fromkeys(it for ends, _ in edges for it in with_ends[ends]):
            goes, comes = edges - had[then], had[then] - edges
            is_shared = piece in file.sharing or then in earlier.sharing
            is_asked = all(going[it] >= n for it, n in goes.items()) and all(
                coming[it] >= n for it, n in comes.items()
            )
            if is_shared and (goes or comes) and is_asked:
                file.replaced.add(TextEdit(piece.start, piece.end, earlier.text_of(then)))
                going.subtract(goes)
                coming.subtract(comes)
                break

    left = (RecordChange(_if_left(old, going), _if_left(new, coming)) for old, new in changes)
    return [change for change in left if change.old or change.new]


def _statements(file: ScannedFile) -> dict[Piece, Counter[_Edge]]:
    found: dict[Piece, Counter[_Edge]] = defaultdict(Counter)
    for entry in (it for home in file.lists.values() for it in home.entries):
        if entry.piece and (edge := _edge(entry.record)):
            found[entry.piece][edge] += 1
    return found


def _edge(record: Record | None) -> _Edge | None:
    if record is None or record.collection != RELATIONSHIPS:
        return None
    return encode(ids_of(record)), encode(record.value)


def _if_left(record: Record | None, left: Counter[_Edge]) -> Record | None:
    if (edge := _edge(record)) is None:
        return record
    left[edge] -= 1
    return record if left[edge] >= 0 else None
