"""Building a copy of a version's or a snapshot's holding that lacks what is erased."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._errors import Conflict, InvalidInput
from stillframe._merge.entity_keys.common_keys import renamed
from stillframe._merge.entity_keys.content_keys import ContentKeys
from stillframe._merge.groups import Place, members_of, place_of
from stillframe._merge.implied_entities import with_implied_entities
from stillframe._merge.lineages import States
from stillframe._merge.rewriting import Rewritten, rewrite
from stillframe._merge.statement_sets import NotStatements
from stillframe._operations.erase.erased_text import ErasedText
from stillframe._operations.erase.graph_originals import GraphOriginals
from stillframe._operations.erase.plain_originals import PlainOriginals
from stillframe._operations.erase.record_edits import edited
from stillframe._operations.erase.referring_rows import ReferringRows
from stillframe._operations.erase.statement_edits import statement_changes
from stillframe._operations.erase.subject import Subject
from stillframe._operations.erase.survey import Survey
from stillframe._operations.erase.table_cells import only_remove_nulls, require_whole_keys
from stillframe._operations.erase.words import Words
from stillframe._records.file_records import FILES, RECORDS
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, ENTITIES, Record, RecordChange
from stillframe._records.rekey import key_values
from stillframe._records.roots import put_extras, put_originals
from stillframe._records.stored import stored_form
from stillframe._storage.rows import Holding
from stillframe._tree.edit import apply_edits
from stillframe._values.encoding import encode

_NO_TEXT = ErasedText((), "")


class Erased(NamedTuple):
    """A new holding, the steps that led to its records, and the files that could not be kept."""

    holding: Holding
    rewritings: Sequence[Rewritten]
    dropped: Sequence[str]


@dataclass
class HoldingEditor:
    """Edits the holdings of one history, and notes what it has changed.

    For each record that changes, `goes` says whether some version loses it whole, and `repeats` how
    many records with its key change in one version. `reads` has the new fingerprint of each atom
    that changes.
    """

    context: Context
    staged: Staged
    subject: Subject
    survey: Survey
    goes: dict[Place, bool] = field(default_factory=dict)
    repeats: Counter[Place] = field(default_factory=Counter)
    reads: dict[bytes, bytes | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.referring_rows = ReferringRows(self.survey.history)

    def erased(self, holding: Holding) -> Erased:
        blocks, history = self.staged.blocks, self.survey.history
        present = history.states[holding]
        originals = present.originals
        plain = PlainOriginals(blocks, self.subject, present, originals) if originals else None

        state = self._without_text_in_local_ids(present)
        changes = self._changes(state)
        if plain and originals and originals.format == FILES:
            changes = plain.with_binary_files(changes)
        rewritings = self._rewritings(state, changes)
        wanted = rewritings[-1].state if rewritings else state
        changes = rewritings[0].changes if rewritings else []

        result, dropped = wanted.holding, plain.dropped if plain else []
        if plain and originals and originals.format in (None, FILES):
            files = plain.for_records(wanted, changes) if originals.format else plain.bytes_alone()
            same = files == originals
            new = holding.originals if same else put_originals(blocks, files, holding.originals)
            result = result._replace(originals=new)
        elif originals:
            source = history.sources.get(holding)
            graph = GraphOriginals(
                self.context, self.staged, self.subject, present, originals, source
            )
            result = graph.without_subject(wanted, changes)
            dropped = graph.dropped

        result = self._with_clean_extras(result, has_changed=bool(changes))
        self._keep_account(present, StateReader(blocks, result), changes)
        return Erased(holding if result == present.holding else result, rewritings, dropped)

    def _changes(self, state: StateReader) -> list[RecordChange]:
        chosen, text = self.survey.chosen, self.subject.text
        rules = self.survey.history.rules_of(state)
        places = (it for it in self.survey.places if state.root(it[0]))
        records = [it.record for place in places for it in members_of(state, *place)]
        if rules.statements and records:
            without_fields = partial(edited, chosen=chosen, text=_NO_TEXT, rules=rules)
            with suppress(NotStatements):
                return statement_changes(
                    state, records, chosen, text, rules.statements(), without_fields
                )

        outcomes = (RecordChange(it, edited(it, chosen, text, rules)) for it in records)
        changes = [it for it in outcomes if it.new is not it.old]
        if rules.table_collection and only_remove_nulls(changes, text):
            return []
        if chosen.selection.fields and not text:
            _require_same_keys(changes, state.extras.key)
            if rules.table_collection:
                require_whole_keys(changes, state, rules.table_collection)
        changes = self.referring_rows.changes(state, rules, changes)
        if changes and rules.implies_entities(state.extras):
            return with_implied_entities(state, changes)
        return changes

    def _rewritings(self, state: StateReader, changes: list[RecordChange]) -> list[Rewritten]:
        if not changes:
            return []
        blocks, rules = self.staged.blocks, self.survey.history.rules_of(state)
        result = rewrite(blocks, state, changes)
        paths = [new.key for _, new in changes if new and new.collection == FILES]
        if len(set(paths)) < len(paths):
            raise Conflict(
                "Two files would get the same name. Nothing was erased.",
                hint="Erase the whole name of one of them first.",
            )
        if rules.content_mark is None:
            return [result]
        # Such a key ends with a hash of what the entity held.
        keys = ContentKeys(rules.content_mark).proper_keys(result, States(state, state, state))
        return [result, renamed(blocks, result.state, keys)]

    def _without_text_in_local_ids(self, state: StateReader) -> StateReader:
        blocks, extras = self.staged.blocks, state.extras
        roots = dict(extras.local_ids)
        for collection, keys in self.survey.local_ids.items():
            ids = state.local_ids(collection, keys).items()
            edits = {key: encode([self.subject.text.in_value(id)]) for key, id in ids}
            for key, data in edits.items():
                edits[key] = stored_form(blocks, data)
            if edits and (root := apply_edits(blocks, roots[collection], edits)[0]):
                roots[collection] = root
        if roots == extras.local_ids:
            return state
        new = put_extras(blocks, replace(extras, local_ids=roots), state.holding.extras)
        return StateReader(blocks, state.holding._replace(extras=new))

    def _with_clean_extras(self, holding: Holding, *, has_changed: bool) -> Holding:
        """Clean the extras too, since a warning may quote a record, and a layout the file."""
        subject, text = self.subject, self.subject.text
        extras = self.staged.reader(holding).extras
        short_keys = Words(self.survey.short_keys if has_changed and extras.warnings else ())

        def clean(warning: str) -> str:
            start, such_as, example = subject.without_words(text.in_text(warning)).partition(
                "such as"
            )
            return start + such_as + short_keys.replaced(example, subject.marker)

        new: Any = replace(extras, warnings=list(map(clean, extras.warnings)))
        if text:
            new = replace(
                new,
                layout=text.in_fields(extras.layout, list(extras.layout)),
                options=text.in_fields(extras.options, list(extras.options)),
                key=text.in_value(extras.key),
                keyed_by=text.in_value(extras.keyed_by),
                unknown=text.in_value(extras.unknown),
            )
        if new == extras:
            return holding
        return holding._replace(extras=put_extras(self.staged.blocks, new, holding.extras))

    def _keep_account(
        self, present: StateReader, result: StateReader, changes: Sequence[RecordChange]
    ) -> None:
        chosen, rules = self.survey.chosen, self.survey.history.rules_of(present)
        # In RDF, a record whose key changes is one that goes and another that comes.
        has_moves = rules.statements is not None and any(old is None for old, _ in changes)
        for place, count in Counter(place_of(old) for old, _ in changes if old).items():
            self.repeats[place] = max(count, self.repeats[place])
        for old, new in changes:
            if old is None:
                continue
            goes = new is None and (not has_moves or chosen.goes(old, rules))
            self.goes[place_of(old)] = goes or self.goes.get(place_of(old), False)
            if old.collection == ATOMS and (read := present.fingerprint(old.key)):
                self.reads[read] = result.fingerprint(new.key) if new else None


def _require_same_keys(changes: Sequence[RecordChange], key: Sequence[str]) -> None:
    def values(record: Record) -> list[Any]:
        return key_values(record.key, record.value, key)

    for old, new in changes if key else ():
        if old and new and old.collection in (ENTITIES, RECORDS) and values(old) != values(new):
            raise InvalidInput(
                f"The records go by {', '.join(key)}, so their keys would still say what that field"
                " held. Nothing was erased.",
                hint="Erase the whole record, or give the text.",
            )
