"""Making a new state's index of relationships by target, and finding those that dangle.

Ends are looked up among the entities in sorted order: the sources as the relationships come, and
the targets as the index is read. That is quicker than at random.
"""

from collections.abc import Iterator
from itertools import repeat

from stillframe._records.changes import INDEX_VALUE
from stillframe._records.keys import escape_key_parts, escaped_ends
from stillframe._records.spill import SpillList, SpillMap


class IncomingIndex:
    """Give it the keys of all entities, then those of all relationships, and then read it."""

    def __init__(self, rows: SpillList, entity_keys: SpillMap) -> None:
        self._rows = rows
        self._entity_keys = entity_keys
        self._lacks_a_source = False
        self._dangling_count = 0
        self._first_dangling: str | None = None

    def add_entities(self, keys: list[str]) -> None:
        self._entity_keys.add_keys(escape_key_parts(keys))

    def add_relationships(self, keys: list[str], key_bytes: int) -> None:
        sources, targets = escaped_ends(keys)
        incoming = map(" [".join, zip(targets, keys, strict=True))
        lacking = self._entity_keys.lacking(sources)
        self._lacks_a_source |= bool(lacking)
        lack_source = map(lacking.__contains__, sources) if lacking else repeat(False)
        self._rows.extend(list(zip(incoming, lack_source, strict=False)), 2 * key_bytes)

    def columns(self) -> Iterator[tuple[list[str], list[bytes]]]:
        """Yield the keys and values of the index, in sorted batches."""
        for batch in self._rows.batches():
            keys = [key for key, _ in batch]
            targets = [key.partition(" [")[0] for key in keys]
            lacking = self._entity_keys.lacking(targets)
            if lacking or self._lacks_a_source:
                for (key, lacks_source), target in zip(batch, targets, strict=True):
                    if lacks_source or target in lacking:
                        self._dangling_count += 1
                        self._first_dangling = self._first_dangling or key
            yield keys, [INDEX_VALUE] * len(keys)

    def warnings(self) -> list[str]:
        """Call this once the index has been read."""
        if self._first_dangling is None:
            return []
        return [
            f"Relationships with an end that is not an entity: {self._dangling_count:,},"
            f" such as {self._first_dangling.partition(' [')[2]}. All are kept."
        ]
