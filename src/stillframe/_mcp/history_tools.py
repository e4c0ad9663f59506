"""The tools that look at a memory's past. A docstring here is what the agent reads."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from stillframe import InvalidInput, Snapshot, Version
from stillframe._api.history_paging import counted_position, passes_merge, read_position
from stillframe._api.json_forms import to_json
from stillframe._mcp.arguments import (
    DEFAULT_LIMIT,
    Conditions,
    Cursor,
    Fields,
    Limit,
    Only,
    Ref,
    Result,
    Types,
)
from stillframe._mcp.explanations import change_data, explanation_of
from stillframe._mcp.graph_reading import relation_record
from stillframe._mcp.pages import (
    bad_cursor,
    counts_of,
    decode_cursor,
    page,
    shortened,
)
from stillframe._mcp.schemas import Relation
from stillframe._mcp.session import MemorySession
from stillframe._mcp.versions import version_facts
from stillframe._records.keys import key_of

_MAX_COUNT_DIGITS = 18


class HistoryTools:
    def __init__(self, session: MemorySession) -> None:
        self._session = session

    def memory_checkpoint(self, name: str = "", description: str = "") -> Result:
        """Bookmark the memory as it is now, to compare with or roll back to later."""
        snapshots = self._session.for_caller().snapshots
        snapshot = snapshots.create(name or None, description=description or None)
        return self._session.with_warning(
            shortened(_checkpoint(snapshot)) | {"existed": snapshot.existed}
        )

    def memory_list(self, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = "") -> Result:
        """List checkpoints, newest first."""
        (skipped,) = decode_cursor(cursor, 1) if cursor else ["0"]
        if not skipped.isdecimal() or len(skipped) > _MAX_COUNT_DIGITS:
            raise bad_cursor()

        found = self._session.repo.snapshots.list(skip=int(skipped), take=limit + 1)
        numbered = enumerate(found.snapshots, int(skipped) + 1)
        shown, following = page(((_checkpoint(it), [str(count)]) for count, it in numbered), limit)
        return self._session.with_warning(
            {"total": found.total, "checkpoints": shown, "next_cursor": following}
        )

    def memory_diff(
        self,
        old: Ref,
        new: Ref = "head",
        limit: Limit = DEFAULT_LIMIT,
        cursor: Cursor = "",
        only: Only = (),
        type: Types = (),
        field: Fields = (),
        where: Conditions = (),
    ) -> Result:
        """Show what changed between two points: counts, the story, then a page of the changes."""
        after = None
        if cursor:
            old, new, collection, key = decode_cursor(cursor, 4)
            after = collection, key
        else:
            old, new = self._id_of_ref(old), self._id_of_ref(new)

        diff = self._session.repo.diff(old, new, only=only, type=type, field=field, where=where)
        explanation = {} if cursor else explanation_of(diff)
        changes = diff.changes(after=after)
        items = ((change_data(it), [old, new, it.collection, it.key]) for it in changes)
        shown, following = page(items, limit)
        listed = {"changes": shown, "next_cursor": following}
        return self._session.with_warning(counts_of(diff) | explanation | listed)

    def memory_history(
        self,
        name: Annotated[str | None, Field(description="An entity's name")] = None,
        relation: Relation | None = None,
        limit: Limit = DEFAULT_LIMIT,
        cursor: Cursor = "",
        item: Annotated[
            str | None, Field(description="A LangGraph item's id, such as `users/ann/prefs`")
        ] = None,
        by: Annotated[str | None, Field(description="List only this author's writes")] = None,
    ) -> Result:
        """Show when and by whom an entity, a relation or an item was changed, newest first.

        With none, list every write. Give an entry's `version` to memory_revert to undo it.
        """
        _require_one_subject(name, relation, item, by)

        repo = self._session.repo
        (position,) = decode_cursor(cursor, 1) if cursor else ["head"]
        start, skip = read_position(repo, position)
        span: dict[str, Any] = {"skip": skip, "take": limit + 2}
        if relation is not None:
            found = list(self._changes("relationships", relation_record(relation).key, start, span))
        elif name is not None:
            found = list(self._changes("entities", key_of(name), start, span))
        elif item is not None:
            found = list(self._changes("atoms", item, start, span | {"derived": True}))
        else:
            found = [(it, _change_counts(it)) for it in repo.log(start, by=by, **span)]

        # A cursor names the last version that was shown or, past a merge or a rename, counts them.
        has_rename = name is not None and any(
            "rename" in more or more.get("key", key_of(name)) != key_of(name) for _, more in found
        )
        is_counted = found and (skip or has_rename or passes_merge(repo, start, found[-1][0]))
        items = (
            (_version(it) | more, [counted_position(start, count) if is_counted else it.id])
            for count, (it, more) in enumerate(found, skip + 1)
            if it.id != position
        )
        shown, following = page(items, limit)
        return self._session.with_warning({"versions": shown, "next_cursor": following})

    def _changes(
        self, collection: str, key: str, start: str, span: dict[str, Any]
    ) -> Iterator[tuple[Version, Result]]:
        for entry in self._session.repo.history(key, collection=collection, at=start, **span):
            gap = {"gap": "Versions just before this one have expired."} if entry.gap else {}
            derived = [_version(it.version) | {"items": [*it.keys]} for it in entry.derived or ()]
            more = {"may_be_derived": derived} if derived else {}
            more |= {"rename": to_json(entry.rename)} if entry.rename else {}
            yield entry.version, (change_data(entry.change) if entry.change else {}) | gap | more

    def _id_of_ref(self, ref: str) -> str:
        """Resolve a REF to an id, so that later pages show the same diff even if head moves."""
        found = self._session.repo.snapshots.get(ref) or self._session.repo.at(ref).version
        return found.id if found else ref


def _require_one_subject(
    name: str | None, relation: Relation | None, item: str | None, by: str | None
) -> None:
    if name is not None and relation is not None:
        raise InvalidInput("Give a name or a relation, not both.")
    if item is not None and (name, relation) != (None, None):
        raise InvalidInput("Give an item without a name or a relation.")
    if by is not None and (name, relation, item) != (None, None, None):
        raise InvalidInput(
            "`by` chooses among all writes, so give no name, relation or item with it."
        )


def _change_counts(version: Version) -> Result:
    return {"changes": {name: str(it) for name, it in (version.changes or {}).items()}}


def _version(version: Version) -> Result:
    writer = {name: it for name in ("thread", "node") if (it := getattr(version, name))}
    return version_facts(version) | writer


def _checkpoint(snapshot: Snapshot) -> Result:
    names = ("id", "name", "description", "created_at", "created_by", "counts")
    return {name: to_json(getattr(snapshot, name)) for name in names}
