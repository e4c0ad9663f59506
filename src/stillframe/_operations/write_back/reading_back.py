"""Checking drafted files, by parsing them as a later capture would."""

from collections.abc import Iterable

from stillframe._core.staged_work import Staged
from stillframe._errors import DataLoss, InvalidInput
from stillframe._masking import outgoing
from stillframe._operations.capture.members import Members, digests_of
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.splicing import has_local_ids
from stillframe._operations.write_back.job import Job
from stillframe._operations.write_back.loss_report import describe_losses
from stillframe._records.file_records import BYTES, FILES
from stillframe._records.reader import StateReader
from stillframe._records.record import RecordChange
from stillframe._storage.rows import Holding


def read_back(job: Job, wanted: StateReader, files: Members, losses: list[str]) -> Holding:
    """Return what the target will hold, once it has files that were built from `wanted`.

    What they fail to carry is added to `losses`. Raise `DataLoss` unless the user accepts that.
    """
    source = job.source
    follows = job.timeline is not None
    staged = job.staged if follows else job.staged.scratch()
    read_as = source._replace(
        key=() if job.format.keeps_keys and not follows else tuple(wanted.extras.key),
        records_only=source.records_only or not follows,
        masking=wanted.extras.masking if follows else None,
    )

    try:
        result = job.source_reader(read_as, staged).files(files, digests_of(files))
    except InvalidInput as error:
        if follows:
            raise DataLoss(f"The {source.format} file would not read back. {error}") from error
        losses.append(f"it would not read back: {error}")
    else:
        losses += describe_losses(_lost(job, wanted, staged.reader(result)))
    if any(value.get("type") == BYTES for _, value in wanted.items(FILES)):
        losses.append("the content of files that are kept as bytes")

    refuse_losses(job, losses)
    return result if follows else wanted.holding


def if_exact(
    job: Job,
    wanted: StateReader,
    files: Members,
    with_ids: Iterable[RecordChange],
    *,
    unedited: Members,
) -> Holding | None:
    """Return what edited files hold, or None if that is not exactly what is wanted.

    The records that `with_ids` changes must have their local ids too.
    Files that were captured with `salvage=True` still have their damage, and are read that way.
    """
    staged = job.staged if job.timeline else job.staged.scratch()
    read_as = job.source._replace(records_only=job.source.records_only or not job.timeline)
    reader = job.source_reader(read_as, staged)
    holding = _parsed(reader, files)
    if holding is None and _is_damaged(job, unedited):
        holding = _parsed(reader, files, salvage=True)
    if holding is None:
        return None

    written = staged.reader(holding)
    if written.holding.state != wanted.holding.state and (
        not read_as.masking or _lost(job, wanted, written)
    ):
        return None
    if not has_local_ids(written, with_ids):
        return None
    return written.holding if job.timeline else wanted.holding


def _parsed(reader: SourceReader, files: Members, *, salvage: bool = False) -> Holding | None:
    try:
        return reader.files(files, digests_of(files), salvage=salvage)
    except InvalidInput:
        return None


def _is_damaged(job: Job, files: Members) -> bool:
    source = job.source._replace(records_only=True)
    return _parsed(job.source_reader(source, job.staged.scratch()), files) is None


def refuse_losses(job: Job, losses: list[str]) -> None:
    """Raise `DataLoss` for any losses, unless the caller accepts them or only previews."""
    source = job.source
    if losses and not job.request.lossy and not job.request.dry_run:
        hint = "`lossy=True` accepts the loss. The format stillframe carries everything."
        if source.format == FILES:
            hint = "`lossy=True` accepts the loss."
        elif job.is_export and source.kind == "file" and job.format.fills_folder:
            hint = (
                f"One file holds one table: try a folder, with `format={source.format!r}`. {hint}"
            )
        raise DataLoss(
            f"The format {source.format} cannot carry everything. Nothing was written.",
            losses=losses,
            hint=hint,
        )


def _lost(job: Job, wanted: StateReader, written: StateReader) -> Diff:
    """Return what differs in `written`, apart from ids that are derived from masked content."""
    lost = Diff(wanted, written)
    if not (wanted.extras.masking and lost):
        return lost

    scratch, is_keyed = Staged(job.context).blocks, bool(wanted.extras.key)
    old, new = (
        outgoing.without_derived_ids(scratch, side, job.source.format, is_keyed=is_keyed)
        for side in (wanted, written)
    )
    return Diff(old, new)
