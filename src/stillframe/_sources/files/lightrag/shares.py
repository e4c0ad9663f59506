"""Merging an entity or a relation, which is the sum of the shares of the chunks that mention it."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from stillframe._diff.walk import ABSENT
from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.decisions import KEEP
from stillframe._merge.values import ValueMerger, kind_of_conflict
from stillframe._records.keys import id_of
from stillframe._records.record import Fields
from stillframe._sources.files.lightrag.mentions import Mention, comparable_text, subject_of
from stillframe._sources.files.lightrag.stores import CHUNKS, SEPARATOR
from stillframe._sources.files.lightrag.workspace import PendingWorkspace, field_of, parts_of

SOURCES, DESCRIPTION = "source_id", "description"

_KEYWORDS, _WEIGHT, _FILES = "keywords", "weight", "file_path"
_UNKNOWN_TYPE = "UNKNOWN"
_NO_REPLY = (
    "Records that may lose a description or keyword which a later document repeated, since the"
    " cache lacks the model's reply to that one"
)
_STILL_SAID = "Descriptions that are kept, and may still say what a removed document said"
# Sums of weights are rounded, so that taking one out again leaves no error behind.
_WEIGHT_DIGITS = 10
_split_keywords = re.compile(f",|，|{SEPARATOR}").split


def merged_parts(
    base: list[str],
    ours: list[str],
    theirs: list[str],
    stays: Callable[[str], bool] = lambda part: False,
) -> list[str]:
    """Merge as sets. A part that one side removed is kept if `stays` says so."""
    gone = {it for it in set(base) - (set(ours) & set(theirs)) if not stays(it)}
    # Parts that replace others, as those of a summary do in a revert, are the older ones.
    replaces = set(base) - set(theirs) and set(theirs) - set(base)
    first, second = (theirs, ours) if replaces else (ours, theirs)
    return [it for it in dict.fromkeys((*first, *second)) if it not in gone]


def names_of(key: str, value: Fields) -> list[str]:
    """Return an entity's name, or those of a relation's ends in LightRAG's order."""
    ends = (value["source"], value["target"]) if "source" in value else (id_of(key),)
    return sorted(map(str, ends))


def share_of(workspace: PendingWorkspace, key: str, value: Fields, chunks: list[str]) -> Fields:
    """Return what some chunks gave to a record, as the record that they alone would have made."""
    subject, parts = subject_of(*names_of(key, value)), parts_of(value, DESCRIPTION)
    texts: list[str] = []
    own: list[Mention] = []
    for chunk in chunks:
        said = workspace.mentions([chunk])
        is_said = _is_among(it.description for it in said)
        about = [it for it in said if it.subject == subject][:1]
        # Without the chunk's reply, any part may be its own.
        found = list(filter(is_said, parts)) if said else parts
        texts += found or [it.description for it in about]
        own += about

    share = {
        SOURCES: SEPARATOR.join(chunks),
        DESCRIPTION: SEPARATOR.join(texts),
        _FILES: SEPARATOR.join(_files_of(workspace, chunks)),
        _KEYWORDS: ",".join(filter(_is_among(_keywords_in(own)), _keywords_of(value))),
        _WEIGHT: sum(it.weight for it in own) if own else len(chunks),
    }
    is_typed_here = _is_among(it.detail for it in own)(value.get("type", ""))
    return {"properties": share} | (
        {"type": value["type"]} if is_typed_here and "type" in value else {}
    )


