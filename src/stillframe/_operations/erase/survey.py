"""One pass over a history, to find the records that change and the words that go with them."""

from collections import defaultdict
from dataclasses import dataclass, field

from stillframe._merge.groups import Place, place_of
from stillframe._operations.erase.chosen_records import Chosen
from stillframe._operations.erase.histories import History, Step
from stillframe._operations.erase.record_edits import edited
from stillframe._operations.erase.subject import Subject
from stillframe._operations.erase.words import is_telling_name, names_of, telling_values
from stillframe._records.field_lookup import value_at
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Record
from stillframe._records.stored import load_value
from stillframe._tree.compare import compare

# A version that changed more of the erased records is unlikely to quote one in its message.
_MAX_QUOTED_RECORDS = 100


@dataclass
class Survey:
    """`places` are the records that may change, and `local_ids` those whose local id has the text.

    `own_words` has, for each version that changed an erased record, the keys and values that its
    message may quote, but which elsewhere could mean anything. `short_keys` are such keys too.
    `renamed` are the erased records that have had more than one name.
    """

    history: History
    chosen: Chosen
    places: set[Place] = field(default_factory=set)
    local_ids: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    own_words: dict[bytes, set[str]] = field(default_factory=dict)
    short_keys: set[str] = field(default_factory=set)
    renamed: set[Place] = field(default_factory=set)

    def run(self, subject: Subject) -> None:
        """Fill this survey, and add the names and values that it finds to the subject."""
        self.places = self.chosen.places | self.chosen.followers
        chosen_places = set(self.places)
        if not (chosen_places or subject.text):
            return

        for step, changes in self.history.changes():
            rules, blocks = self.history.rules_of(step.state), step.state.blocks
            erased: list[Record] = []
            has_others = False
            for collection, key, old, new in changes:
                place = place_of(Record(collection, key, {}))
                if place in chosen_places:
                    records = [
                        Record(collection, key, load_value(blocks, it)) for it in (old, new) if it
                    ]
                    if old and new and self._is_renamed(*records):
                        self.renamed.add(place)
                    for record in records:
                        if self.chosen.has(record) or self.chosen.follows(record, rules):
                            self._note_words(record, subject)
                            erased += [record][: _MAX_QUOTED_RECORDS + 1 - len(erased)]
                    continue

                has_others = True
                if new and subject.text and place not in self.places:
                    record = Record(collection, key, load_value(blocks, new))
                    if edited(record, self.chosen, subject.text, rules) is not record:
                        self.places.add(place)

            if 0 < len(erased) <= _MAX_QUOTED_RECORDS:
                self._note_own_words(step.version, erased, has_others=has_others)
            if subject.text:
                self._note_local_ids(step, subject)

    def _is_renamed(self, old: Record, new: Record) -> bool:
        if self.chosen.selection.fields or not (self.chosen.has(old) and self.chosen.has(new)):
            return False
        before, after = names_of(old), names_of(new)
        return bool(before - after and after - before)

    def _note_words(self, record: Record, subject: Subject) -> None:
        if self.chosen.selection.fields:
            subject.values.update(self._erased_values(record))
        elif record.collection != RELATIONSHIPS or self.chosen.has(record):
            names = names_of(record)
            subject.names.update(filter(is_telling_name, names))
            self.short_keys.update(it for it in names if not is_telling_name(it))

    def _note_own_words(self, version: bytes, erased: list[Record], *, has_others: bool) -> None:
        words = self.own_words.setdefault(version, set())
        words.update(value for record in erased for value in self._erased_values(record))
        if not (has_others or self.chosen.selection.fields):
            words.update(name for record in erased for name in names_of(record))

    def _erased_values(self, record: Record) -> list[str]:
        if not self.chosen.selection.fields:
            return list(telling_values(record.value))
        paths = self.chosen.paths(record) if self.chosen.has(record) else ()
        return list(telling_values([value_at(record.value, path) for path in paths]))

    def _note_local_ids(self, step: Step, subject: Subject) -> None:
        blocks, earlier = step.state.blocks, step.base.extras.local_ids
        for collection, root in step.state.extras.local_ids.items():
            for key, _, stored in compare(blocks, earlier.get(collection), root):
                if stored and subject.text.in_value(id := load_value(blocks, stored)) is not id:
                    self.local_ids[collection].add(key)
