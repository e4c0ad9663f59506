"""LightRAG's working folder: its graph, its key-value and vector stores, and its workspaces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stillframe._records.record import Record
from stillframe._sources.files.graphml import RULES
from stillframe._sources.files.interface import (
    ADDITIONS_NOTE,
    FileFormat,
    InputFile,
    Reading,
    on_use,
)
from stillframe._sources.files.lightrag.origins import embedded_text, origins
from stillframe._sources.files.lightrag.stores import (
    GRAPH_NAME,
    STORES,
    VECTOR_FILES,
    WORKSPACES,
    collection_of,
    is_store,
    prefixes,
    split,
)

_CHUNK_BYTES = 1024 * 1024
_read_graph = on_use(f"{__name__}.reader", "read_graph")
_read_store = on_use(f"{__name__}.reader", "read_store")


def _recognises(file: InputFile) -> int:
    """Recognise only the stores. The graph file on its own is read as plain GraphML."""
    return int(is_store(file.name))


def _members(files: Sequence[InputFile]) -> Sequence[InputFile]:
    return [file for file in files if is_store(file.name) or split(file.name)[1] == GRAPH_NAME]


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    reads_stores, reads_workspaces = reading.takes(STORES), reading.takes(WORKSPACES)
    found = prefixes(file.name for file in files)
    if not reads_workspaces and (left_out := ", ".join(filter(None, found))):
        reading.warn(
            f"With masking or a key, workspaces are not read: {left_out}."
            " Give each a timeline of its own, and name its folder."
        )

    reading.layout["stores"] = []
    for prefix in found:
        if reads_workspaces or not prefix:
            own = [file for file in files if split(file.name)[0] == prefix]
            yield from _read_workspace(own, prefix, reading, reads_stores=reads_stores)


def _read_workspace(
    files: Sequence[InputFile], prefix: str, reading: Reading, *, reads_stores: bool
) -> Iterator[Record]:
    stores = [file for file in files if is_store(file.name)]
    graphs = [file for file in files if not is_store(file.name)]
    torn = [store for store in stores if store.suffix == ".json" and not _is_closed(store)]
    for store in torn:
        _report_torn(store, reading)

    reading.layout["stores"] += [store.name for store in stores]
    yield from _read_graph(graphs, prefix, reading)
    if stores and not graphs:
        reading.warn(
            f"There is no {prefix}{GRAPH_NAME}, so only the key-value and vector files are kept. "
            "A graph that LightRAG keeps in a database needs a snapshot of its own."
        )

    for store in stores if reads_stores else ():
        if store not in torn and (collection := collection_of(store.name)):
            yield from _read_store(store, collection, reading)
        else:
            reading.layout.setdefault("unread", []).append(store.name)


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


def _base64_after(name: str) -> bytes | None:
    return b'"matrix": "' if name.endswith(tuple(VECTOR_FILES.values())) else None


def _losses_of_edit(layout: Mapping[str, Any]) -> list[str]:
    has_records = STORES.name in layout.get(ADDITIONS_NOTE, ())
    unread = layout.get("unread", []) if has_records else layout.get("stores")
    if unread == []:
        return []
    files = ", ".join(unread or ()) if has_records else "LightRAG's vector and key-value files"
    return [
        f"{files} cannot be edited, and will be out of step with the graph, "
        "so queries can miss entities or find old ones"
    ]


FORMAT = FileFormat(
    name="lightrag",
    recognises=_recognises,
    members=_members,
    has_workspaces=True,
    base64_after=_base64_after,
    additions=(STORES, WORKSPACES),
    read=_read,
    write=on_use(f"{__name__}.writer", "write"),
    splice=on_use(f"{__name__}.splicer", "splice"),
    losses_of_edit=_losses_of_edit,
    merge_rules=replace(
        RULES,
        linked=on_use(f"{__name__}.merging", "linked_records"),
        origins=origins,
        embeds=embedded_text,
    ),
)
