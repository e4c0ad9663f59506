"""Giving text from an earlier version the ids that the present file uses."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from stillframe._records.keys import id_of, key_of
from stillframe._records.record import Record
from stillframe._sources.files.in_place.matching import with_other_ids
from stillframe._sources.files.in_place.pieces import NODE, Mention, Piece, TextEntry
from stillframe._sources.files.in_place.scanned_files import ScannedFile
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.source_text import edited, outermost

_find_last_word = re.compile(rb""""([^"]*)"\Z|'([^']*)'\Z|([^\s"']*)\Z""").search


class Renumbering:
    """Rewrites the ids in earlier text, so that it fits into `file`.

    `staying` has the present entries that do not go. `former_ids` is as in `SpliceRequest`.
    """

    def __init__(
        self, file: ScannedFile, staying: Iterable[TextEntry], former_ids: Mapping[str, Any]
    ) -> None:
        self._file = file
        self._node_ids = {key_of(then): id_of(now) for now, then in former_ids.items()}
        self._spelled: dict[tuple[Hashable, str | None], bytes] = {}
        self._taken: dict[Hashable, set[bytes]] = defaultdict(set)
        self._last_tried: dict[Hashable, int] = {}
        for mention in (it for entry in staying for it in entry.mentions if it.kind != NODE):
            text = id_in(file, mention).text
            self._taken[mention.kind].add(text)
            self._spelled[mention.kind, mention.meaning] = text

    def record(self, earlier: Record) -> Record:
        """Return an earlier record with the present ids of its nodes."""
        return with_other_ids(earlier, self._node_ids)

    def text(
        self,
        earlier: ScannedFile,
        piece: Piece,
        replaced: TextEntry | None = None,
        without: Sequence[Piece] = (),
    ) -> bytes:
        """Return an earlier piece's text. If it replaces an edge, it takes that edge's own id.

        `without` has pieces inside it to leave out.
        """
        own = {it.kind: it for it in replaced.mentions if not it.meaning} if replaced else {}
        first, last = (
            bisect_left(earlier.mentions, position, key=lambda it: it.piece.start)
            for position in (piece.start, piece.end)
        )
        edits: list[TextEdit] = []
        for row in {it.row for it in without}:
            siblings = earlier.siblings(row)
            going = [bisect_left(siblings.starts, it.start) for it in without if it.row is row]
            edits += siblings.edits(going, {})
        for mention in earlier.mentions[first:last]:
            id, kept = id_in(earlier, mention), own.get(mention.kind)
            text = id_in(self._file, kept).text if kept else self._present_id(mention, id.text)
            edits.append(id._replace(text=text))
        return edited(earlier.text.data, outermost(edits), piece.start, piece.end)

    def _present_id(self, mention: Mention, text: bytes) -> bytes:
        kind, meaning, _ = mention
        if kind == NODE:
            return str(self._node_ids[meaning]).encode() if meaning in self._node_ids else text
        if meaning and (kind, meaning) in self._spelled:
            return self._spelled[kind, meaning]

        taken, numbers = self._taken[kind], count(self._last_tried.get(kind, 0))
        while text in taken:
            self._last_tried[kind] = number = next(numbers)
            text = b"%d" % number
        taken.add(text)
        self._spelled[kind, meaning] = text
        return text


def id_in(file: ScannedFile, mention: Mention) -> TextEdit:
    """Return the place and the text of an id, without its quotes."""
    found = _find_last_word(file.text.data, mention.piece.start, mention.piece.end)
    assert found is not None and found.lastindex is not None
    return TextEdit(*found.span(found.lastindex), found[found.lastindex])
