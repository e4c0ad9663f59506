"""Making the text of a merged file, which must hold exactly the merged records.

The first of these drafts that can be spliced into exactly the wanted records is taken:

1. Ours, with every line of theirs that does not clash.
2. Ours as it is.
3. Theirs, with a warning.

The comments and prefixes that theirs changed, and that the draft lacks, are then added.
"""

from contextlib import suppress

from stillframe._diff.walk import ABSENT
from stillframe._errors import DataLoss
from stillframe._merge.three_way import Merged
from stillframe._operations.loose_files import comments, contexts
from stillframe._operations.loose_files.texts import TextReader, ThreeSides
from stillframe._operations.splicing import has_local_ids
from stillframe._records.file_records import FILES, RECORDS, TEXT
from stillframe._records.reader import StateReader
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.line_edits import are_separated_differently, their_edits
from stillframe._sources.files.syntax.source_text import edited
from stillframe._sources.files.tables.column_changes import headers_of

_MAX_SHOWN_CHARACTERS = 80


def merged_text(
    reader: TextReader, texts: ThreeSides[bytes], wanted: StateReader, merged: Merged
) -> tuple[bytes, list[str]]:
    """Return a text that has read back as the wanted records, and warnings about it."""
    for unchanged, other in ((texts.theirs, texts.ours), (texts.ours, texts.theirs)):
        if unchanged == texts.base and reader.holds(other, wanted):
            return other, []

    if reader.format.name == FILES:
        return _plain_text(reader, texts, wanted)
    if reader.format.is_binary:
        spliced, warnings = _by_splice(reader, texts, wanted)
        return spliced, warnings or [
            "Only the records of theirs are merged. All else stays as in ours."
        ]

    sides = ThreeSides(*(_with_line_ends_of(texts.ours, it) for it in texts))
    warnings = []
    text = _by_line(reader, sides, wanted, merged)
    if text is None:
        text, warnings = _by_splice(reader, sides, wanted)

    base, theirs = (reader.state(it).extras.layout for it in (texts.base, texts.theirs))
    if reader.format.has_columns and base != theirs:
        with suppress(CannotSplice):
            text = reader.spliced(text, wanted, [sides.theirs], sides.base)
    warnings += reader.format.warnings_of_merge(base, theirs, reader.state(text).extras.layout)

    if comments.may_differ(sides.base, sides.theirs):
        text = _with_their_comments(reader, sides, text, wanted)
        warnings += _lost_comments(sides, text) + _doubled_comments(sides)
    if reader.format.name == "jsonld":
        text, lost_terms = _with_their_terms(reader, sides, text, wanted)
        return text, warnings + lost_terms
    return text, warnings + _lost_layout(reader, texts, text)


def _with_their_terms(
    reader: TextReader, sides: ThreeSides[bytes], text: bytes, wanted: StateReader
) -> tuple[bytes, list[str]]:
    """Bring over all their changes to terms, or else all but removals: ours may use those."""
    terms = contexts.lacking_terms(text, sides)
    kept = {name: value for name, value in terms.items() if value is not ABSENT}
    for some in filter(None, (terms, kept)):
        if reader.holds(fuller := contexts.with_terms(text, some, sides), wanted):
            text = fuller
            break

    lost = ", ".join(it for it in contexts.lacking_terms(text, sides) if it in kept)
    return text, [f"These terms of @context stay as in ours: {lost}."] if lost else []


def _plain_text(
    reader: TextReader, texts: ThreeSides[bytes], wanted: StateReader
) -> tuple[bytes, list[str]]:
    """Return the text of a file in the format `files`, and warnings about it."""
    from stillframe._sources.files.plain.document_texts import WantedDocument
    from stillframe._sources.files.plain.documents import SYNTAXES

    (file,) = wanted.records(FILES)
    if file.value["type"] == TEXT:
        return file.value["text"].encode(), []
    if file.value["type"] not in SYNTAXES:
        return next(it for it in texts if reader.holds(it, wanted)), []

    document = WantedDocument([file, *wanted.records(RECORDS)], wanted.extras.key)
    try:
        text = document.edited(texts.ours, [(texts.base, texts.theirs)], texts.theirs)
    except CannotSplice as obstacle:
        raise cannot_write(obstacle) from None
    return text, _lost_comments(texts, text)


def _with_their_comments(
    reader: TextReader, sides: ThreeSides[bytes], text: bytes, wanted: StateReader
) -> bytes:
    """Add their changes to comments, as far as the text still reads back right."""
    for removes_prefixes in (True, False):
        fuller = comments.with_their_asides(text, sides, removes_prefixes=removes_prefixes)
        if reader.holds(fuller, wanted):
            text = fuller
            break
    if reader.holds(fuller := comments.with_their_trailing_comments(text, sides), wanted):
        text = fuller
    return text


