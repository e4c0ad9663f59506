"""Merging RDF after one side has bound a prefix to another namespace.

By their records alone, that side removed every term and added another, and the other side's new
terms would stay behind in the old namespace. The texts say what was meant, so the move is followed
there, as in the merge of loose files.
"""

import gzip
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stillframe._core.context import Context
from stillframe._merge.decisions import Decisions
from stillframe._merge.referee import Referee
from stillframe._merge.three_way import Merged
from stillframe._operations.capture.capture import file_name
from stillframe._operations.loose_files.namespaces import divided_decisions, follow_namespaces
from stillframe._operations.loose_files.texts import WORDING, TextReader, ThreeSides
from stillframe._operations.write_back.draft_files import is_gzipped
from stillframe._operations.write_back.merging import merge_sides
from stillframe._records.reader import StateReader
from stillframe._records.walk import intact, roots_of, walk
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import SourceRow
from stillframe._storage.staging import Staging
from stillframe._tree.chunks import read_bytes


def merge_following(
    context: Context,
    blocks: Blocks,
    source: SourceRow,
    states: Sequence[StateReader],
    decisions: Decisions,
) -> Merged | None:
    """Merge with each moved namespace moved on all sides. Return None if none has moved.

    `states` are the base, ours and theirs. Each must have kept the one file that it was read from.
    """
    texts = ThreeSides(*map(_text_of, states))
    about_namespaces, about_records = divided_decisions(decisions)
    referee = Referee(about_namespaces)

    with tempfile.TemporaryDirectory(prefix="stillframe-") as folder:
        read_as = source._replace(records_only=True)
        reader = TextReader(context, read_as, file_name(source), Path(folder))
        followed = follow_namespaces(reader, texts, referee).texts
        if followed == texts:
            return None
        referee.conclude(WORDING)
        wanted, merged = reader.merged(followed, about_records)

    assert isinstance(wanted.blocks, Staging)
    for _, block in intact(walk(wanted.blocks.reader(), roots_of([wanted.holding]), set())):
        blocks.put(block.data)
    ours = ThreeSides(*states).ours
    result = merge_sides(blocks, ours, ours.holding, wanted.holding)
    warning = "A namespace was moved on one side, and the other side's terms have moved with it."
    return replace(
        result, decided=(*referee.decided, *merged.decided), warnings=(warning, *merged.warnings)
    )


def _text_of(state: StateReader) -> bytes:
    assert state.originals is not None
    (file,) = state.originals.files
    data = b"".join(read_bytes(state.blocks, file.root, file.size_bytes))
    return gzip.decompress(data) if is_gzipped(state, file) else data
