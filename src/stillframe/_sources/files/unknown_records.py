"""Lines of a JSON Lines format that are neither nodes nor edges."""

from collections.abc import Iterator

from stillframe._records.keys import key_of
from stillframe._records.record import Fields, Record
from stillframe._sources.files.interface import Content, Reading

UNKNOWN = "unknown"

_MAX_PART_CHARACTERS = 200


def unknown_record(line: Fields, reading: Reading) -> Record:
    """Return a record of the whole line, keyed by its type and its id or name."""
    reading.warn(f"Some records are neither nodes nor edges; they are kept in `{UNKNOWN}`.")
    parts = (line.get("type"), line.get("id", line.get("name")))
    words = [str(part)[:_MAX_PART_CHARACTERS] for part in parts if type(part) in (str, int)]
    return Record(UNKNOWN, key_of(" ".join(words) or "untyped"), {"properties": line})


def unknown_lines(content: Content) -> Iterator[Fields]:
    for record in content.records(UNKNOWN):
        if type(record.value.get("properties")) is dict:
            yield record.value["properties"]
