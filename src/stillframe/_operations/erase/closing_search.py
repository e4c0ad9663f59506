"""Searching the repository after an erasure, as it is stored now.

This shares neither the rewrite's walk through history nor its way of matching a text, so it can
find what that has missed. It reads every block from storage, and no place that it reports
repeats what it found.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from stillframe._core.context import Context
from stillframe._core.results import short_version_id, snapshot_id
from stillframe._errors import InvalidInput
from stillframe._operations.capture.capture import file_name
from stillframe._operations.erase.chosen_records import Chosen
from stillframe._operations.erase.file_texts import texts_of_file
from stillframe._operations.erase.graph_originals import copied_out
from stillframe._operations.erase.note_rewrite import OWN_TOPICS
from stillframe._operations.erase.planning import Plan
from stillframe._operations.erase.record_edits import OWN_COLLECTIONS, users_part
from stillframe._operations.erase.working_copies import working_folder
from stillframe._records.field_lookup import value_at
from stillframe._records.file_records import FILES, is_single_file
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._records.rekey import rekeyed
from stillframe._records.roots import Originals
from stillframe._records.stored import load_value
from stillframe._records.walk import intact, roots_of, walk
from stillframe._sources import registry
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.plain.contents import read_content
from stillframe._storage.rows import Holding, SourceRow
from stillframe._tree.chunks import read_bytes
from stillframe._tree.node import node_of
from stillframe._values.text_matching import WantedText, folded

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|x([0-9a-fA-F]{2})|(.))")
_CONTROLS = dict(zip("bfnrt", "\b\f\n\r\t", strict=True))
_EMPTY_VALUES: tuple[Any, ...] = (None, "", [], {})
_MAX_PLACES = 100


class ClosingSearch:
    """`checked` counts what was read, and `remaining` lists where the subject still is."""

    def __init__(self, context: Context, plan: Plan) -> None:
        self._context, self._plan = context, plan
        self._store, self._blocks = context.store, context.store.blocks.fresh()
        self._texts = list(map(folded, plan.subject.text.texts))
        self._wanted = list(map(WantedText, plan.subject.text.texts))
        self._seen: set[object] = set()
        self._new_holdings = set(plan.holdings.values())
        self._found: dict[str, None] = {}
        self.checked: Counter[str] = Counter()

        # What a version holds is judged by what was chosen in its history.
        new_id = plan.rewrite.ids.__getitem__ if plan.has_found else bytes
        self._chosen_by_version = {
            new_id(step.version): it.survey.chosen
            for it in plan.editors
            for step in it.survey.history.steps
        }
        self._rules = {id(it.survey.chosen): it.survey.history.rules_of for it in plan.editors}

    @property
    def remaining(self) -> tuple[str, ...]:
        return tuple(self._found)[:_MAX_PLACES]

    def run(self) -> None:
        stored = {hash for page in self._store.block_pages() for hash in page}
        holdings = list(self._search_catalog())
        for count, (holding, version, source, place) in enumerate(holdings):
            self._context.progress("Searching again", count, len(holdings))
            self._search_holding(holding, self._chosen_by_version.get(version), source, place)

        held: set[bytes] = set()
        roots = roots_of(it[0] for it in holdings)
        self.checked["blocks"] = sum(1 for _ in intact(walk(self._blocks, roots, held)))
        for hash, block in intact(self._blocks.attempt(list(stored - held))):
            self.checked["blocks"] += 1
            if self._plan.rewrite.ids[hash] != hash or self._has_text(block.data):
                self._found["a block that no version holds"] = None

    def _search_catalog(self) -> Iterator[tuple[Holding, bytes, SourceRow | None, str]]:
        store, sources = self._store, {}
        for it in store.versions.all():
            place, sources[it.hash] = f"version {short_version_id(it.hash)}", it.source
            self._look(
                "versions", place, [it.message, it.thread, it.node], [it.author, it.timeline]
            )
            self._look_at_source(place, it.source, [it.unknown, _own_names(it.changes or ())])
            if not it.expired:
                yield it.holding, it.hash, it.source, place

        for row in store.snapshots.all():
            place = f"snapshot {snapshot_id(row.hash)}"
            self._look("snapshots", place, [row.name, row.description, *row.tags], [row.author])
            self._look_at_source(place, None, [row.unknown, _own_names(row.counts)])
            yield row.holding, row.version, sources.get(row.version), place

        for taking in store.snapshots.all_takings():
            place = f"a taking of {snapshot_id(taking.snapshot)}"
            self._look(None, place, taking.tags, [taking.author, taking.timeline])
            self._look_at_source(place, taking.source, [taking.unknown])

        for line in store.audit.checked():
            if isinstance(line, Exception):
                raise line
            if line.action != "forget":
                self._look("audit lines", "the audit log", [line.subject, line.detail], [])
            self._look(None, "the audit log", [], [line.actor, list((line.rows or {}).values())])

        for topic, name, value in store.notes.every():
            if topic not in OWN_TOPICS:
                self._look("notes", "a note", [], [topic.partition(": ")[2], name, value])
        self._look(None, "a timeline's name", [], store.versions.timelines())

    def _look(
        self, kind: str | None, place: str, prose: Sequence[str | None], others: Sequence[Any]
    ) -> None:
        """Search some content for the subject.

        An erased record's name counts only in prose, and not where it is a part of another key.
        """
        self.checked.update(filter(None, [kind]))
        names, spared = self._plan.subject.names, self._plan.prose_editor.spared
        is_named = names and any(it and it not in spared and names.is_in(it) for it in prose)
        if is_named or self._has_text([*prose, *others]):
            self._found[place] = None

    def _look_at_source(self, place: str, source: SourceRow | None, others: list[Any]) -> None:
        if source:
            others += [
                *source.locations,
                *source.key,
                *dict(source.options).values(),
                source.masking,
            ]
        self._look(None, place, [], others)

    def _search_holding(
        self, holding: Holding, chosen: Chosen | None, source: SourceRow | None, place: str
    ) -> None:
        if not self._is_new(holding):
            return
        state = StateReader(self._blocks, holding)
        extras = state.extras
        for collection, tree in state.state.items():
            for key, value in self._new_entries(tree.root, (id(chosen), collection)):
                record = Record(collection, key, value)
                self.checked["records"] += 1
                if self._is_erased(record, chosen, state) or self._has_text(users_part(record)):
                    self._found[f"a record of {place}"] = None

        for collection, root in (*extras.local_ids.items(), (RELATIONSHIPS, extras.incoming)):
            for key, value in self._new_entries(root, "extras"):
                # An entry that is kept beside a record must have gone with it.
                own_key = key.partition(" [")[2] if root is extras.incoming else key
                if not state.stored(collection, own_key) or self._has_text([key, value]):
                    self._found[f"an index of {place}"] = None

        if self._is_new(holding.extras):
            notes = [*extras.layout.values(), *extras.options.values(), extras.key, extras.unknown]
            self._look(None, f"the layout or warnings of {place}", extras.warnings, notes)
        originals = state.originals if self._is_new(holding.originals) else None
        if originals and (
            self._files_have_text(originals) or self._files_have_records(state, chosen, source)
        ):
            self._found[f"a stored file of {place}"] = None

    def _new_entries(self, root: bytes | None, scope: object) -> Iterator[tuple[str, Any]]:
        """Yield the entries of a tree that were not seen in this scope before."""
        if root is None or not self._is_new((scope, root)):
            return
        level, keys, values = node_of(self._blocks.get(root))
        seen = self._seen
        if level:
            for child in values:
                if (scope, child) not in seen:
                    yield from self._new_entries(child, scope)
            return
        for key, stored in zip(keys, values, strict=True):
            if (mark := hash((scope, key, stored))) not in seen:
                seen.add(mark)
                yield key, load_value(self._blocks, stored)

    def _is_new(self, thing: object) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new

    def _is_erased(self, record: Record, chosen: Chosen | None, state: StateReader) -> bool:
        if chosen is None or not chosen.places:
            return False
        if chosen.selection.fields:
            paths = chosen.paths(record) if chosen.has(record) else ()
            return any(value_at(record.value, it) not in _EMPTY_VALUES for it in paths)
        if record.collection == RELATIONSHIPS and any(
            chosen.takes_links_to(key_of(record.value[end])) for end in ("source", "target")
        ):
            return True
        return chosen.goes(record, self._rules[id(chosen)](state))

    def _files_have_text(self, originals: Originals) -> bool:
        for file in originals.files:
            is_new = self._is_new(("file", file.root))
            self.checked["files"] += is_new
            if self._has_text(file.name):
                return True
            if is_new and self._texts:
                pieces = read_bytes(self._blocks, file.root, file.size_bytes)
                if any(map(self._is_in_text, texts_of_file(pieces))):
                    return True
        return False

    def _files_have_records(
        self, state: StateReader, chosen: Chosen | None, source: SourceRow | None
    ) -> bool:
        """Read the edited files of a version as records, as a capture of its restore would."""
        originals, extras = state.originals, state.extras
        is_rewritten = state.holding in self._new_holdings
        if not (originals and originals.format and chosen and chosen.places and is_rewritten):
            return False

        file_format = registry.format_named(originals.format)
        reading = Reading(options=extras.options, key=extras.key, salvage=True)
        reading.earlier_layout = extras.layout
        with working_folder() as folder, suppress(InvalidInput):
            files = copied_out(state, originals.files, file_name(source) or "file", folder)
            if originals.format == FILES:
                records: Any = _records_of_plain_files(state, files.values())
            else:
                records = file_format.read(sorted(files.values(), key=lambda it: it.name), reading)
                records = rekeyed(records, extras.key, reading.warn) if extras.key else records
            return any(self._is_erased(record, chosen, state) for record in records)
        return True

    def _has_text(self, value: Any) -> bool:
        if not self._texts:
            return False
        if isinstance(value, str):
            return self._is_in_text(value)
        if isinstance(value, bytes):
            return self._is_in_text(value.decode(errors="replace"))
        if isinstance(value, dict):
            return any(map(self._has_text, (*value, *value.values())))
        if isinstance(value, list | tuple):
            return any(map(self._has_text, value))
        return not isinstance(value, bool) and any(it.is_in(value) for it in self._wanted)

    def _is_in_text(self, text: str) -> bool:
        return any(it in form for form in map(folded, _unescaped(text)) for it in self._texts)


def _unescaped(text: str) -> Iterator[str]:
    """Yield a text as it is, and as it reads without each kind of escape that it may have."""
    yield text
    plain = text
    for _ in range(2):
        if "\\" in plain:
            plain = _ESCAPE.sub(_escaped_character, plain)
            plain = plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield plain.replace("\r\n", "\n")
    if "&" in text:
        yield html.unescape(text)
    if "%" in text:
        yield unquote(text)
    if '""' in text or "''" in text or "\r" in text:
        yield text.replace('""', '"').replace("''", "'").replace("\r\n", "\n")


def _escaped_character(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _CONTROLS.get(escape[4], escape[4])


def _own_names(collections: Iterable[str]) -> list[str]:
    return [it for it in collections if it not in OWN_COLLECTIONS]


def _records_of_plain_files(state: StateReader, files: Iterable[InputFile]) -> Iterator[Record]:
    for file in files:
        with file.path.open("rb") as stream:
            yield from read_content(
                file.name, stream, state.extras.key, is_alone=is_single_file(state)
            )
