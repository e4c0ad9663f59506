"""Listing what stays after an erasure, though it names an erased record or field."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from stillframe._core.results import short_version_id
from stillframe._merge.groups import place_of
from stillframe._operations.capture.capture import file_name
from stillframe._operations.erase.chosen_records import Chosen
from stillframe._operations.erase.histories import History, Step
from stillframe._operations.erase.record_edits import users_part
from stillframe._operations.erase.subject import Subject
from stillframe._operations.erase.words import Words, is_telling_name, texts_in
from stillframe._records.file_records import FILES
from stillframe._records.reader import StateReader
from stillframe._records.selection import NAMESPACE, Selection, namespace_of
from stillframe._storage.blocks import BlockSource
from stillframe._storage.catalog import Catalog
from stillframe._storage.rows import Holding


def with_aliases(subject: Subject, selection: Selection, chosen: Sequence[Chosen]) -> Subject:
    """Return the subject with the further words that may mean it, which are too loose to erase.

    A note is linked to without its folder or suffix, and a user goes by the end of a namespace. A
    selection that fits no record may have been meant for a part of a plain file.
    """
    places = [place for it in chosen for place in it.places]
    aliases: list[str] = []
    if not (selection.fields and places):
        aliases += (
            value for each in selection.where for condition in each for value in condition.values
        )
        aliases += (PurePosixPath(key).stem for collection, key in places if collection == FILES)
        aliases += (
            part
            for it in selection.only
            if it.startswith(NAMESPACE)
            for part in namespace_of(it)[-1:]
        )
        aliases += selection.fields
    names = Words([*subject.names, *filter(is_telling_name, aliases)])
    return replace(subject, names=names, _findings={})


def mentions_in_history(
    subject: Subject, history: History, holdings: Mapping[Holding, Holding], blocks: BlockSource
) -> Iterator[str]:
    """Yield the records that mention the subject, and the files that do so outside any record."""
    states = {
        id(state): StateReader(blocks, holdings[holding]) if holding in holdings else state
        for holding, state in history.states.items()
    }
    after = History(history.progress)
    after.steps = [
        Step(states.get(id(base), base), states[id(state)], version)
        for base, state, version in history.steps
    ]

    has_records = False
    for _, record in after.records():
        if subject.is_mentioned_in("\n".join(texts_in(users_part(record)))):
            has_records = True
            yield ":".join(place_of(record))

    for holding, state in history.states.items():
        originals = states[id(state)].originals
        if originals and (originals.format == FILES or not has_records):
            for file in originals.files:
                if subject.is_mentioned_in_file(blocks, file):
                    name = file.name or file_name(history.sources.get(holding))
                    yield f"{FILES}:{name}" if originals.format == FILES else f"the text of {name}"


def mentions_in_catalog(subject: Subject, catalog: Catalog) -> Iterator[str]:
    for version in catalog.versions.values():
        id = short_version_id(version.hash)
        places = {
            f"the message of version {id}": version.message,
            "an author's name": version.author,
            "a timeline's name": version.timeline,
            "the path of a source": " ".join(version.source.locations) if version.source else None,
        }
        yield from (place for place, it in places.items() if it and subject.is_mentioned_in(it))
    for row in catalog.snapshots.values():
        if subject.is_mentioned_in("\n".join(filter(None, (row.name, row.description, *row.tags)))):
            yield f"the labels of the snapshot of version {short_version_id(row.version)}"
