"""Merkle proofs: the blocks on the way from a state's hash to one record."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from stillframe._errors import InvalidInput, NotFound, StillframeError
from stillframe._records.key_lookup import given_key
from stillframe._records.reader import StateReader
from stillframe._storage.blocks import Block, BlockSource
from stillframe._storage.rows import Holding

_FORMAT = "stillframe-proof-1"
# What reading bytes of the wrong shape can raise.
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True, slots=True)
class Proof:
    """Evidence that a record is in a state. It also shows the records stored next to that one."""

    collection: str
    key: str
    blocks: tuple[bytes, ...] = field(repr=False)

    def check(self, state: str) -> dict[str, Any]:
        """Return the record's value in the state with this hash, or raise `InvalidInput`.

        Take `state` from somewhere you trust, never from whoever gave you the proof.
        """
        try:
            reader = StateReader(_ProofBlocks(self.blocks), Holding(bytes.fromhex(state)))
            value = reader.get(self.collection, self.key)
        except (StillframeError, *_UNREADABLE):
            value = None

        if not isinstance(value, dict):
            raise InvalidInput(
                f"The proof does not show {self.collection} {self.key!r:.80} in the state {state}.",
                hint="Check against the whole `state` of the version or snapshot it was made at.",
            )
        return value

    def to_json(self) -> str:
        blocks = [base64.b64encode(block).decode() for block in self.blocks]
        record = {"collection": self.collection, "key": self.key}
        return json.dumps({"format": _FORMAT, **record, "blocks": blocks})

    @classmethod
    def from_json(cls, text: str | bytes) -> Proof:
        try:
            data = json.loads(text)
            collection, key = data["collection"], data["key"]
            blocks = tuple(base64.b64decode(block, validate=True) for block in data["blocks"])
            if data["format"] == _FORMAT and type(collection) is str and type(key) is str:
                return cls(collection, key, blocks)
        except _UNREADABLE:
            pass
        raise InvalidInput(f"This is not a proof in the format {_FORMAT}.")


def prove(reader: StateReader, collection: str, key: str) -> Proof:
    """Return a proof of a record: the blocks that a look-up reads, with out-of-line fields."""
    key = given_key(key, collection)
    witness = _Witness(reader.blocks)
    if StateReader(witness, reader.holding).get(collection, key) is None:
        raise NotFound(f"There is no record {key!r} among the {collection}.")
    return Proof(collection, key, tuple(witness.seen.values()))


class _Witness:
    """A `BlockSource` that notes what is read through it."""

    def __init__(self, blocks: BlockSource) -> None:
        self._blocks = blocks
        self.seen: dict[bytes, bytes] = {}

    def get(self, hash: bytes) -> Block:
        block = self._blocks.get(hash)
        self.seen[hash] = block.data
        return block

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        return list(self.stream(hashes))

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        for hash, block in zip(hashes, self._blocks.stream(hashes), strict=True):
            self.seen[hash] = block.data
            yield block

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        self._blocks.prefetch(hashes)


class _ProofBlocks:
    """A `BlockSource` of a proof's blocks. Each is found only under the hash that it really has."""

    def __init__(self, blocks: Sequence[bytes]) -> None:
        self._blocks = {sha256(data).digest(): Block(data) for data in blocks}

    def get(self, hash: bytes) -> Block:
        return self._blocks[hash]

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        return list(self.stream(hashes))

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        return map(self.get, hashes)

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        """Everything is in memory already."""
