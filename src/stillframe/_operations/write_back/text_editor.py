"""Drafting the present files with edits in their text, and keeping only edits that read back."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from stillframe._merge.three_way import Merged
from stillframe._operations.capture.members import Members
from stillframe._operations.splicing import WRONG_RECORDS, Edits
from stillframe._operations.write_back import reading_back, text_edits
from stillframe._operations.write_back.draft_files import Draft
from stillframe._operations.write_back.job import Job
from stillframe._operations.write_back.stored_files import PlainCopies
from stillframe._records.reader import StateReader
from stillframe._records.record import RecordChange
from stillframe._sources import additions
from stillframe._sources.files.splicing import CannotSplice
from stillframe._storage.rows import Holding


class Edited(NamedTuple):
    """What the target will hold, and the names of the files that stay as they are."""

    result: Holding
    stays: Iterable[str]


class TextEditor:
    """Makes a merge's changes in the text of the `existing` files, which hold `present`.

    `prepare` creates the folders that some members need.
    """

    def __init__(
        self,
        job: Job,
        draft: Draft,
        copies: PlainCopies,
        existing: Members,
        present: StateReader,
        merged: Merged,
        prepare: Callable[[Iterable[str]], None],
    ) -> None:
        self._job, self._draft, self._copies = job, draft, copies
        self._existing, self._present, self._merged = existing, present, merged
        self._prepare = prepare
        self._wanted = job.staged.reader(merged.holding)
        self._unzipped = {name: copies.unzipped(it) for name, it in existing.items()}

    def run(self) -> Edited:
        """Merge by line or splice, whichever works first. Raise `CannotSplice` if neither does."""
        by_line = text_edits.merged_by_line(self._job, self._copies, self._unzipped, self._present)
        ways = [partial(self._by_splice, lines_clash=by_line is None)]
        if by_line:
            ways.append(partial(self._checked, by_line, with_ids=self._merged.changes))
            if not text_edits.needs_splice(self._job, self._present, self._merged):
                ways.reverse()

        obstacle = WRONG_RECORDS
        for way in ways:
            try:
                if edited := way():
                    return edited
            except CannotSplice as error:
                obstacle = str(error)
        raise CannotSplice(obstacle)

    def _by_splice(self, *, lines_clash: bool) -> Edited | None:
        job, draft = self._job, self._draft
        if not self._merged.changes:
            draft.warnings += self._warnings_about_lines() if lines_clash else []
            return Edited(self._present.holding, self._unzipped)

        edits, warnings, losses = text_edits.spliced(
            job, self._copies, self._unzipped, self._present, self._merged
        )
        if edited := self._checked(edits, with_ids=()):
            draft.losses += [*losses, *self._losses_of_edit()]
            reading_back.refuse_losses(job, draft.losses)
            draft.warnings += [*warnings, *self._warnings_about_layout(edited.result)]
        return edited

    def _checked(self, edits: Edits, *, with_ids: Sequence[RecordChange]) -> Edited | None:
        """Draft some edits and read them back. If they are not right, discard them."""
        draft = self._draft
        if any("/" in name for name in edits):
            self._prepare(edits)
        for name, its_edits in edits.items():
            if its_edits is not None:
                draft.write_edited(name, self._unzipped.get(name), its_edits)

        stays = {name: it for name, it in self._existing.items() if name not in edits}
        result = reading_back.if_exact(
            self._job, self._wanted, draft.files() | stays, with_ids, unedited=self._existing
        )
        if result is None:
            draft.discard(list(draft.paths))
            return None
        return Edited(result, stays)

    def _warnings_about_lines(self) -> list[str]:
        """Return a warning if the change was to no record, but only to lines that now clash."""
        if self._job.whole_step is None:
            return []
        before, after = self._job.whole_step
        if before.state != after.state or before.originals == after.originals:
            return []
        if self._job.second_parent:
            return ["The other side changed no record, and its text clashes with this side's."]
        return [
            "That version changed only text that is in no record, such as layout"
            " or an index column. That stays, as the same lines were edited later."
        ]

    def _losses_of_edit(self) -> list[str]:
        """Return what the format loses in any edit, by the layouts of the versions concerned.

        A version does not count if its originals were read again for what it lacked.
        """
        job = self._job
        layouts = [
            state.extras.layout
            for state in map(job.staged.reader, (*job.earlier, *job.undone))
            if state.extras.format == job.source.format
            and not (state.originals and additions.missing_from(state))
        ]
        losses = map(job.format.losses_of_edit, (self._wanted.extras.layout, *layouts))
        return list(dict.fromkeys(chain.from_iterable(losses)))

    def _warnings_about_layout(self, result: Holding) -> list[str]:
        job = self._job
        sides = [*job.undone[:1], *job.earlier[:1]]
        if job.whole_step:
            sides = [job.whole_step.after, job.whole_step.before]
        layouts = [job.staged.reader(it).extras.layout for it in (*sides, result)]
        return job.format.warnings_of_merge(*layouts) if sides[1:] else []
