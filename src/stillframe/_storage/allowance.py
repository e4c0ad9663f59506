"""How far what comes from elsewhere, in an archive or a pull, may expand."""

import sys

from stillframe import _limits
from stillframe._errors import LimitExceeded


class Overgrown(LimitExceeded):
    """Input expands further than is allowed, though it may be sound."""


class Allowance:
    """A limit on expansion, in proportion to `stored_bytes`: the origin's size as read so far."""

    def __init__(self, origin: str, *, hint: str | None = None, unlimited: bool = False) -> None:
        self.stored_bytes = 0
        self._origin = origin
        self._hint = hint
        self._unlimited = unlimited
        self._spent_bytes = 0

    def spend(self, size_bytes: int) -> None:
        """Count blocks that are about to be expanded."""
        self._spent_bytes += size_bytes
        self.room_after(self._spent_bytes)

    def room_after(self, size_bytes: int) -> int:
        """Refuse more than this much at once, and return how much more would do."""
        times, least = _limits.MAX_ARCHIVE_EXPANSION, _limits.ARCHIVE_BYTES_ALWAYS_ALLOWED
        return self._room(self._origin, size_bytes, self.stored_bytes, times, least)

    def require_small_catalog(self, size_bytes: int, stored_bytes: int) -> None:
        """A catalog is held in memory, at many times its size, and is mostly hashes."""
        times, least = _limits.MAX_CATALOG_EXPANSION, _limits.CATALOG_BYTES_ALWAYS_ALLOWED
        self._room(f"The log of {self._origin}", size_bytes, stored_bytes, times, least)

    def _room(self, what: str, size_bytes: int, stored_bytes: int, times: int, least: int) -> int:
        if self._unlimited:
            return sys.maxsize

        room = max(stored_bytes * times, least) - size_bytes
        if room < 0:
            raise Overgrown(f"{what} expands more than {times:,} times.", hint=self._hint)
        return room
