"""The methods of `Repository` that read history."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from itertools import islice

from stillframe._api import lazy
from stillframe._core import refs
from stillframe._core.access import lasting_reader, performing
from stillframe._core.context import Context
from stillframe._core.name_rules import several
from stillframe._core.refs import HEAD, Ref
from stillframe._core.results import Version
from stillframe._errors import InvalidInput
from stillframe._gc_pause import collector_paused
from stillframe._operations.query.results import (
    DEFAULT_MEMORY_MB,
    DEFAULT_SECONDS,
    Limits,
    QueryResult,
)
from stillframe._records.record import ATOMS

_MICROS_PER_SECOND = 1e6


class ReadingMethods:
    _context: Context

    def at(self, ref: Ref = HEAD) -> lazy.View:
        """Return a read-only view of the state at `ref`."""
        from stillframe._api.views import View

        with performing(self._context, "read"):
            target = refs.resolve(self._context, ref)
        return View(self._context, lasting_reader(self._context, target.holding), target.version)

    def diff(
        self,
        old: Ref,
        new: Ref = HEAD,
        *,
        ignore: Iterable[str] = (),
        only: lazy.Names = (),
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
    ) -> lazy.Diff:
        """Compare two states. `only`, `type`, `field` and `where` choose what is compared."""
        from stillframe._operations.capture import capture
        from stillframe._operations.explain.diffs import Diff
        from stillframe._records.selection import Selection

        context = self._context
        selection = Selection.of(only=only, type=type, field=field, where=where)
        with performing(context, "read"):
            first, second = refs.resolve(context, old), refs.resolve(context, new)

        seconds = None
        if first.time is not None and second.time is not None:
            seconds = (second.time - first.time) / _MICROS_PER_SECOND
        return Diff(
            lasting_reader(context, first.holding),
            lasting_reader(context, second.holding),
            ignore=several(ignore),
            selection=selection,
            seconds_between=seconds,
            file_name=capture.file_name(second.version.source if second.version else None),
        )

    def log(
        self, ref: Ref = HEAD, *, take: int | None = None, skip: int = 0, by: str | None = None
    ) -> list[Version]:
        """Return a version and those before it, newest first, from both sides of each merge.

        Expired ones keep their place. To page while head moves, name the first version by its id.
        `by` leaves only the versions of that author.
        """
        from stillframe._operations.explain.version_counts import VersionCounter

        page = _page(skip, take)
        with performing(self._context, "read"):
            start = refs.locate(self._context, ref).version
            line = self._context.store.versions.history(start) if start else ()
            chosen = (it for it in line if by in (None, it.author))
            return list(map(VersionCounter(self._context).version, islice(chosen, *page)))

    def search(
        self,
        text: str,
        *,
        by: str | None = None,
        at: Ref = HEAD,
        take: int | None = None,
        skip: int = 0,
        only: lazy.Names = (),
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
    ) -> lazy.SearchResult:
        """Return each field in which a version added or removed a text, newest first.

        Keys, names and values are searched at any depth, in any letter case. `by` is an author, and
        the other filters are as in `diff`. The list's `warnings` say what could not be searched.
        """
        from stillframe._operations.explain.search import search
        from stillframe._records.selection import Selection

        selection = Selection.of(only=only, type=type, field=field, where=where)
        page = _page(skip, take)
        with performing(self._context, "read"):
            start = refs.resolve(self._context, at).version
            return search(self._context, start, text, by, selection, page)

    def history(
        self,
        key: str,
        *,
        collection: str | None = None,
        at: Ref = HEAD,
        take: int | None = None,
        skip: int = 0,
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
        derived: bool = False,
    ) -> list[lazy.HistoryEntry]:
        """Return each change of one record, newest first, or none if there never was one.

        `key` may also be a name that a diff prints, even of a record that is gone. `type`, `field`
        and `where` choose among the changes, as in `diff`. With `derived`, each change also lists
        the later writes of the threads that read it, and of those that read these.
        """
        from stillframe._operations.explain.history import history, with_derived
        from stillframe._records.selection import Selection

        selection = Selection.of(type=type, field=field, where=where)
        page = _page(skip, take)
        with performing(self._context, "read"):
            start = refs.resolve(self._context, at).version
            entries = history(self._context, start, key, collection, selection) if start else ()
            with collector_paused():
                found = list(islice(entries, *page))
            return with_derived(self._context, start, found) if derived and start else found

    def query(
        self,
        *,
        sql: str | None = None,
        sparql: str | None = None,
        cypher: str | None = None,
        at: Ref = HEAD,
        take: int | None = None,
        timeout_seconds: float = DEFAULT_SECONDS,
        max_memory_mb: int = DEFAULT_MEMORY_MB,
    ) -> QueryResult:
        """Answer one read-only query about the state at `at`, with at most `take` rows.

        The first query of a state loads it, and the limits apply from then on.
        """
        from stillframe._operations.query.query import query

        texts = {"sql": sql, "sparql": sparql, "cypher": cypher}
        return query(self._context, texts, at, Limits(take, timeout_seconds, max_memory_mb))

    def validity(self, key: str, *, collection: str = ATOMS, at: Ref = HEAD) -> list[lazy.Validity]:
        """Return the periods during which a record existed, oldest first."""
        from stillframe._operations.explain.history import history_of_key
        from stillframe._operations.explain.validity import intervals

        with performing(self._context, "read"):
            start = refs.resolve(self._context, at).version
            entries = history_of_key(self._context, start, key, collection) if start else ()
            return intervals(list(entries))


def _page(skip: int, take: int | None) -> tuple[int, int | None]:
    """Return where a page starts and stops."""
    if take is not None and take < 0:
        raise InvalidInput("take cannot be negative.")
    if skip < 0:
        raise InvalidInput("skip cannot be negative.")
    return min(skip, sys.maxsize), None if take is None else min(skip + take, sys.maxsize)
