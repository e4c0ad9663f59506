"""Comparing masked content with what a format's reader makes of it.

RDF's blank nodes and GraphRAG's claims have no ids in their files: a reader derives them from the
content. So does `key=...`. Masked content may then come back under other ids, and that is no loss.
"""

import re
from typing import Any

from stillframe._masking.states import holding_of_records
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import CLAIMS, ENTITIES, Record, with_ends
from stillframe._records.roots import NO_EXTRAS
from stillframe._sources.files.rdf.counting import RDF_FORMAT_NAMES
from stillframe._storage.blocks import Blocks

_BLANK_NODE = re.compile(r"(?:^|(?<= ))_:\w+")


def without_derived_ids(
    blocks: Blocks, state: StateReader, format: str, *, is_keyed: bool
) -> StateReader:
    """Return the state with its derived ids removed, so that content tells its records apart."""
    if is_keyed:
        without_ids = _without_entity_ids
    elif format == "graphrag":
        without_ids = _without_claim_id
    elif format in RDF_FORMAT_NAMES:
        without_ids = _without_blank_labels
    else:
        return state

    records = (without_ids(it) for name in state.state for it in state.records(name))
    return StateReader(blocks, holding_of_records(blocks, records, NO_EXTRAS))


def _without_entity_ids(record: Record) -> Record:
    collection, key, value, _ = record
    if collection == RELATIONSHIPS:
        return with_ends(value, "an entity", "an entity")
    return Record(collection, "an entity" if collection == ENTITIES else key, value)


def _without_claim_id(record: Record) -> Record:
    collection, key, value, _ = record
    return Record(collection, "a claim" if collection == CLAIMS else key, value)


def _without_blank_labels(record: Record) -> Record:
    collection, key, value, _ = record
    if collection == RELATIONSHIPS:
        return with_ends(value, _unlabelled(value["source"]), _unlabelled(value["target"]))
    return Record(collection, _unlabelled(key), _unlabelled(value))


def _unlabelled(value: Any) -> Any:
    if type(value) is dict:
        return {name: _unlabelled(item) for name, item in value.items()}
    if type(value) is list:
        return sorted(map(_unlabelled, value), key=repr)
    return _BLANK_NODE.sub("_:", value) if type(value) is str else value
