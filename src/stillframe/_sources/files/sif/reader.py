"""Reading SIF as records. A node that has a line of its own gets the property `listed`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing

from stillframe._records.keys import id_of
from stillframe._records.record import ENTITIES, Record, entity_record, relationship_record
from stillframe._sources.files.implied_entities import DistinctEnds
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.salvage import Omissions
from stillframe._sources.files.text_input import stripped_lines

_SPACED_WORD = re.compile(r"\S+")
_TABBED_WORD = re.compile(r"[^\t ](?:[^\t]*[^\t ])?")
_HEADER_ENDS = (("source", "target"), ("participant_a", "participant_b"), ("subject", "object"))


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    listed = set()
    with closing(DistinctEnds()) as ends:
        for file in files:
            for record in _records(file, reading):
                if record.collection == ENTITIES:
                    listed.add(record.key)
                else:
                    ends.add(record)
                yield record
        yield from (entity_record(id_of(key)) for key in ends if key not in listed)


def _records(file: InputFile, reading: Reading) -> Iterator[Record]:
    has_tabs = any("\t" in line for line in stripped_lines(file, reading.options))
    omissions = Omissions(reading, "Lines")
    for number, line in enumerate(stripped_lines(file, reading.options), 1):
        words = word_pattern(has_tabs).findall(line)
        if number == 1 and is_header(words):
            continue
        if words and not (records := records_of(words)):
            cause = f"{line!r:.80} has a source and a type, but no target"
            hint = "If a name holds a space, put tabs between the words of every line."
            omissions.add(file.error(cause, line=number, hint=hint))
        elif words:
            yield from records
    omissions.report()


def is_header(words: Sequence[str]) -> bool:
    """Return whether a first line names the columns, as Hetionet's does."""
    return len(words) == 3 and (words[0].lower(), words[2].lower()) in _HEADER_ENDS


def word_pattern(has_tabs: bool) -> re.Pattern[str]:
    """Return what a word is. In a file with any tab, spaces are part of names."""
    return _TABBED_WORD if has_tabs else _SPACED_WORD


def records_of(words: Sequence[str]) -> list[Record]:
    """Return a line's one node, or its edge to each target."""
    if len(words) == 1:
        return [entity_record(words[0], properties={"listed": True})]
    return [relationship_record(words[0], words[1], target) for target in words[2:]]
