"""The tools that look at a memory's past and undo it. A docstring here is what the agent reads."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import Field

from stillframe import Conflict, Diff, InvalidInput, Repository, Restore, Snapshot, Version
from stillframe._api.json_forms import to_json
from stillframe._mcp.graph_reading import relation_record
from stillframe._mcp.memory_tools import for_caller
from stillframe._mcp.pages import MAX_PAGE_ITEMS, bad_cursor, decode_cursor, page, shortened
from stillframe._mcp.schemas import Relation
from stillframe._mcp.toolbox import Toolbox
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ENTITIES

Result = dict[str, Any]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE_ITEMS, description="The most items to return")]
Cursor = Annotated[str, Field(description="`next_cursor` of the page before")]
Ref = Annotated[
    str,
    Field(description="A checkpoint's name or id, a version, `head`, `head~2` or `@2026-05-01`"),
]

_DEFAULT_LIMIT = 20
_SHORT_ID_CHARACTERS = 16
_MAX_COUNT_DIGITS = 18


class HistoryTools:
    def __init__(self, repo: Repository, warning: Callable[[], str | None]) -> None:
        self._repo = repo
        self._warning = warning

    def register(self, toolbox: Toolbox) -> None:
        toolbox.add(self.memory_checkpoint, "adds")
        for reads in (self.memory_list, self.memory_diff, self.memory_history):
            toolbox.add(reads, "reads")
        for undoes in (self.memory_rollback, self.memory_revert):
            toolbox.add(undoes, "undoes")

    def memory_checkpoint(self, name: str = "", description: str = "") -> Result:
        """Bookmark the memory as it is now, to compare with or roll back to later."""
        snapshots = for_caller(self._repo).snapshots
        snapshot = snapshots.create(name or None, description=description or None)
        return self._with_warning(shortened(_checkpoint(snapshot)) | {"existed": snapshot.existed})

    def memory_list(self, limit: Limit = _DEFAULT_LIMIT, cursor: Cursor = "") -> Result:
        """List checkpoints, newest first."""
        (skipped,) = decode_cursor(cursor, 1) if cursor else ["0"]
        if not skipped.isdecimal() or len(skipped) > _MAX_COUNT_DIGITS:
            raise bad_cursor()

        found = self._repo.snapshots.list(skip=int(skipped), take=limit + 1)
        numbered = enumerate(found.snapshots, int(skipped) + 1)
        shown, following = page(((_checkpoint(it), [str(count)]) for count, it in numbered), limit)
        return self._with_warning(
            {"total": found.total, "checkpoints": shown, "next_cursor": following}
        )

    def memory_diff(
        self, old: Ref, new: Ref = "head", limit: Limit = _DEFAULT_LIMIT, cursor: Cursor = ""
    ) -> Result:
        """Show what changed between two points: the counts, then a page of the changes."""
        after = None
        if cursor:
            old, new, collection, key = decode_cursor(cursor, 4)
            after = collection, key
        else:
            old, new = self._id_of_ref(old), self._id_of_ref(new)

        diff = self._repo.diff(old, new)
        changes = diff.changes(after=after)
        items = ((to_json(it), [old, new, it.collection, it.key]) for it in changes)
        shown, following = page(items, limit)
        return self._with_warning(_counts(diff) | {"changes": shown, "next_cursor": following})

    def memory_history(
        self,
        name: Annotated[str | None, Field(description="An entity's name")] = None,
        relation: Relation | None = None,
        limit: Limit = _DEFAULT_LIMIT,
        cursor: Cursor = "",
    ) -> Result:
        """Show when and by whom an entity or a relation was changed, newest first.

        With neither, list every write. Give an entry's `version` to memory_revert to undo it.
        """
        if name is not None and relation is not None:
            raise InvalidInput("Give a name or a relation, not both.")

        (start,) = decode_cursor(cursor, 1) if cursor else ["head"]
        if relation is not None:
            entries = self._changes(RELATIONSHIPS, relation_record(relation).key, start, limit)
        elif name is not None:
            entries = self._changes(ENTITIES, key_of(name), start, limit)
        else:
            entries = ((it, _change_counts(it)) for it in self._repo.log(start, take=limit + 2))

        # A cursor names the last version that was shown.
        items = ((_version(it) | more, [it.id]) for it, more in entries if it.id != start)
        shown, following = page(items, limit)
        return self._with_warning({"versions": shown, "next_cursor": following})

    def memory_rollback(self, to: Ref, dry_run: bool = False) -> Result:
        """Put the whole memory back as it was. Later writes stay in history, so this is undoable.

        To take back one write and keep the later ones, use memory_revert.
        """
        repo = for_caller(self._repo)
        if not dry_run and repo.at().version is None and repo.at(to).version:
            # Give the timeline an empty first version. If its first version were a captured one, it
            # would count as captured, and refuse every later write.
            repo.snapshots.create(description="Empty, before the first rollback")
        return self._undo_result(repo.restore(to, dry_run=dry_run, head_only=True))

    def memory_revert(
        self,
        version: Annotated[str, Field(description="From memory_history; or a range, `A..B`")],
        dry_run: bool = False,
    ) -> Result:
        """Take back one write and keep all later ones. If they conflict, nothing changes."""
        try:
            result = for_caller(self._repo).revert(version, dry_run=dry_run, head_only=True)
        except Conflict as conflict:
            hint = "Revert the later writes first, or delete what is wrong."
            raise Conflict(shortened(str(conflict)), hint=hint) from None
        return self._undo_result(result)

    def _changes(
        self, collection: str, key: str, start: str, limit: int
    ) -> Iterator[tuple[Version, Result]]:
        for entry in self._repo.history(key, collection=collection, at=start, take=limit + 2):
            gap = {"gap": "Versions just before this one have expired."} if entry.gap else {}
            yield entry.version, (to_json(entry.change) or {}) | gap

    def _id_of_ref(self, ref: str) -> str:
        """Resolve a REF to an id, so that later pages show the same diff even if head moves."""
        found = self._repo.snapshots.get(ref) or self._repo.at(ref).version
        return found.id if found else ref

    def _undo_result(self, restore: Restore) -> Result:
        result: Result = {"applied": restore.applied, "message": shortened(restore.message)}
        if restore.changes is not None:
            result |= _counts(restore.changes)
        if restore.version:
            result["version"] = restore.version.id[:_SHORT_ID_CHARACTERS]
            for parent in restore.version.parents:
                result["to_undo_roll_back_to"] = parent[:_SHORT_ID_CHARACTERS]
        return self._with_warning(result)

    def _with_warning(self, result: Result) -> Result:
        return result | {"warning": warning} if (warning := self._warning()) else result


def _counts(diff: Diff) -> Result:
    return {"total": str(diff), "summary": shortened(to_json(diff.summary))}


def _change_counts(version: Version) -> Result:
    return {"changes": {name: str(it) for name, it in (version.changes or {}).items()}}


def _version(version: Version) -> Result:
    facts = {name: to_json(getattr(version, name)) for name in ("time", "author", "message")}
    return {"version": version.id[:_SHORT_ID_CHARACTERS], **facts}


def _checkpoint(snapshot: Snapshot) -> Result:
    names = ("id", "name", "description", "created_at", "created_by", "counts")
    return {name: to_json(getattr(snapshot, name)) for name in names}
