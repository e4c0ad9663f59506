"""A restore, revert, merge or export: what was asked, the work on it, and what came of it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from stillframe._core.context import Context
from stillframe._core.refs import Ref, ResolvedRef
from stillframe._core.results import Snapshot, Version
from stillframe._core.staged_work import Staged
from stillframe._merge.conflicts import DecidedConflict
from stillframe._merge.new_vectors import Embed
from stillframe._merge.three_way import Merged
from stillframe._operations.capture.head_commit import TimelinePosition
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.conflict_files import Resolutions
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.write_back.steps import Step
from stillframe._records.reader import StateReader
from stillframe._records.selection import EVERYTHING, Selection
from stillframe._sources import registry
from stillframe._sources.files.interface import FileFormat
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding, SourceRow, VersionRow

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking


@dataclass(frozen=True, kw_only=True)
class Restore:
    """What a restore, a revert, a merge or an export did or, if not `applied`, would do.

    `changes` leads from what was there to what is there now; it is None if the target was not
    read as records. `version` is the new head, if head moved. `undo` holds the arguments of the
    `stillframe` command that takes it all back. `conflicts` are those that were decided, and how.
    """

    message: str
    applied: bool = False
    changes: Diff | None = None
    version: Version | None = None
    safety: Snapshot | None = None
    target: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    undo: tuple[str, ...] | None = None
    conflicts: tuple[DecidedConflict, ...] = ()


class _NothingToDo(str):
    """The message of a result that left everything as it was. Its type says so, not its words."""

    __slots__ = ()


def is_nothing_to_do(result: Restore) -> bool:
    """Return whether a merge found everything already as it was wanted."""
    return isinstance(result.message, _NothingToDo)


def with_warnings(plan: Restore, *warnings: str) -> Restore:
    return replace(plan, warnings=(*plan.warnings, *warnings))


@dataclass(frozen=True, kw_only=True)
class Request:
    """The caller's arguments, which `Repository` documents.

    `if_head` is the id of the version that head must be, where nothing but head is written.
    """

    action: Literal["restore", "revert", "merge", "export"]
    ref: Ref
    to: str | os.PathLike[str] | None = None
    selection: Selection = EVERYTHING
    by: str | None = None
    thread: str | None = None
    with_derived: bool = False
    follow_renames: bool = False
    on_conflict: tuple[str, ...] = ()
    conflicts: str | os.PathLike[str] | None = None
    resolve: Resolutions | None = None
    embed: Embed | None = None
    format: str | None = None
    options: Mapping[str, str] | None = None
    mask: "Masking | None" = None
    message: str | None = None
    dry_run: bool = False
    lossy: bool = False
    head_only: bool = False
    allow_masked: bool = False
    safety_file: str | os.PathLike[str] | None = None
    confirm: Callable[[Restore], bool] | None = None
    if_head: str | None = None

    def goes_ahead(self, plan: Restore) -> bool:
        return not self.dry_run and (self.confirm is None or self.confirm(plan))


class Job:
    """The work on one request, which every step shares.

    The wanted state is `content`, which comes from `origin`, or else what `merge` makes of the
    present one. `command` holds the arguments that would do the same again.

    A job that writes outside the repository has a `source`. `start` is where the timeline that
    follows that source stood at the beginning, if one does.
    """

    source: SourceRow
    start: TimelinePosition | None = None
    merge: Callable[[Blocks, StateReader], Merged] | None = None
    # The one change that a revert takes back in full, with whatever text it changed. To merge is
    # to take back the step from the other side to the merge base.
    whole_step: Step | None = None
    # The version whose history a merge joins. That is worth a version even if no record changes.
    second_parent: VersionRow | None = None
    # The states in whose files a record that returns can be found, the likeliest first.
    earlier: Sequence[Holding] = ()
    # The states that the reverted changes led to.
    undone: Sequence[Holding] = ()

    def __init__(
        self,
        context: Context,
        request: Request,
        origin: ResolvedRef,
        message: str,
        command: tuple[str, ...],
    ) -> None:
        self.context = context
        self.request = request
        self.origin = origin
        self.content = origin.holding
        self.warnings: list[str] = []
        self.message = request.message or message
        self.command = (*command, "--lossy") if request.lossy else command

    @cached_property
    def staged(self) -> Staged:
        return Staged(self.context)

    @property
    def timeline(self) -> str | None:
        return self.start.timeline if self.start else None

    @property
    def head(self) -> VersionRow | None:
        return self.start.head if self.start else None

    @property
    def format(self) -> FileFormat:
        return registry.format_named(self.source.format)

    @property
    def is_export(self) -> bool:
        return self.request.action == "export"

    @property
    def is_unit(self) -> bool:
        """Whether the format's files make sense only together."""
        return self.format.members is not None

    @property
    def replaces_members(self) -> bool:
        """Whether the target's other members are removed.

        An export only adds files to a folder, unless they are a unit.
        """
        return not self.is_export or (self.is_unit and self.source.kind == "folder")

    def plan(self, merged: Merged | None, **fields: Any) -> Restore:
        """Return the plan, with what the merge decided and warned of, if there was one."""
        warnings = (*fields.pop("warnings", ()), *self.warnings)
        if merged is not None:
            warnings += merged.warnings
            fields["conflicts"] = tuple(merged.decided)
        return Restore(message=self.message, warnings=warnings, **fields)

    def nothing_to_do(self, plan: Restore) -> Restore:
        """Return the result of a merge that leaves everything as it is."""
        reason = "all that would change is in conflict, and stays as it is"
        if not plan.conflicts:
            reason = self._why_nothing_changes(plan)
        return replace(plan, message=_NothingToDo(f"There is nothing to do: {reason}"))

    def _why_nothing_changes(self, plan: Restore) -> str:
        if self.request.action == "revert" and not self.request.selection:
            return f"no change of {self.command[1]} is still there"
        place = f" in {', '.join(plan.target)}" if plan.target else ""
        return f"the chosen records{place} are already as they were"

    def source_reader(self, source: SourceRow, staged: Staged) -> SourceReader:
        """Return a reader of `source` that stores its blocks as patches on the nearest version."""
        return SourceReader(self.context, staged, source, self.head or self.origin.version)
