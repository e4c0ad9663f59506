"""The methods of `Repository` that check, trim and erase what is stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from stillframe._api import lazy
from stillframe._core.access import performing, require
from stillframe._core.audit import AuditEntry, read_audit
from stillframe._core.context import Context
from stillframe._core.policy import DEFAULT_GRACE, Retention
from stillframe._core.refs import Ref


class UpkeepMethods:
    _context: Context

    def prune(
        self,
        retention: Retention | None = None,
        *,
        dry_run: bool = False,
        confirm: Callable[[lazy.Pruning], bool] | None = None,
    ) -> lazy.Pruning:
        """Apply retention rules, which by default are the policy's.

        If a timeline was chosen, only that one is pruned. `confirm` is shown the plan, and cancels
        it by returning False.
        """
        from stillframe._operations.upkeep.retention import Pruning, prune

        retention = retention or self._context.policy.retention
        with performing(self._context, "prune"):
            if retention is None:
                return Pruning()
            return prune(self._context, retention, dry_run=dry_run, confirm=confirm)

    def gc(self, *, grace: timedelta = DEFAULT_GRACE) -> lazy.GarbageCollection:
        """Purge snapshots that were deleted at least `grace` ago, and free unused blocks."""
        from stillframe._operations.upkeep.garbage import collect_garbage

        with performing(self._context, "gc"):
            return collect_garbage(self._context, grace)

    def forget(
        self,
        keys: lazy.Names = (),
        *,
        only: lazy.Names = (),
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
        text: lazy.Names = (),
        with_source: bool = False,
        dry_run: bool = False,
        confirm: Callable[[lazy.Erasure], bool] | None = None,
    ) -> lazy.Erasure:
        """Erase records, fields or a text from every version of every timeline. This has no undo.

        `keys` name records, and the selection is as in `diff`. `text` goes wherever it occurs, in
        any letter case. `with_source` erases from the timelines' sources too. `confirm` is shown
        the plan, and cancels it by returning False. The receipt is `ok` if a search of all that is
        stored then finds nothing.
        """
        from stillframe._operations.erase.erased_text import checked_texts
        from stillframe._operations.erase.forget import forget
        from stillframe._records.selection import Selection

        narrowing = Selection.of(only=only, type=type, field=field, where=where)
        selection = replace(narrowing, only=Selection.of(only=keys).only + narrowing.only)
        with performing(self._context, "forget"):
            return forget(
                self._context,
                selection,
                checked_texts(text, has_selection=bool(narrowing)),
                with_source=with_source,
                dry_run=dry_run,
                confirm=confirm,
            )

    def verify(self, *, expect: Ref | None = None) -> lazy.Verification:
        """Check all stored data for damage. `expect` names a version that must be in history."""
        from stillframe._operations.upkeep.verification import verify

        require(self._context, "verify")
        return verify(self._context, expect)

    def audit(
        self,
        *,
        actor: str | None = None,
        action: str | None = None,
        outcome: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        skip: int = 0,
        take: int = 50,
    ) -> list[AuditEntry]:
        """Return the lines of the audit log that match, newest first."""
        with performing(self._context, "audit"):
            return read_audit(
                self._context,
                actor=actor,
                action=action,
                outcome=outcome,
                since=since,
                until=until,
                skip=skip,
                take=take,
            )
