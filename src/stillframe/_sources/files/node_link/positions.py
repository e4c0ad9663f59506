"""Finding a node by its position in a document's list of nodes."""

from stillframe._records.spill import SpillList, SpillMap

_BATCH_KEYS = 1024
_HELD_BYTES = 8 * 1024 * 1024


class Positions:
    """The nodes' keys in order. Few documents link by position, so it is indexed on first use."""

    def __init__(self) -> None:
        self._latest: list[str] = []
        self._listed = SpillList(sort=False, run_bytes=_HELD_BYTES)
        self._by_position: SpillMap | None = None

    def append(self, key: str) -> None:
        self._latest.append(key)
        if len(self._latest) == _BATCH_KEYS:
            self._list_latest()

    def key_at(self, position: int) -> str | None:
        """Return the key at a position, if there is one. Call this after the last `append`."""
        if self._by_position is None:
            self._list_latest()
            self._by_position = SpillMap()
            for place, key in enumerate(key for keys in self._listed for key in keys):
                self._by_position[str(place)] = key

        found: str | None = self._by_position.get(str(position))
        return found

    def close(self) -> None:
        self._listed.close()
        if self._by_position:
            self._by_position.close()

    def _list_latest(self) -> None:
        # A short string takes about twice its length in memory.
        self._listed.add(tuple(self._latest), 2 * sum(map(len, self._latest)))
        self._latest = []
