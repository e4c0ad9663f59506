"""GraphML. lxml is imported only when a file is read or written."""

import re
from collections.abc import Iterator, Sequence

from stillframe._merge.rules import MergeRules
from stillframe._records.record import Record
from stillframe._sources.files.interface import (
    Content,
    FileFormat,
    InputFile,
    Output,
    Reading,
    on_use,
)

_has_graphml_root = re.compile(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?"
    rb"(?>\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>)*+"
    rb"<(?:[\w.-]+:)?graphml[\s>/]",
    re.DOTALL,
).match
# LightRAG joins what it has learned from several chunks with this. Its graph file is GraphML,
# whether it is named on its own or read with the rest of its folder.
RULES = MergeRules(separator="<SEP>", has_typed_fields=True)

splice_graphml = on_use(f"{__name__}.splicer", "splice")


def read_graphml(file: InputFile, reading: Reading) -> Iterator[Record]:
    """Yield the records of one file, and put notes for `write_graphml` in `reading.layout`."""
    from stillframe._sources.files.graphml.reader import GraphmlReader

    return GraphmlReader(file, reading).records()


def write_graphml(content: Content, output: Output, default_name: str = "graph.graphml") -> None:
    """Write one document. In a folder, it gets `default_name`."""
    from stillframe._sources.files.graphml.writer import GraphmlWriter

    with output.create(output.file_name or default_name) as stream:
        GraphmlWriter(content, output.report_loss).write(stream)


def _recognises(file: InputFile) -> int:
    # Without its zero bytes, the markup of UTF-16 is ASCII too.
    head = file.head.replace(b"\0", b"")
    if _has_graphml_root(head):
        return 3
    return 1 if file.suffix == ".graphml" else 0


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for file in files:
        yield from read_graphml(file, reading)


FORMAT = FileFormat(
    name="graphml",
    recognises=_recognises,
    read=_read,
    write=write_graphml,
    splice=splice_graphml,
    merge_rules=RULES,
    suffixes=(".graphml", ".xml"),
)
