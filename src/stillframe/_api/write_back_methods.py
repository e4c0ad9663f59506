"""The methods of `Repository` that write a stored state to head, a file or a database."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from stillframe._api import lazy
from stillframe._core import restore_journal
from stillframe._core.access import performing
from stillframe._core.context import Context
from stillframe._core.name_rules import several
from stillframe._core.refs import Ref
from stillframe._core.restore_journal import InterruptedRestore


class WriteBackMethods:
    _context: Context

    def restore(
        self,
        ref: Ref,
        *,
        to: lazy.Location | None = None,
        only: lazy.Names = (),
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
        on_conflict: lazy.Names = "stop",
        conflicts: lazy.Location | None = None,
        resolve: lazy.Resolutions | None = None,
        embed: lazy.Embed | None = None,
        message: str | None = None,
        dry_run: bool = False,
        lossy: bool = False,
        head_only: bool = False,
        allow_masked: bool = False,
        safety_file: lazy.Location | None = None,
        confirm: Callable[[lazy.Restore], bool] | None = None,
    ) -> lazy.Restore:
        """Append a version with an old state, and write it to the timeline's source if it has one.

        With `only`, `type`, `field` or `where`, just the chosen records go back, as in `revert`.

        `to` writes elsewhere and leaves head alone; `head_only` does the reverse. `confirm` is
        shown the plan, and stops the restore by returning False. Writing a masked state over
        real data needs `allow_masked`, and a new `safety_file` for a copy of that data.
        """
        from stillframe._operations.write_back import requests
        from stillframe._operations.write_back.job import Request
        from stillframe._records.selection import Selection

        request = Request(
            action="restore",
            ref=ref,
            to=to,
            selection=Selection.of(only=only, type=type, field=field, where=where),
            on_conflict=several(on_conflict),
            conflicts=conflicts,
            resolve=resolve,
            embed=embed,
            message=message,
            dry_run=dry_run,
            lossy=lossy,
            head_only=head_only,
            allow_masked=allow_masked,
            safety_file=safety_file,
            confirm=confirm,
        )
        return requests.run(self._context, request)

    def revert(
        self,
        ref: Ref,
        *,
        only: lazy.Names = (),
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
        by: str | None = None,
        thread: str | None = None,
        with_derived: bool = False,
        follow_renames: bool = False,
        on_conflict: lazy.Names = "stop",
        conflicts: lazy.Location | None = None,
        resolve: lazy.Resolutions | None = None,
        embed: lazy.Embed | None = None,
        message: str | None = None,
        dry_run: bool = False,
        lossy: bool = False,
        head_only: bool = False,
        allow_masked: bool = False,
        safety_file: lazy.Location | None = None,
        confirm: Callable[[lazy.Restore], bool] | None = None,
    ) -> lazy.Restore:
        """Undo one version, or the range `A..B`, and keep all later edits.

        `only`, `type`, `field` and `where` choose the changes, and `by` and `thread` whose versions
        are undone. `with_derived` also undoes, whole, each version that may be derived from those
        changes; see `history`. An agent's checkpoints are not touched. With `follow_renames`, a
        renamed entity takes its later edges and edits back to its old key.

        Where a later edit is in the way, `on_conflict` decides: "stop" raises
        `Conflict`, "keep" leaves that edit, "take" overwrites it, and "FIELD=keep", "take",
        "union", "max" or "min" decides for one field. `conflicts` names a file to list them in as
        JSON. `resolve` takes that file or list back, with a "choice" or a "value" for each.

        `embed` turns a list of texts into their vectors, and may be async. It is called for the
        merged texts of a LightRAG folder that have no stored vector.
        """
        from stillframe._operations.write_back import requests
        from stillframe._operations.write_back.job import Request
        from stillframe._records.selection import Selection

        request = Request(
            action="revert",
            ref=ref,
            by=by,
            thread=thread,
            with_derived=with_derived,
            follow_renames=follow_renames,
            selection=Selection.of(only=only, type=type, field=field, where=where),
            on_conflict=several(on_conflict),
            conflicts=conflicts,
            resolve=resolve,
            embed=embed,
            message=message,
            dry_run=dry_run,
            lossy=lossy,
            head_only=head_only,
            allow_masked=allow_masked,
            safety_file=safety_file,
            confirm=confirm,
        )
        return requests.run(self._context, request)

    def merge(
        self,
        ref: Ref,
        *,
        only: lazy.Names = (),
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
        on_conflict: lazy.Names = "stop",
        conflicts: lazy.Location | None = None,
        resolve: lazy.Resolutions | None = None,
        embed: lazy.Embed | None = None,
        message: str | None = None,
        dry_run: bool = False,
        lossy: bool = False,
        head_only: bool = False,
        allow_masked: bool = False,
        safety_file: lazy.Location | None = None,
        confirm: Callable[[lazy.Restore], bool] | None = None,
    ) -> lazy.Restore:
        """Join a timeline, or any other REF, into this timeline as a version with two parents.

        The source is written, if there is one. Merging again brings only what is new. With `only`,
        `type`, `field` or `where`, just the chosen changes come, and the rest stays unmerged.

        Conflicts are decided as in `revert`: "keep" leaves this side's value, and "take" lets the
        other side's win.
        """
        from stillframe._operations.write_back import requests
        from stillframe._operations.write_back.job import Request
        from stillframe._records.selection import Selection

        request = Request(
            action="merge",
            ref=ref,
            selection=Selection.of(only=only, type=type, field=field, where=where),
            on_conflict=several(on_conflict),
            conflicts=conflicts,
            resolve=resolve,
            embed=embed,
            message=message,
            dry_run=dry_run,
            lossy=lossy,
            head_only=head_only,
            allow_masked=allow_masked,
            safety_file=safety_file,
            confirm=confirm,
        )
        return requests.run(self._context, request)

    def export(
        self,
        ref: Ref,
        target: lazy.Location,
        *,
        format: str | None = None,
        options: Mapping[str, str] | None = None,
        mask: lazy.Masking | None = None,
        lossy: bool = False,
        dry_run: bool = False,
        allow_masked: bool = False,
        safety_file: lazy.Location | None = None,
        confirm: Callable[[lazy.Restore], bool] | None = None,
    ) -> lazy.Restore:
        """Write a state in any format. Unless `lossy`, raise `DataLoss` if anything is lost."""
        from stillframe._operations.write_back import requests
        from stillframe._operations.write_back.job import Request

        request = Request(
            action="export",
            ref=ref,
            to=target,
            format=format,
            options=options,
            mask=mask,
            dry_run=dry_run,
            lossy=lossy,
            allow_masked=allow_masked,
            safety_file=safety_file,
            confirm=confirm,
        )
        return requests.run(self._context, request)

    def interrupted_restores(self) -> list[InterruptedRestore]:
        """Return the restores that began to write their target and did not finish."""
        with performing(self._context, "read"):
            return restore_journal.interrupted(self._context)
