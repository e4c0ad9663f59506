"""LightRAG's working folder. Its graph is read as records, and its other stores as bytes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from stillframe._records.record import Record
from stillframe._sources.files.graphml import read_graphml, splice_graphml, write_graphml
from stillframe._sources.files.graphml.merge_rules import RULES
from stillframe._sources.files.interface import Content, FileFormat, InputFile, Output, Reading
from stillframe._sources.files.splicing import SpliceRequest, TextEdit

_GRAPH_NAME = "graph_chunk_entity_relation.graphml"
_CHUNK_BYTES = 1024 * 1024

_is_store_name = re.compile(
    r"(?:kv_store|vdb)_\w+\.json|faiss_index_\w+\.index(?:\.meta\.json)?"
).fullmatch


def _plain_name(file: InputFile) -> str:
    return PurePosixPath(file.name).name.removesuffix(".gz")


def _is_store(file: InputFile) -> bool:
    return _is_store_name(_plain_name(file)) is not None


def _recognises(file: InputFile) -> int:
    """Recognise only the stores. The graph file on its own is read as plain GraphML."""
    return int(_is_store(file))


def _members(files: Sequence[InputFile]) -> Sequence[InputFile]:
    return [file for file in files if _is_store(file) or _plain_name(file) == _GRAPH_NAME]


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    stores = [file for file in files if _is_store(file)]
    graphs = [file for file in files if not _is_store(file)]
    if len(graphs) > 1:
        raise graphs[1].error(f"a LightRAG folder has one graph, and that is {graphs[0].name}")

    for store in stores:
        if store.suffix == ".json" and not _is_closed(store):
            _report_torn(store, reading)

    reading.layout["stores"] = [store.name for store in stores]
    for graph in graphs:
        reading.layout["graph_file"] = graph.name
        yield from read_graphml(graph, reading)

    if stores and not graphs:
        reading.warn(
            f"There is no {_GRAPH_NAME}, so only the key-value and vector files are kept. "
            "A graph that LightRAG keeps in a database needs a snapshot of its own."
        )


def _is_closed(file: InputFile) -> bool:
    """Return whether a JSON file's braces balance. Parsing it would load every vector at once."""
    opened = closed = in_text = 0
    pending = b""
    with file.open() as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            plain = (pending + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
            pending = b"\\" if plain.endswith(b"\\") else b""

            pieces = plain.split(b'"')
            structure = b"".join(pieces[in_text::2])
            in_text = (in_text + len(pieces) - 1) % 2
            opened += structure.count(b"{")
            closed += structure.count(b"}")
    return 0 < opened == closed and not in_text


def _report_torn(file: InputFile, reading: Reading) -> None:
    if not reading.salvage:
        raise file.error(
            "the file is not whole JSON",
            hint="If LightRAG is writing, wait until it ends."
            " `salvage=True` keeps the file as it is.",
        )
    reading.warn(f"{file.name} is not whole JSON, and is kept as it is.")


def _losses_of_edit(layout: Mapping[str, Any]) -> list[str]:
    if layout.get("stores") == []:
        return []
    return [
        "only the graph is written: LightRAG's vector and key-value files will be out of step "
        "with it, so queries can miss entities or find old ones"
    ]


def _write(content: Content, output: Output) -> None:
    for loss in _losses_of_edit(content.layout):
        output.report_loss(loss)

    write_graphml(content, output, content.layout.get("graph_file", _GRAPH_NAME))


def _splice(request: SpliceRequest) -> Mapping[str, Sequence[TextEdit] | None]:
    def graphs(files: Sequence[InputFile]) -> list[InputFile]:
        return [file for file in files if not _is_store(file)]

    earlier = [graphs(files) for files in request.earlier]
    edits: Mapping[str, Sequence[TextEdit]] = splice_graphml(
        replace(request, files=graphs(request.files), earlier=earlier)
    )
    return edits


FORMAT = FileFormat(
    name="lightrag",
    recognises=_recognises,
    members=_members,
    read=_read,
    write=_write,
    splice=_splice,
    losses_of_edit=_losses_of_edit,
    merge_rules=RULES,
)
