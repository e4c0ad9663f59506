"""The changes of a diff that pass the page's filters: a page of their cards, or their counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from stillframe._api.cursors import cursor_of
from stillframe._operations.explain.diffs import Change, ChangeKind
from stillframe._operations.explain.story.listing import Listing, Place
from stillframe._web.cards import card_of, mentions
from stillframe._web.paging import position_in_cursor

_PAGE_CARDS = 50
# A search stops here and gives a cursor, so that one request never reads a million records.
_MAX_SEARCHED_CHANGES = 10_000


class ChangeList:
    """The changes after a cursor that pass the filters. With `places`, only those are listed."""

    def __init__(
        self,
        listing: Listing,
        places: Sequence[Place] | None,
        change: ChangeKind | None,
        search: str,
        cursor: str | None,
    ) -> None:
        self._names, self._search = listing.names, search
        self._last = after = position_in_cursor(cursor)
        if places is None:
            self._changes = listing.changes(after=after, change=change)
        else:
            ahead = listing.among(it for it in places if not after or it > after)
            self._changes = (it for it in ahead if change in (None, it.change))

    def cards(self) -> dict[str, Any]:
        cards = [card_of(it, self._names) for it in islice(self._matches(), _PAGE_CARDS)]
        return {"cards": cards, "cursor": self._cursor()}

    def counts(self) -> dict[str, Any]:
        """Count the matches by collection and kind, as far as one request reads."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for it in self._matches():
            counts[it.collection][it.change] += 1
        return {"counts": counts, "cursor": self._cursor()}

    def _matches(self) -> Iterator[Change]:
        for it in islice(self._changes, _MAX_SEARCHED_CHANGES):
            self._last = it.collection, it.key
            if not self._search or mentions(it, self._search, self._names):
                yield it

    def _cursor(self) -> str | None:
        return cursor_of(*self._last) if self._last and next(self._changes, None) else None