def cannot_write(obstacle: CannotSplice) -> DataLoss:
    return DataLoss(
        f"The records merge, but the result cannot be written in place: {obstacle}."
        " Nothing was changed."
    )


def _by_line(
    reader: TextReader, sides: ThreeSides[bytes], wanted: StateReader, merged: Merged
) -> bytes | None:
    """Return the first draft, spliced. Return None if it has faults that records do not show."""
    if are_separated_differently(*(reader.state(it).extras.layout for it in sides[1:])):
        return None
    edits = list(filter(None, their_edits(*sides)))
    if not (edits := _without_shared_insertions(sides, edits)):
        return None
    try:
        text = reader.spliced(edited(sides.ours, edits), wanted, [sides.theirs, sides.base])
    except CannotSplice:
        return None

    if not has_local_ids(reader.state(text), merged.changes):
        return None
    if reader.format.has_columns and _misfits_columns(reader, sides, text):
        return None
    return None if reader.is_rdf and _repeats_triples(reader, sides, text) else text


def _misfits_columns(reader: TextReader, sides: ThreeSides[bytes], text: bytes) -> bool:
    """Return whether our rows came under a header of theirs that they do not suit."""
    layouts = (reader.state(it).extras.layout for it in (*sides, text))
    base, ours, theirs, result = ([*map(len, headers_of(it).values())] for it in layouts)
    return base == ours and not (base == theirs == result)


def _without_shared_insertions(sides: ThreeSides[bytes], edits: list[TextEdit]) -> list[TextEdit]:
    """Leave out the lines that ours has added elsewhere, so that they stay where ours put them."""
    if not any(edit.start == edit.end for edit in edits):
        return edits
    before, now = set(sides.base.splitlines()), set(sides.ours.splitlines())

    def is_shared(edit: TextEdit) -> bool:
        lines = set(edit.text.splitlines())
        return edit.start == edit.end and lines <= now and not lines <= before

    return [edit for edit in edits if not is_shared(edit)]


def _repeats_triples(reader: TextReader, sides: ThreeSides[bytes], text: bytes) -> bool:
    """Return whether a text says something twice, as when both sides added it in two places."""
    from stillframe._sources.files.rdf.declarations import count_repeats

    def repeats(it: bytes) -> int:
        return count_repeats(reader.format.name, reader.file(it), reader.reading(it)) if it else 0

    return (count := repeats(text)) > 0 and all(count > repeats(it) for it in sides[1:])


def _by_splice(
    reader: TextReader, sides: ThreeSides[bytes], wanted: StateReader
) -> tuple[bytes, list[str]]:
    """Splice the wanted records into ours or, with a warning, into theirs."""
    try:
        return reader.spliced(sides.ours, wanted, [sides.theirs, sides.base]), []
    except CannotSplice as obstacle:
        with suppress(CannotSplice):
            text = reader.spliced(sides.theirs, wanted, [sides.ours, sides.base])
            return text, [f"The result has the layout and comments of theirs, since {obstacle}."]
        raise cannot_write(obstacle) from None


def _with_line_ends_of(model: bytes, text: bytes) -> bytes:
    """Return a text with the line ends of another, if each has only one kind."""
    kinds = [(b"\r\n" in it, it.count(b"\n") > it.count(b"\r\n")) for it in (model, text)]
    if kinds == [(True, False), (False, True)]:
        return text.replace(b"\n", b"\r\n")
    return text.replace(b"\r\n", b"\n") if kinds == [(False, True), (True, False)] else text


def _lost_comments(sides: ThreeSides[bytes], text: bytes) -> list[str]:
    if not (lost := comments.lost_comments(text, sides)):
        return []
    return [f"No place was found for a comment of theirs: {_first_of(lost)}."]


def _doubled_comments(sides: ThreeSides[bytes]) -> list[str]:
    if not (rewritten := comments.rewritten_by_both(sides)):
        return []
    return [f"Both sides rewrote a comment, and both wordings stay: {_first_of(rewritten)}."]


def _first_of(found: list[bytes]) -> str:
    first = found[0].decode(errors="replace")[:_MAX_SHOWN_CHARACTERS]
    return f"{first!r} and {len(found) - 1:,} more" if found[1:] else repr(first)


def _lost_layout(reader: TextReader, texts: ThreeSides[bytes], text: bytes) -> list[str]:
    """Return a warning if theirs changed something that is in no record, and it did not arrive."""
    base, ours, theirs, result = (reader.state(it).extras.layout for it in (*texts, text))
    changed = (name for name in sorted(theirs) if theirs[name] != base.get(name))
    if kept := [it for it in changed if base and theirs[it] != result.get(it) == ours.get(it)]:
        return [f"Theirs changed the file's {', '.join(kept)}, and that stays as in ours."]
    return []
