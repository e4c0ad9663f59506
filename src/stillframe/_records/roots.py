"""The three small blocks at the top of what a version holds: state, originals and extras."""

from __future__ import annotations

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.blocks import Block, BlockSink, BlockSource
from stillframe._storage.rows import Holding, unknown_fields
from stillframe._storage.sealing import header
from stillframe._values.encoding import decode, encode

STATE_HEADER = header("S")
ORIGINALS_HEADER = header("O")
EXTRAS_HEADER = header("X")


class Tree(NamedTuple):
    """One collection. `size_bytes` adds up its keys and encoded values."""

    root: bytes | None = None
    records: int = 0
    size_bytes: int = 0


# Only collections that have records are in a state.
State = dict[str, Tree]
EMPTY_TREE = Tree()


class OriginalFile(NamedTuple):
    """One file of a source, as it is stored.

    `name` is a plain file name. It is empty for a source that is one file.
    """

    name: str
    size_bytes: int
    sha256: bytes
    root: bytes


class Originals(NamedTuple):
    """The stored files of one version.

    `format` is None for files that are kept as bytes alone.
    """

    format: str | None
    files: tuple[OriginalFile, ...]


@dataclass(frozen=True)
class Extras:
    """What goes with a state, outside its hash.

    `incoming` is the root of the relationships' index by target, and `local_ids` has a root for
    each collection. `key` holds the chosen fields where the file's own ids were replaced.
    `masking` is set if the records hold placeholders; see `SourceRow`. `unknown` holds the fields
    that a newer release wrote and this one does not know.
    """

    incoming: bytes | None = None
    local_ids: dict[str, bytes] = field(default_factory=dict)
    format: str | None = None
    layout: dict[str, Any] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)
    keyed_by: str | None = None
    warnings: list[str] = field(default_factory=list)
    masking: str | None = None
    unknown: dict[str, Any] = field(default_factory=dict)


NO_EXTRAS = Extras()
_EXTRAS_FIELDS = frozenset(vars(NO_EXTRAS)) - {"unknown"}
_EMPTY_STATE_DATA = STATE_HEADER + encode({})
EMPTY = Holding(sha256(_EMPTY_STATE_DATA).digest())


def put_state(sink: BlockSink, state: State) -> bytes:
    state = {name: state[name] for name in sorted(state) if state[name].root}
    facts = {name: list(tree) for name, tree in state.items()}
    return sink.put(STATE_HEADER + encode(facts), None, state)


def load_state(blocks: BlockSource, hash: bytes) -> State:
    """Return a state, which is shared and must not be changed. An empty one needs no block."""
    return {} if hash == EMPTY.state else state_of(blocks.get(hash))


def state_of(block: Block) -> State:
    if block.decoded is None:
        block.decoded = {name: Tree(*tree) for name, tree in _facts(block, STATE_HEADER).items()}
    state: State = block.decoded
    return state


def put_originals(sink: BlockSink, originals: Originals, similar: bytes | None = None) -> bytes:
    files = [list(file) for file in sorted(originals.files)]
    return sink.put(ORIGINALS_HEADER + encode([originals.format, files]), similar)


def originals_of(block: Block) -> Originals:
    format, files = _facts(block, ORIGINALS_HEADER)
    originals = Originals(format, tuple(OriginalFile(*file) for file in files))
    for file in originals.files:
        steps = file.name.split("/") if file.name else []
        if "\0" in file.name or not {"", ".", ".."}.isdisjoint(steps):
            raise SnapshotCorrupted(f"The snapshot names a file {file.name!r}, which is unsafe.")
    return originals


def put_extras(sink: BlockSink, extras: Extras, similar: bytes | None = None) -> bytes | None:
    facts = {name: value for name, value in vars(extras).items() if value}
    facts = facts.pop("unknown", {}) | facts
    return sink.put(EXTRAS_HEADER + encode(facts), similar, extras) if facts else None


def extras_of(block: Block) -> Extras:
    if block.decoded is None:
        facts = _facts(block, EXTRAS_HEADER)
        known = {name: value for name, value in facts.items() if name in _EXTRAS_FIELDS}
        block.decoded = Extras(**known, unknown=unknown_fields(facts, _EXTRAS_FIELDS) or {})
    extras: Extras = block.decoded
    return extras


def _facts(block: Block, expected_header: bytes) -> Any:
    if not block.data.startswith(expected_header):
        raise SnapshotCorrupted("A block at the top of a snapshot is of the wrong kind.")
    return decode(block.data[len(expected_header) :])
