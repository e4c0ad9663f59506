"""Edge lists with a space or a tab between the ends, as written by SNAP, KONECT and networkx."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from stillframe._merge.rules import MergeRules
from stillframe._sources.files.edge_list.lines import (
    COMMENT_MARKS,
    Heading,
    is_number,
    lines_of_head,
    split,
)
from stillframe._sources.files.interface import FileFormat, InputFile, on_use
from stillframe._sources.files.json_stream import head_text
from stillframe._sources.files.tables.headerless import TRIPLE, are_connected
from stillframe._sources.files.tables.table_start import SUFFIXES as TABLE_SUFFIXES
from stillframe._sources.files.text_input import ENCODING_OPTION

_SUFFIXES = (".edgelist", ".edges", ".weighted_edgelist")
_TEXT_SUFFIXES = (".txt", "")


def _recognises(file: InputFile) -> int:
    if file.suffix in _SUFFIXES:
        return 2

    head = head_text(file)
    if head.startswith(("{", "[", "<")) or "\0" in head:
        return 0
    if file.suffix in TABLE_SUFFIXES and not head.startswith(COMMENT_MARKS):
        return 0
    with suppress(ValueError):
        return _score(head, is_text=file.suffix in _TEXT_SUFFIXES)
    return 0


def _score(head: str, *, is_text: bool) -> int:
    """Score text as an edge list. It takes numbers, attributes or a header to be sure."""
    lines = lines_of_head(head)
    heading = Heading(lines)
    rows = [split(line, heading.separator) for line in lines if heading.is_edge(line)]
    # Notes such as `likes tea` have two words a line too, but they form no path.
    sources, targets = ({it for words, _ in rows for it in words[at : at + 1]} for at in (0, 1))
    has_path = not sources.isdisjoint(targets)
    # The last line may be cut short, by the end of the head or by damage.
    rows = rows[:-1] or rows
    if not rows or any(len(words) < 2 for words, _ in rows):
        return 0
    if heading.columns:
        return 2
    if heading.triples:
        # Notes can have three words a line too, but they seldom form a path or repeat a verb.
        has_repeats = len({words[1] for words in heading.triples}) < len(heading.triples)
        is_graph = has_repeats or heading.separator == "\t" or are_connected(heading.triples)
        if not (is_text and is_graph):
            return 0
        return 2 if heading.separator == "\t" else 1
    if not all(is_number(word) for words, _ in rows for word in words[2:]):
        return 0

    has_numbers = all(words[0].isdecimal() and words[1].isdecimal() for words, _ in rows)
    if all(attributes for _, attributes in rows) or (has_numbers and heading.separator in " \t"):
        return 2
    has_weights = all(words[2:] for words, _ in rows)
    is_graph = has_path or has_weights or heading.separator == "\t"
    return int(is_text and len(lines) > 1 and is_graph)


def _was_misread(files: Sequence[InputFile], options: Mapping[str, str]) -> bool:
    """Return whether a file holds triples, whose predicates were once taken for targets."""
    for file in () if "columns" in options else files:
        lines = lines_of_head(head_text(file))
        heading = Heading(lines)
        with suppress(ValueError):
            if any(map(heading.is_edge, lines)) and (
                heading.triples or heading.columns == [*TRIPLE]
            ):
                return True
    return False


FORMAT = FileFormat(
    name="edge-list",
    recognises=_recognises,
    merge_rules=MergeRules(implies_entities=lambda extras: True),
    read=on_use(f"{__name__}.reader", "read"),
    write=on_use(f"{__name__}.writer", "write"),
    splice=on_use(f"{__name__}.splicer", "splice"),
    was_misread=_was_misread,
    suffixes=_SUFFIXES,
    shares_suffixes=True,
    options={
        "columns": "The names of the columns, with commas, among them `source` and `target`.",
        "directed": "`true` or `false`, whatever the comments say.",
        "hashtags": "`true` if a line such as `#python java` is an edge, and no comment.",
        **ENCODING_OPTION,
    },
)
