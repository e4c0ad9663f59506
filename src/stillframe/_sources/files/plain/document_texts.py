"""Making the text of a document that is to hold some records. Lines only spell it.

The first of these drafts that can be edited into exactly those records is taken:

1. The present text, with every line of the incoming changes that does not clash.
2. The present text as it is.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from stillframe._diff.fields import paired_items
from stillframe._records.file_records import content_of_file
from stillframe._records.record import Record
from stillframe._sources.files.plain import documents
from stillframe._sources.files.plain.contents import text_records
from stillframe._sources.files.plain.keyed_lists import joined
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.json_editing import JsonStyle, value_edits
from stillframe._sources.files.syntax.json_spans import JsonSpan
from stillframe._sources.files.syntax.line_edits import their_edits
from stillframe._sources.files.syntax.source_text import edited, newline_of
from stillframe._sources.files.text_output import to_json
from stillframe._values.encoding import encode

_MARK = documents.BYTE_ORDER_MARK.encode()


class WantedDocument:
    """A file's own record, followed by those of its lists."""

    def __init__(self, records: Sequence[Record], key: Sequence[str]) -> None:
        self._file, *self._records = records
        self._key = key
        self._syntax = self._file.value["type"]
        self._contents = _contents(records)
        # Whether some incoming lines were passed over, since the present text has changed there.
        self.has_clashed = False

    def edited(
        self, present: bytes | None, steps: Sequence[tuple[bytes, bytes]], earlier: bytes | None
    ) -> bytes:
        """Return the text, or raise `CannotSplice`. Each step is a base and what it became."""
        first = earlier if present is None else present
        if first is None:
            raise CannotSplice("its text was not kept")
        then = self._parsed(earlier)

        for draft in dict.fromkeys((self._merged_by_line(first, steps), first)):
            if self.is_held_by(draft):
                return draft
            if (now := self._parsed(draft)) is not None:
                value = joined(self._file.value, self._records, self._key, now, then)
                with suppress(CannotSplice, ValueError, LookupError):
                    text = _spliced(self._syntax, draft, value, None if then is None else earlier)
                    if self.is_held_by(text):
                        return text
            self.has_clashed = True

        if earlier is not None and self._parsed(first) is None and self.is_held_by(earlier):
            return earlier
        raise CannotSplice("the edited text did not give the wanted fields")

    def anew(self, present: bytes | None) -> bytes:
        """Return the text in the usual layout of its syntax, or raise `CannotSplice`."""
        value = joined(self._file.value, self._records, self._key, self._parsed(present), None)
        with suppress(ValueError, TypeError):
            if self.is_held_by(text := _dumped(self._syntax, value).encode()):
                return text
        raise CannotSplice(f"its fields cannot be written as {self._syntax}")

    def _merged_by_line(self, text: bytes, steps: Sequence[tuple[bytes, bytes]]) -> bytes:
        for base, theirs in steps:
            edits = list(their_edits(base, text, theirs))
            self.has_clashed |= None in edits
            text = edited(text, filter(None, edits))
        return text

    def _parsed(self, text: bytes | None) -> Any:
        with suppress(ValueError):
            return None if text is None else documents.parse(self._syntax, text.decode())

    def is_held_by(self, text: bytes) -> bool:
        with suppress(UnicodeDecodeError):
            found = text_records(f".{self._syntax}", text.decode(), self._key, is_alone=True)
            return _contents(found) == self._contents
        return False


def _contents(records: Sequence[Record]) -> tuple[bytes, list[bytes]]:
    """Return what some records say, whatever their file is called."""
    file, *others = (it.value for it in records)
    items = sorted(encode([it.get("list"), it["properties"]]) for it in others)
    return encode(content_of_file(file)), items


def _spliced(syntax: str, text: bytes, value: Any, earlier: bytes | None) -> bytes:
    mark = _MARK if text.startswith(_MARK) else b""
    text, earlier = text.removeprefix(_MARK), earlier and earlier.removeprefix(_MARK)
    if syntax == documents.JSON:
        return mark + _edited_json(text, value, earlier)
    if syntax == documents.JSON_LINES:
        lines = b"".join(_edited_lines(text, value, earlier or b""))
        return mark + (lines if text.endswith(b"\n") or not text else lines.rstrip(b"\r\n"))

    if syntax == documents.YAML:
        from stillframe._sources.files.plain.yaml_editing import edited_yaml as edit
    else:
        from stillframe._sources.files.plain.toml_editing import edited_toml as edit
    return mark + edit(text.decode(), value, earlier.decode() if earlier else None).encode()


def _edited_json(text: bytes, value: Any, earlier: bytes | None) -> bytes:
    now, then = JsonSpan.at(text, 0), JsonSpan.at(earlier, 0) if earlier else None
    return edited(text, value_edits(now, value, then, JsonStyle()))


def _edited_lines(text: bytes, items: list[Any], earlier: bytes) -> Iterator[bytes]:
    newline = newline_of(text or earlier)
    old_lines = [it.rstrip(b"\r") for it in earlier.split(b"\n") if it.strip()]
    pairs = paired_items(list(map(json.loads, old_lines)), items)
    sources = {new: old_lines[old] for old, new in pairs if old is not None}

    lines = text.removesuffix(b"\n").split(b"\n") if text else []
    lines[-1:] = [it.removesuffix(b"\r") + newline[:-1] for it in lines[-1:]]
    places = [number for number, line in enumerate(lines) if line.strip()]
    done = 0
    for old, new in paired_items([json.loads(lines[it]) for it in places], items):
        source = sources.get(new)
        if old is not None:
            yield from (blank + b"\n" for blank in lines[done : places[old]])
            done = places[old] + 1
        if old is not None and new is not None:
            yield _edited_json(lines[places[old]], items[new], source) + b"\n"
        elif new is not None:
            yield _edited_json(source or to_json(items[new]).encode(), items[new], None) + newline
    yield from (blank + b"\n" for blank in lines[done:])


def _dumped(syntax: str, value: Any) -> str:
    if syntax == documents.JSON:
        return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
    if syntax == documents.JSON_LINES:
        return "".join(json.dumps(it, ensure_ascii=False) + "\n" for it in value)
    if syntax == documents.YAML:
        from stillframe._sources.files.plain.yaml_editing import dumped_yaml

        return dumped_yaml(value)
    import tomlkit

    return tomlkit.dumps(value)
