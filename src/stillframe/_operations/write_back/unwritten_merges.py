"""Restoring a merge that moved only head, such as a pull's, and so has no files of its own."""

from stillframe._core.merge_bases import divergence
from stillframe._merge.three_way import Merged
from stillframe._operations.write_back.job import Job
from stillframe._operations.write_back.merging import restore_part
from stillframe._operations.write_back.steps import Step
from stillframe._records.reader import StateReader
from stillframe._records.selection import EVERYTHING


def as_edits(job: Job, present: StateReader) -> Merged | None:
    """Return the changes that make the present files hold such a merge, or None if it is not one.

    Editing the files keeps their comments and layout, which writing the records anew would lose.
    """
    version = job.origin.version
    if job.request.action != "restore" or job.content.originals or not present.holding.originals:
        return None
    if not (version and version.source and len(version.parents) == 2):
        return None
    if version.source.format != job.source.format or job.format.splice is None:
        return None

    merged = restore_part(job.staged.blocks, present, job.content, selection=EVERYTHING)
    if merged.holding.state != job.content.state:
        return None

    versions = job.context.store.versions
    ours, theirs = map(versions.require, version.parents)
    job.earlier = [it.holding for it in (theirs, ours) if not it.expired]
    if present.holding.originals == ours.holding.originals and not theirs.expired:
        # The other side's edits to comments can come too.
        bases = divergence(versions, [ours], theirs).bases
        if len(bases) == 1 and not bases[0].expired:
            job.whole_step = Step(before=theirs.holding, after=bases[0].holding)
    return merged
