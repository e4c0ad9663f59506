"""The tools that take writes back, or merge them. A docstring here is what the agent reads."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

from pydantic import Field

from stillframe import Conflict, InvalidInput, Restore
from stillframe._api.json_forms import to_json
from stillframe._mcp.arguments import (
    DEFAULT_LIMIT,
    Conditions,
    Cursor,
    Fields,
    Limit,
    OnConflict,
    Only,
    Ref,
    Resolutions,
    Result,
    Types,
)
from stillframe._mcp.explanations import change_data, explanation_of
from stillframe._mcp.pages import counts_of, decode_cursor, page, shortened, whole_items
from stillframe._mcp.session import MemorySession
from stillframe._mcp.versions import short_id

_WOULD_BE = {"added": "would be added", "removed": "would be removed", "modified": "would change"}


class UndoTools:
    def __init__(self, session: MemorySession) -> None:
        self._session = session

    def memory_rollback(
        self,
        to: Ref,
        dry_run: bool = False,
        only: Only = (),
        type: Types = (),
        field: Fields = (),
        where: Conditions = (),
        on_conflict: OnConflict = "stop",
        resolve: Resolutions = (),
        limit: Limit = DEFAULT_LIMIT,
        cursor: Cursor = "",
    ) -> Result:
        """Put the memory, or the chosen part of it, back as it was. This can be undone.

        With dry_run, it lists the records that would change. To take back one write and keep the
        later ones, use memory_revert.
        """
        repo = self._session.for_caller()
        if not dry_run and repo.at().version is None and repo.at(to).version:
            # Give the timeline an empty first version. If its first version were a captured one, it
            # would count as captured, and refuse every later write.
            repo.snapshots.create(description="Empty, before the first rollback")

        undo = partial(
            repo.restore,
            to,
            only=only,
            type=type,
            field=field,
            where=where,
            on_conflict=on_conflict,
            resolve=resolve,
        )
        return self._run(undo, dry_run, limit, cursor)

    def memory_revert(
        self,
        version: Annotated[str, Field(description="From memory_history; or a range, `A..B`")],
        dry_run: bool = False,
        only: Only = (),
        type: Types = (),
        field: Fields = (),
        where: Conditions = (),
        by: Annotated[
            str | None, Field(description="In a range, only this author's writes")
        ] = None,
        thread: Annotated[
            str | None, Field(description="In a range, only this LangGraph thread's writes")
        ] = None,
        with_derived: Annotated[
            bool, Field(description="Also undo what LangGraph threads wrote after reading it")
        ] = False,
        follow_renames: Annotated[
            bool, Field(description="In undoing a rename, move later relations to the old name")
        ] = False,
        on_conflict: OnConflict = "stop",
        resolve: Resolutions = (),
        limit: Limit = DEFAULT_LIMIT,
        cursor: Cursor = "",
    ) -> Result:
        """Take back one write and keep all later ones. If they conflict, nothing changes.

        All that the write did goes, good facts too, unless you choose a part. Call it with dry_run
        first, to see the records that would change.
        """
        undo = partial(
            self._session.for_caller().revert,
            version,
            only=only,
            type=type,
            field=field,
            where=where,
            by=by,
            thread=thread,
            with_derived=with_derived,
            follow_renames=follow_renames,
            on_conflict=on_conflict,
            resolve=resolve,
        )
        return self._run(undo, dry_run, limit, cursor)

    def memory_merge(
        self,
        timeline: Annotated[str, Field(description="A timeline, a checkpoint or a version")],
        dry_run: bool = False,
        only: Only = (),
        type: Types = (),
        field: Fields = (),
        where: Conditions = (),
        on_conflict: Annotated[
            str | Sequence[str],
            Field(
                description="Where the sides clash: `stop`, `keep` this side, or `take` the other."
                " For one field, `FIELD=keep`, `take`, `union`, `max` or `min`"
            ),
        ] = "stop",
        resolve: Resolutions = (),
        limit: Limit = DEFAULT_LIMIT,
        cursor: Cursor = "",
    ) -> Result:
        """Bring another timeline's writes into this memory. If they conflict, nothing changes.

        Merging again brings only what is new. With dry_run, it lists the records that would change.
        """
        merge = partial(
            self._session.for_caller().merge,
            timeline,
            only=only,
            type=type,
            field=field,
            where=where,
            on_conflict=on_conflict,
            resolve=resolve,
        )
        return self._run(merge, dry_run, limit, cursor)

    def _run(self, undo: Callable[..., Restore], dry_run: bool, limit: int, cursor: str) -> Result:
        if cursor and not dry_run:
            raise InvalidInput("A cursor pages through a dry run. Nothing was changed.")
        try:
            restore = undo(dry_run=dry_run, head_only=True)
        except Conflict as error:
            raise _with_data(error) from None

        result: Result = {"applied": restore.applied, "message": shortened(restore.message)}
        if restore.changes is not None:
            result |= counts_of(restore.changes)
        if restore.conflicts:
            result["decided_conflicts"] = shortened(to_json(restore.conflicts))
        if restore.warnings:
            result["notes"] = shortened(to_json(restore.warnings))
        if dry_run and restore.changes and not cursor:
            result |= explanation_of(restore.changes)
        if dry_run:
            result |= _preview(restore, limit, cursor)
        if restore.version:
            result["version"] = short_id(restore.version.id)
            for parent in restore.version.parents[:1] if restore.undo else ():
                result["to_undo_roll_back_to"] = short_id(parent)
        return self._session.with_warning(result)


def _preview(plan: Restore, limit: int, cursor: str) -> Result:
    if not plan.changes:
        return {"message": "This would change nothing."}

    collection, key = decode_cursor(cursor, 2) if cursor else ("", "")
    changes = plan.changes.changes(after=(collection, key) if cursor else None)
    shown, following = page(((change_data(it), [it.collection, it.key]) for it in changes), limit)
    for change in shown:
        for item in (change, *change.get("fields", ())):
            if isinstance(item, dict) and "change" in item:
                item["change"] = _WOULD_BE[item["change"]]

    message = (
        "Nothing was changed. Without dry_run, every one of these changes would be made."
        " To make only some, choose them with only, type, field or where."
    )
    return {"message": message, "changes": shown, "next_cursor": following}


def _with_data(error: Conflict) -> Conflict:
    """Return the error with its conflicts as JSON, which `resolve` takes back."""
    message = shortened(str(error))
    if conflicts := whole_items(map(to_json, error.details)):
        data = json.dumps(conflicts, ensure_ascii=False)
        message += f"\nConflicts, {len(conflicts):,} of {len(error.details):,}: {data}\n"
    return Conflict(message, hint=error.hint)
