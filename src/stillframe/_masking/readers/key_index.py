"""An index that maps masked keys back to clear ones, and lists keys in their masked order."""

import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator

from stillframe._masking.keys import KeyMasker, end_keys
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES
from stillframe._tree.compare import compare

_PAGE_ROWS = 512


class KeyIndex:
    """The keys of every state that has been read. Any one state may lack some of them."""

    def __init__(self, keys: KeyMasker) -> None:
        self._keys = keys
        self._lock = threading.RLock()
        self._covering = threading.Lock()
        self._covered: set[tuple[str, bytes | None]] = set()
        self._latest: dict[str, tuple[int, bytes | None]] = {}

        # An empty name is SQLite's private temporary database, which has no file to leave behind.
        self._database = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        weakref.finalize(self, self._database.close)
        self._database.execute(
            "CREATE TABLE keys (collection, masked, clear, PRIMARY KEY (collection, masked, clear))"
            " WITHOUT ROWID"
        )

    def note(self, collection: str, pairs: Iterable[tuple[str, str]]) -> None:
        """Add pairs of masked and clear keys, so that they can be found without `cover`."""
        rows = [(collection, _raw(masked), clear) for masked, clear in pairs]
        if collection == RELATIONSHIPS:
            altered = (clear for _, masked, clear in rows if masked != _raw(clear))
            ends = {end for clear in altered for end in end_keys(clear)}
            rows += [(ENTITIES, _raw(self._keys.key(ENTITIES, end)), end) for end in ends]

        with self._lock, self._database:
            self._database.execute("BEGIN")
            self._database.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?, ?)", rows)

    def cover(self, clear: StateReader, collection: str, gc_count: int) -> None:
        """Index all keys of a collection. Later calls read only the keys that changed."""
        root = clear.root(collection)
        if root is None or (collection, root) in self._covered:
            return

        with self._covering:
            # A gc may have removed the tree that was covered last.
            count_then, latest = self._latest.get(collection, (gc_count, None))
            base = latest if count_then == gc_count else None
            pairs = []
            for key, old, _ in compare(clear.blocks, base, root):
                if old is None:
                    pairs.append((self._keys.key(collection, key), key))
                if len(pairs) == _PAGE_ROWS:
                    self.note(collection, pairs)
                    pairs = []
            self.note(collection, pairs)
            self._latest[collection] = gc_count, root
            self._covered.add((collection, root))

    def find(self, collection: str, masked: str) -> list[str]:
        """Return the clear keys that are shown as `masked`."""
        sql = "SELECT clear FROM keys WHERE collection = ? AND masked = ?"
        with self._lock:
            return [clear for (clear,) in self._database.execute(sql, (collection, _raw(masked)))]

    def scan(self, collection: str, start: str) -> Iterator[tuple[str, str]]:
        """Yield pairs of masked and clear keys in order, beginning at the masked key `start`."""
        sql = f"""SELECT masked, clear FROM keys WHERE collection = ? AND (masked, clear) > (?, ?)
            ORDER BY masked, clear LIMIT {_PAGE_ROWS}"""
        # A number sorts before all text.
        last: tuple[bytes, str | int] = (_raw(start), 0)
        while True:
            with self._lock:
                rows = self._database.execute(sql, (collection, *last)).fetchall()
            if not rows:
                return
            yield from ((masked.decode(), clear) for masked, clear in rows)
            last = rows[-1]


def _raw(key: str) -> bytes:
    """Encode a key. One that a reader supplies may contain lone surrogates."""
    return key.encode(errors="surrogatepass")
