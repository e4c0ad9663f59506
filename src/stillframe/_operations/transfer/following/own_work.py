"""Erasing from a copy's own later work what an erasure took from the history that it shares."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._merge.groups import Place, group_of, place_of
from stillframe._operations.erase.chosen_records import Chosen
from stillframe._operations.erase.erased_text import ErasedText, marker_for
from stillframe._operations.erase.histories import History, histories_of
from stillframe._operations.erase.holding_edits import HoldingEditor
from stillframe._operations.erase.prose_edits import ProseEditor
from stillframe._operations.erase.record_edits import users_part
from stillframe._operations.erase.replacements import Replacements
from stillframe._operations.erase.subject import Subject
from stillframe._operations.erase.survey import Survey
from stillframe._operations.erase.words import Words, texts_in
from stillframe._operations.transfer.following import translation
from stillframe._operations.transfer.following.counterparts import Counterparts
from stillframe._operations.transfer.following.cut_texts import cuts
from stillframe._operations.transfer.following.lessons import Learner, Lesson
from stillframe._records.changes import changes_between
from stillframe._records.field_lookup import FieldPath, value_at
from stillframe._records.record import Record
from stillframe._records.record_lookup import RecordFinder
from stillframe._records.roots import EMPTY
from stillframe._records.selection import Selection
from stillframe._records.stored import load_value
from stillframe._storage.catalog import Catalog
from stillframe._storage.rows import Holding

# `Chosen` asks its selection only whether fields or whole records go.
_RECORDS, _FIELDS = Selection(only=("*",)), Selection(fields=("*",))
_MISSING = object()


@dataclass
class _Learned(Chosen):
    """What a lesson chooses, in the form that `forget` edits by."""

    lesson: Lesson = field(default_factory=Lesson)

    def has(self, record: Record) -> bool:
        place = place_of(record)
        if place in self.repeated:
            return record.value in self.lesson.record_values[place]
        return place in self.places

    def paths(self, record: Record) -> list[FieldPath]:
        place, lesson = place_of(record), self.lesson
        known = lesson.field_values.get(place, ())
        paths = {path for path, value in known if value_at(record.value, path) == value}
        paths.update(lesson.fields.get(place, ()))
        return sorted(it for it in paths if value_at(record.value, it, _MISSING) is not _MISSING)


class _LearnedSurvey(Survey):
    """A survey that notes no name or value of a record that may have gone as a side effect."""

    def _note_words(self, record: Record, subject: Subject) -> None:
        assert isinstance(self.chosen, _Learned)
        place, lesson = place_of(record), self.chosen.lesson
        if place in lesson.records or place not in lesson.unclear:
            super()._note_words(record, subject)


class OwnWork:
    """`holdings` has what becomes of every holding. `dropped` counts files that cannot be edited.

    The new history's blocks must be stored. Those of the edited own work go to `staged`.
    """

    def __init__(self, context: Context, staged: Staged, pairs: Counterparts) -> None:
        self._context, self._staged, self._pairs = context, staged, pairs
        self._shared = translation.shared_holdings(pairs)
        self._marker = marker_for(len(pairs.new.erasures), ())
        self._learner = Learner(staged.blocks, self._shared)
        self._prose_editors: list[ProseEditor] = []
        self._said = Words()
        self._names = {a: b for a, b in translation.shared_names(pairs) if a and b and a != b}
        self.dropped: Counter[str] = Counter()

        # Each own holding, with the one that it was made from.
        old, self._bases = pairs.old, dict[Holding, Holding]()
        for version in (it for it in pairs.own_versions() if not it.expired):
            parent = old.versions[version.parents[0]] if version.parents else None
            self._bases.setdefault(version.holding, parent.holding if parent else EMPTY)
        for row in old.snapshots.values():
            if row.deleted is None or row.hash not in pairs.snapshots:
                self._bases.setdefault(row.holding, old.versions[row.version].holding)
        self.holdings = {it: it for it in self._bases} | self._shared
        self._own = [it for it in self._bases if it not in self._shared]

        self._lessons = self._learn()
        for selection in (_RECORDS, _FIELDS):
            self._erase(selection, ErasedText((), self._marker))
        for text in self._learner.texts.found:
            self._erase(Selection(), text)

    def replacements(self) -> Replacements:
        changed = {old: new for old, new in self.holdings.items() if old != new}
        reads = self._learner.reads
        return Replacements(holdings=changed, prose=self._prose, name=self._name, reads=reads)

    def has_edited(self) -> bool:
        """Return whether the own work held something that was erased."""
        return any(self.holdings[it] != it for it in self._own)

    def doubts(self) -> list[str]:
        """Return the records and files in which the own work may still have something erased."""
        subject = Subject(ErasedText((), self._marker), self._marker, True, self._learner.words)
        subject.values = self._said
        unclear = {place for lesson in self._lessons.values() for place in lesson.unclear}
        found = (it for holding in self._own for it in self._doubts_in(holding, subject, unclear))
        return sorted({self._name(it) for it in found})

    def _learn(self) -> dict[bytes, Lesson]:
        """Return the lesson of each history, by the first of its versions."""
        learner = self._learner
        for old, new in self._names.items():
            learner.texts.learn(old, new)
        lessons = {it.steps[0].version: learner.learn(it) for it in self._histories()}
        for base in dict.fromkeys(self._bases.values()):
            if self._shared.get(base, base) != base:
                learner.learn_from_files(base)

        for before, after in set(translation.shared_prose(self._pairs)):
            if before and after and before != after:
                self._said.update(text for text, _ in cuts(learner.texts.applied(before), after))
        return lessons

    def _histories(self) -> list[History]:
        """Return the old histories, with the own work as far as it has been edited."""
        old, edited = self._pairs.old, {it: self.holdings[it] for it in self._own}
        catalog = Catalog(
            versions={
                hash: it._replace(holding=edited.get(it.holding, it.holding))
                for hash, it in old.versions.items()
            },
            snapshots={
                hash: it._replace(holding=edited.get(it.holding, it.holding))
                for hash, it in old.snapshots.items()
            },
        )
        return histories_of(catalog, self._staged.blocks, self._context.progress)

    def _erase(self, selection: Selection, text: ErasedText) -> None:
        """Take whole records, fields or one text out of the own work, as `forget` would."""
        lessons = self._lessons.values()
        if not self._own or not (text or any(_places(it, selection) for it in lessons)):
            return

        subject = Subject(text, self._marker, has_records=bool(selection))
        surveys = [_LearnedSurvey(it, self._chosen(it, selection)) for it in self._histories()]
        for survey in surveys:
            survey.run(subject)

        new: dict[Holding, Holding] = {}
        own = {self.holdings[it] for it in self._own}
        for survey in surveys:
            editor = HoldingEditor(self._context, self._staged, subject, survey)
            for holding in filter(own.__contains__, survey.history.states):
                erased = editor.erased(holding)
                new[holding] = erased.holding
                self.dropped.update(erased.dropped)
            self._learner.reads = editor.reads | self._learner.reads
        self.holdings |= {it: new[self.holdings[it]] for it in self._own}

        versions, blocks = self._pairs.old.versions, self._staged.blocks
        self._prose_editors.append(ProseEditor(subject, surveys, versions, self.holdings, blocks))

    def _chosen(self, history: History, selection: Selection) -> Chosen:
        lesson = Lesson()
        for version in self._lessons.keys() & {step.version for step in history.steps}:
            lesson.update(self._lessons[version])

        finder = RecordFinder(list(reversed(history.states.values())))
        chosen = _Learned(selection, finder, _places(lesson, selection), lesson=lesson)
        if selection is _RECORDS:
            chosen.repeated = lesson.record_values.keys() - lesson.records
        chosen.add_followers(history)
        return chosen

    def _name(self, text: str) -> str:
        return self._names.get(text) or self._learner.texts.applied(text)

    def _prose(self, text: str, version: bytes | None) -> str:
        text = self._name(text)
        for editor in self._prose_editors:
            text = editor.prose(text, version)
        return self._said.replaced(text, self._marker)

    def _doubts_in(self, holding: Holding, subject: Subject, unclear: set[Place]) -> Iterator[str]:
        blocks = self._staged.blocks
        state = self._staged.reader(self.holdings[holding])
        base = self._staged.reader(self.holdings.get(self._bases[holding], EMPTY))
        has_records = False
        for collection, key, _, stored in changes_between(base, state):
            if stored:
                record = Record(collection, key, load_value(blocks, stored))
                text = "\n".join(texts_in(users_part(record)))
                if place_of(record) in unclear or subject.is_mentioned_in(text):
                    has_records = True
                    yield f"{collection}:{group_of(collection, key)}"

        earlier = {it.name: it for it in base.originals.files} if base.originals else {}
        for file in state.originals.files if state.originals and not has_records else ():
            twin = earlier.get(file.name)
            if subject.is_mentioned_in_file(blocks, file) and not (
                twin and subject.is_mentioned_in_file(blocks, twin)
            ):
                yield f"the text of {file.name}" if file.name else "the text of the stored file"


def _places(lesson: Lesson, selection: Selection) -> set[Place]:
    if selection is _FIELDS:
        return {*lesson.field_values, *(place for place, paths in lesson.fields.items() if paths)}
    return {*lesson.records, *lesson.record_values} if selection is _RECORDS else set()
