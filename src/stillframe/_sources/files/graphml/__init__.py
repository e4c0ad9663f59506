"""GraphML. lxml is imported only when a file is read or written."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any

from stillframe._records.record import Record
from stillframe._sources.files.graphml.merge_rules import RULES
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
splice_graphml = on_use(f"{__name__}.splicer", "splice")


def read_graphml(file: InputFile, reading: Reading) -> Iterator[Record]:
    """The records of one file. Notes for `write_graphml` go in `reading.layout`."""
    from stillframe._sources.files.graphml.reader import GraphmlReader

    return GraphmlReader(file, reading).records()


def write_graphml(
    content: Content,
    stream: IO[bytes],
    *,
    layout: Mapping[str, Any],
    report_loss: Callable[[str], None],
) -> None:
    """Write one document, and leave the stream open."""
    from stillframe._sources.files.graphml.writer import GraphmlWriter

    GraphmlWriter(content, layout, report_loss).write(stream)


def _recognises(file: InputFile) -> int:
    # Without its zero bytes, the markup of UTF-16 is ASCII too.
    head = file.head.replace(b"\0", b"")
    if _has_graphml_root(head):
        return 3
    return 1 if file.suffix == ".graphml" else 0


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for file in files:
        yield from read_graphml(file, reading)


def _write(content: Content, output: Output) -> None:
    with output.create(output.file_name or "graph.graphml") as stream:
        write_graphml(content, stream, layout=content.layout, report_loss=output.report_loss)


FORMAT = FileFormat(
    name="graphml",
    recognises=_recognises,
    read=_read,
    write=_write,
    splice=splice_graphml,
    merge_rules=RULES,
    suffixes=(".graphml", ".xml"),
)
