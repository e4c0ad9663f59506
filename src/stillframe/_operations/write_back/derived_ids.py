"""Comparing masked content with what a format's reader makes of it.

RDF's blank nodes and GraphRAG's claims have no ids in their files: a reader derives them from the
content. So does `key=...`. Masked content may then come back under other ids, and that is no loss.
"""

import re
from typing import Any

from stillframe._core.staged_work import Staged
from stillframe._masking.states import holding_of_records
from stillframe._operations.explain.diffs import Diff
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import CLAIMS, ENTITIES, Record, with_ends
from stillframe._records.roots import NO_EXTRAS
from stillframe._sources.files.rdf.counting import RDF_FORMAT_NAMES

_BLANK_NODE = re.compile(r"(?:^|(?<= ))_:\w+")


def without_derived_ids(scratch: Staged, format: str, old: StateReader, new: StateReader) -> Diff:
    """The diff of two states, in which records with derived ids are told apart by content."""
    if old.extras.key:
        anonymous = _without_entity_ids
    elif format == "graphrag":
        anonymous = _without_claim_id
    elif format in RDF_FORMAT_NAMES:
        anonymous = _without_blank_labels
    else:
        return Diff(old, new)

    readers = []
    for side in (old, new):
        records = (anonymous(it) for name in side.state for it in side.records(name))
        readers.append(scratch.reader(holding_of_records(scratch.blocks, records, NO_EXTRAS)))
    return Diff(*readers)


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
