"""Writing a state to files: read what is there, draft new files, show the plan, and replace."""

from collections.abc import Iterator
from contextlib import closing

from stillframe._core import recorded_locations
from stillframe._merge.three_way import Merged
from stillframe._operations.capture import members
from stillframe._operations.capture.capture import file_name
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.write_back import safety_file, unwritten_merges
from stillframe._operations.write_back.commits import require_current_source
from stillframe._operations.write_back.drafting import Drafted, Drafter
from stillframe._operations.write_back.existing_files import ExistingFiles
from stillframe._operations.write_back.file_replacer import FileReplacer, needs_safety_file
from stillframe._operations.write_back.job import Job, Restore, with_warnings
from stillframe._operations.write_back.plain_disk import ExistingTree
from stillframe._operations.write_back.plain_files import TreeDrafter
from stillframe._operations.write_back.workspace import Workspace
from stillframe._records.file_records import FILES
from stillframe._records.roots import EMPTY


def write_files(job: Job) -> Restore:
    present = ExistingTree(job) if job.source.format == FILES else ExistingFiles(job)
    now = job.staged.reader(present.parsed or EMPTY)
    if job.merge:
        require_current_source(job, now.holding)
    merged = job.merge(job.staged.blocks, now) if job.merge else None
    wanted = job.staged.reader(merged.holding if merged else job.content)

    with closing(Workspace(job.context)) as workspace:
        if isinstance(present, ExistingTree):
            drafted = TreeDrafter(job, workspace, present, now).run(wanted)
        else:
            drafter = Drafter(job, workspace, present)
            edits = merged or unwritten_merges.as_edits(job, now)
            drafted = drafter.in_place(now, edits) if edits else drafter.whole(wanted)

        plan = _plan(job, workspace, present, drafted, merged)
        if merged and not (plan.written or plan.removed or job.second_parent):
            return job.nothing_to_do(plan)

        plan = with_warnings(plan, *_files_left_out(job, drafted))
        if needs_safety_file(job, present, plan):
            plan = safety_file.checked_plan(job, plan, wanted)
        if not job.request.goes_ahead(plan):
            return plan
        return FileReplacer(job, workspace, present, drafted).run(plan)


def _plan(
    job: Job, workspace: Workspace, present: ExistingFiles, drafted: Drafted, merged: Merged | None
) -> Restore:
    new = job.staged.reader(drafted.result)
    old_has_records = present.parsed is not None or not present.files
    new_has_records = not (new.originals and new.originals.format is None)
    changes = None
    if old_has_records and new_has_records and not job.is_export:
        old = job.staged.reader(present.parsed or EMPTY)
        changes = Diff(old, new, file_name=file_name(job.source))

    return job.plan(
        merged,
        changes=changes,
        target=recorded_locations.shown(job.context, job.source),
        written=tuple(map(str, workspace.replacement.temporaries)),
        removed=tuple(map(str, drafted.removals)),
        losses=tuple(drafted.draft.losses),
        warnings=(*present.warnings, *drafted.draft.warnings, *workspace.replacement.warnings()),
    )


def _files_left_out(job: Job, drafted: Drafted) -> Iterator[str]:
    source, last = job.source, job.head.source if job.head else None
    if last and (dropped := [it for it in last.locations if it not in source.locations]):
        yield (
            f"Timeline {job.timeline} now follows {', '.join(source.locations)}."
            f" Left alone, and no longer part of its source: {', '.join(dropped)}."
        )

    yield from members.later_format_warnings(job.context, source)

    if source.kind == "folder" and source.format != FILES and not job.replaces_members:
        others = members.member_files(job.context, source).keys() - drafted.draft.paths.keys()
        if others:
            yield (
                f"{source.locations[0]} holds other {source.format} files, which are left alone"
                f" and would be read along with the new ones: {', '.join(sorted(others))}."
            )
