"""What the scanners of GML, DOT and Pajek share. They work on a file's content as UTF-8."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from stillframe._errors import SourceError
from stillframe._records.record import Fields, Record
from stillframe._sources.files.attributes import AttributeReader, Convention
from stillframe._sources.files.in_place.pieces import Piece, TextEntry, with_roles
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import SpliceRequest
from stillframe._sources.files.syntax.source_text import Buffer, SourceText
from stillframe._sources.files.text_input import encoding_of, open_text, wrong_encoding

_is_integer = re.compile(r"[-+]?\d{1,100}", re.ASCII).fullmatch
_is_real = re.compile(r"[-+]?(?:(?>\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|INF|NAN)", re.ASCII).fullmatch


class TextScanner:
    """Finds the entries of one file. A subclass implements `entries`."""

    convention = Convention()

    def __init__(self, file: InputFile, reading: Reading, data: Buffer, start: int = 0) -> None:
        self.file = file
        self.reading = reading
        self.data = data
        self.start = start
        self._attributes = AttributeReader(self.convention, reading.layout)

    def entries(self) -> Iterator[TextEntry]:
        raise NotImplementedError

    @classmethod
    def encoding(cls, file: InputFile, options: Mapping[str, str]) -> str:
        return encoding_of(file, options)

    @classmethod
    def read(cls, files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
        for file in files:
            data, _ = cls._decoded(file, reading)
            yield from (it.record for it in cls(file, reading, data).entries() if it.record)

    @classmethod
    def _decoded(cls, file: InputFile, reading: Reading) -> tuple[bytes, str]:
        """Return a file's content as UTF-8, and its encoding.

        These formats are older than Unicode. GML prescribes Latin-1, and Graphviz falls back on it.
        """
        usual = cls.encoding(file, reading.options)
        is_open = usual == "utf-8" and "encoding" not in reading.options
        for encoding in (usual, "cp1252", "latin-1") if is_open else (usual,):
            with suppress(UnicodeError), open_text(file, encoding) as text:
                data = text.read().encode()
                if encoding != usual:
                    reading.warn(
                        f"{file.name} is not UTF-8, so it is read as {encoding}."
                        " The option `encoding` names another."
                    )
                return data, encoding
        raise wrong_encoding(file, usual)

    @classmethod
    def scan(
        cls, file: InputFile, request: SpliceRequest
    ) -> tuple[SourceText, Iterable[TextEntry]]:
        reading = Reading(request.options)
        text = SourceText(file.path, cls._decoded(file, reading)[1])
        return text, cls(file, reading, text.data, text.start).entries()

    def error(self, cause: str, position: int) -> SourceError:
        return self.file.error(cause, line=self.data[:position].count(b"\n") + 1)

    def node(
        self, id: Any, attributes: Fields, piece: Piece | None, pieces: dict[str, Piece]
    ) -> TextEntry:
        record = self._attributes.entity(id, dict(attributes))
        return TextEntry(record, piece, with_roles(pieces, attributes, record))

    def edge(
        self,
        ends: tuple[Any, Any],
        attributes: Fields,
        piece: Piece | None,
        pieces: dict[str, Piece],
        *,
        directed: bool,
        id: Any = None,
    ) -> TextEntry:
        record = self._attributes.relationship(*ends, dict(attributes), directed, id)
        return TextEntry(record, piece, with_roles(pieces, attributes, record))


def number_or_text(word: str) -> int | float | str:
    if _is_integer(word):
        return int(word)
    return float(word) if _is_real(word) else word


def add_value(fields: Fields, name: str, value: Any, repeated: set[str]) -> None:
    """Set a field. One that comes several times is a list, and its name is put in `repeated`."""
    if name in repeated:
        fields[name].append(value)
    elif name in fields:
        fields[name] = [fields[name], value]
        repeated.add(name)
    else:
        fields[name] = value


def numbered(name: str, number: int) -> str:
    """Return the name of the first, second… thing of a kind."""
    return name if number == 1 else f"{name} {number}"