class SharedRecord:
    """A record's values in the base, ours and theirs, of which any may be `ABSENT`."""

    def __init__(
        self, workspace: PendingWorkspace, collection: str, key: str, *values: Any
    ) -> None:
        self._workspace = workspace
        self._collection = workspace.prefix + collection
        self._key = key
        self._values = values
        self._model: Fields = values[2] if values[1] is ABSENT else values[1]
        self._subject = subject_of(*names_of(key, self._model))

        self._sources = base, ours, theirs = [parts_of(it, SOURCES) for it in values]
        self.sources = merged_parts(base, ours, theirs, workspace.is_taken_over)
        self._dropped = set(base) - set(self.sources)
        # The chunks that may have repeated what a dropped one said.
        in_base = set(base)
        self._newer = [
            it for it in self.sources if it not in in_base or workspace.is_taken_over(it)
        ]

    def properties(self) -> Fields:
        """Return the merged values of the properties that chunks add to."""
        if self._dropped and not all(self._workspace.mentions([it]) for it in self._newer):
            self._workspace.context.notes.add(_NO_REPLY, self._key)

        fields = {SOURCES: SEPARATOR.join(self.sources)}
        merges: dict[str, Callable[[], Any]] = {
            DESCRIPTION: self._description,
            _FILES: self._files,
            _KEYWORDS: self._keywords,
            _WEIGHT: self._weight,
        }
        present = self._model["properties"]
        return fields | {name: merge() for name, merge in merges.items() if name in present}

    def entity_type(self) -> str | None:
        """Return the type. LightRAG gives an entity the one that its newest chunk names."""
        base, ours, theirs = (None if it is ABSENT else it.get("type") for it in self._values)
        kept: str | None = (theirs if ours in (base, None) else ours) or ours
        if not self._dropped or base not in (ours, theirs) or ours == theirs:
            return kept

        types = [it.detail for it in self._about(self._newer)]
        if base and _is_among(types)(base):
            return str(base)
        if types:
            return types[-1].replace(" ", "").lower()
        is_only_an_end = ABSENT in self._values[1:] and self._workspace.mentions(self._newer)
        return _UNKNOWN_TYPE if is_only_an_end else kept

    def _about(self, chunks: Iterable[str]) -> list[Mention]:
        return [it for it in self._workspace.mentions(chunks) if it.subject == self._subject]

    def _descriptions_from(self, chunks: Collection[str]) -> list[str]:
        """Return each chunk's description. An entity with none gets that of a relation."""
        own = [it.description for chunk in chunks for it in self._about([chunk])[:1]]
        around = (it for it in self._workspace.mentions(chunks) if it.subject > self._subject)
        return own or [it.description for it in around][:1]

    def _description(self) -> Any:
        base, ours, theirs = sides = [parts_of(it, DESCRIPTION) for it in self._values]
        said = self._about(self._newer) if self._dropped else []
        merged = merged_parts(base, ours, theirs, _is_among(it.description for it in said))

        # A side that put new text in the place of the base's has summarised it, or edited it.
        is_rewritten = set(base).difference(ours, theirs) and set(ours) != set(theirs)
        doubtful = [
            is_rewritten and set(parts) - set(base) and not self._has_dropped_all(side)
            for side, parts in enumerate(sides[1:], 1)
        ]
        if not any(doubtful):
            if merged := merged or self._descriptions_from(self._newer):
                return SEPARATOR.join(merged)
            if not self._dropped:
                return ""

        # The way forward is the text that LightRAG would have had, without a summary.
        clean = 1 if doubtful[1] and not doubtful[0] else 2
        had = set(self._sources[clean])
        later = self._descriptions_from([it for it in self.sources if it not in had])
        appended = [it for it in sides[3 - clean][1:] if it not in base]
        rebuilt = {comparable_text(it): it for it in (*sides[clean], *later, *appended)}
        fallback = f"Entity {' and '.join(names_of(self._key, self._model))}"
        return self._settled(SEPARATOR.join(rebuilt.values()) or fallback)

    def _has_dropped_all(self, side: int) -> bool:
        """Return whether a side has none of the dropped chunks.

        LightRAG cuts the oldest sources off a long list, so the chunks themselves must be gone too.
        """
        state = self._workspace.states[side]
        held = (self._workspace.held(state, CHUNKS, it) for it in self._dropped)
        return (
            bool(self._dropped) and self._dropped.isdisjoint(self._sources[side]) and not any(held)
        )

    def _settled(self, rebuilt: str) -> Any:
        context, path = self._workspace.context, ("properties", DESCRIPTION)
        base, ours = (field_of(it, DESCRIPTION, ABSENT) for it in self._values[:2])
        kind = kind_of_conflict(base, ours, rebuilt)
        conflict = MergeConflict(
            self._collection, self._key, ".".join(path), kind, base, ours, rebuilt
        )
        union = ValueMerger(context.rules, lambda *_: None).union
        ruling = context.referee.decide(
            conflict, path, union=union, accepts=lambda it: type(it) is str
        )
        if self._dropped and ruling.choice in (KEEP, "union"):
            context.notes.add(_STILL_SAID, self._key)
        return rebuilt if ruling.value is ABSENT else ruling.value

    def _files(self) -> Any:
        base, ours, theirs = (parts_of(it, _FILES) for it in self._values)
        newer = _files_of(self._workspace, self._newer)
        merged = merged_parts(base, ours, theirs, newer.__contains__)
        return SEPARATOR.join(merged or newer) or field_of(self._model, _FILES)

    def _keywords(self) -> Any:
        base, ours, theirs = map(_keywords_of, self._values)
        said = _keywords_in(self._about(self._newer)) if self._dropped else []
        merged = merged_parts(base, ours, theirs, _is_among(said))
        for value, parts in zip(self._values[1:], (ours, theirs), strict=True):
            if value is not ABSENT and set(merged) == set(parts):
                return field_of(value, _KEYWORDS, "")

        # Early releases keep each chunk's keywords together, between separators.
        present = field_of(self._model, _KEYWORDS)
        if not merged and len(_keywords_of(self._model)) == 1:
            # The chunks that stay added none, so they gave this one.
            return present
        if SEPARATOR in str(present):
            groups = [parts_of(it, _KEYWORDS) for it in self._values]
            return SEPARATOR.join(merged_parts(groups[0], groups[1], groups[2]))
        return ",".join(sorted(merged))

    def _weight(self) -> Any:
        base, ours, theirs = weights = [field_of(it, _WEIGHT, 0.0) for it in self._values]
        if any(type(it) not in (int, float) for it in weights):
            return field_of(self._model, _WEIGHT)
        for weight, sources in zip((ours, theirs), self._sources[1:], strict=True):
            if set(sources) == set(self.sources):
                return weight

        total = round(ours + theirs - base, _WEIGHT_DIGITS)
        return total if total > 0 else float(len(self.sources))


def _is_among(texts: Iterable[str]) -> Callable[[str], bool]:
    known = set(map(comparable_text, texts))
    return lambda text: comparable_text(text) in known


def _files_of(workspace: PendingWorkspace, chunks: Iterable[str]) -> list[str]:
    paths = (it for chunk in chunks for it in parts_of(workspace.anywhere(CHUNKS, chunk), _FILES))
    return list(dict.fromkeys(paths))


def _keywords_of(value: Any) -> list[str]:
    return list(filter(None, map(str.strip, _split_keywords(str(field_of(value, _KEYWORDS, ""))))))


def _keywords_in(mentions: Iterable[Mention]) -> list[str]:
    return [word for it in mentions for word in _split_keywords(it.detail)]
