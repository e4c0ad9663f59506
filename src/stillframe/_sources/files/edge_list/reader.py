"""Reading an edge list as records. Its nodes are those that its edges mention."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import chain

from stillframe._records.record import Fields, Record
from stillframe._sources.files.attributes import AttributeReader, Convention
from stillframe._sources.files.edge_list import lines
from stillframe._sources.files.implied_entities import edges_then_entities
from stillframe._sources.files.interface import CORRECTED_NOTE, SEPARATOR_NOTE, InputFile, Reading
from stillframe._sources.files.json_stream import head_text
from stillframe._sources.files.options import boolean_option
from stillframe._sources.files.salvage import Omissions
from stillframe._sources.files.tables import headerless
from stillframe._sources.files.text_input import stripped_lines
from stillframe._sources.stored_hints import READ_HASHTAGS

CONVENTION = Convention()

# In a layout: the files that were taken for triples. A lone file has no name there.
_TRIPLES_NOTE = "triples"
_WEIGHTED_WORDS = 3
_MAX_HASHTAG_LINES = 1000
_HINT = (
    "If a name holds a space, put tabs between the columns."
    " `options={'columns': 'source,target,...'}` names them,"
    " and `salvage=True` leaves such lines out."
)


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    readers = (EdgeListReader(file, reading, is_alone=len(files) == 1) for file in files)
    edges = chain.from_iterable(reader.records() for reader in readers)
    return edges_then_entities(edges)


class EdgeListReader:
    """Reads one file, or single lines of it once `heading` has seen the lines above them."""

    def __init__(self, file: InputFile, reading: Reading, *, is_alone: bool) -> None:
        self._file = file
        self._noted_name = "" if is_alone else file.name
        self._reading = reading
        self.has_hashtags = bool(boolean_option(reading.options, "hashtags"))
        sample = lines.lines_of_head(head_text(file))
        had_triples = self._noted_name in reading.earlier_layout.get(_TRIPLES_NOTE, ())
        self.heading = lines.Heading(
            sample, has_hashtags=self.has_hashtags, had_triples=had_triples
        )
        self._attributes = AttributeReader(CONVENTION, reading.layout)
        self._named = lines.named_columns(reading.options)
        self._directed = boolean_option(reading.options, "directed")
        self._first_width = 0
        self._widest: list[str] = []
        self._has_attributes = False

    def records(self) -> Iterator[Record]:
        file, heading = self._file, self.heading
        omissions = Omissions(self._reading, "Lines")
        hashtag_lines: list[tuple[int, str]] = []
        for number, line in enumerate(stripped_lines(file, self._reading.options), 1):
            try:
                if heading.is_edge(line):
                    yield self.edge(line)
                elif lines.starts_with_hashtag(line) and len(hashtag_lines) < _MAX_HASHTAG_LINES:
                    hashtag_lines.append((number, line))
            except ValueError as fault:
                omissions.add(file.error(str(fault), line=number, hint=_HINT))
        omissions.report()
        if heading.title:
            self._reading.warn(
                f"{file.name}: the words above the numbers are taken as a title: "
                f"{heading.title!r:.60}. If they are an edge, move them down."
            )
        if heading.triples and not self._named:
            self._reading.warn(headerless.assumption(file.name, headerless.TRIPLE))
            self._reading.layout.setdefault(_TRIPLES_NOTE, []).append(self._noted_name)
            self._reading.layout[CORRECTED_NOTE] = True
        if "hashtags" not in self._reading.options:
            self._warn_of_hashtags(hashtag_lines)

        self._reading.layout[SEPARATOR_NOTE] = heading.separator
        self._reading.layout.update(
            columns=None if self._has_attributes else self._widest or heading.columns,
            has_header=heading.columns is not None,
        )

    def _warn_of_hashtags(self, comments: list[tuple[int, str]]) -> None:
        """Warn of the first comment that would be an edge if its `#` were part of a name."""
        for number, line in comments:
            with suppress(ValueError):
                as_header = lines.Heading([])
                as_header.is_edge(line)
                copy(self).parts(line)
                if as_header.directed and not as_header.columns:
                    self._reading.warn(
                        f"{self._file.name}, line {number}: {line!r:.60} is taken as a comment."
                        f" {READ_HASHTAGS}"
                    )
                    return

    @property
    def columns(self) -> list[str] | None:
        """The names that an option, the header or the look of the lines gives to the columns."""
        assumed = list(headerless.TRIPLE) if self.heading.triples else None
        return self._named or self.heading.columns or assumed

    @property
    def is_directed(self) -> bool:
        return self.heading.directed if self._directed is None else self._directed

    def start_again(self, columns: list[str] | None, separator: str) -> None:
        """Read the next line as the first edge of a file with these columns and this separator."""
        self.heading = copy(self.heading)
        self._named, self.heading.separator, self._first_width = columns, separator, 0

    def edge(self, line: str) -> Record:
        return self._attributes.relationship(*self.parts(line), self.is_directed)

    def parts(self, line: str) -> tuple[str, str, Fields]:
        """Return a line's source, target and attributes."""
        words, attributes = lines.split(line, self.heading.separator)
        if attributes and len(words) != len(lines.ENDS):
            raise ValueError(f"{len(words)} words come before the attributes, not 2")

        names = lines.ENDS if attributes else self._columns(words)
        cells: Fields = dict(zip(names, words, strict=False))
        source, target = cells.pop("source", None), cells.pop("target", None)
        if not (source and target):
            raise ValueError(f"{line!r:.80} is not an edge, which has a source and a target")

        if attributes:
            self._has_attributes = True
            fields = lines.parse_attributes(attributes)
        else:
            fields = {name: lines.value_of(word) for name, word in cells.items() if word}
        return source, target, fields

    def _columns(self, words: list[str]) -> list[str]:
        names = self.columns
        if names is None:
            names = lines.usual_columns(len(words))
            self._require_weights(words)
        elif len(words) > len(names) or len(set(names)) < len(names):
            raise ValueError(f"the line's {len(words)} words do not fit {', '.join(names):.200}")

        if len(names) > len(self._widest):
            self._widest = names
        return names

    def _require_weights(self, words: list[str]) -> None:
        """Refuse further words that are not numbers. They may be part of a name, or targets."""
        if self.heading.separator == " " and not all(map(lines.is_number, words[2:])):
            raise ValueError(f"{' '.join(words)!r:.80} is more than two names and their numbers")

        self._first_width = self._first_width or len(words)
        if len(words) != self._first_width and max(len(words), self._first_width) > _WEIGHTED_WORDS:
            raise ValueError(f"the line has {len(words)} words, and the first {self._first_width}")
