"""Reading OBO as records: an entity for each stanza, its links, and a record for the header."""

from collections.abc import Iterator, Sequence

from stillframe._records.record import Record
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.obo.stanzas import Stanza, StanzaError
from stillframe._sources.files.salvage import Omissions
from stillframe._sources.files.text_input import stripped_lines

_HINT = "`salvage=True` leaves such stanzas out."


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for file in files:
        omissions = Omissions(reading, "Stanzas")
        for number, lines in _stanza_lines(file, reading):
            try:
                stanza = Stanza(lines)
            except StanzaError as fault:
                omissions.add(file.error(str(fault), line=number + fault.offset, hint=_HINT))
                continue
            if record := stanza.record():
                yield record
            yield from stanza.edges()
        omissions.report()


def _stanza_lines(file: InputFile, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    """Yield the lines of the header and of each stanza, with the number of the first."""
    first, lines = 1, list[str]()
    for number, line in enumerate(stripped_lines(file, reading.options), 1):
        if line.startswith("["):
            yield first, lines
            first, lines = number, []
        lines.append(line)
    yield first, lines
