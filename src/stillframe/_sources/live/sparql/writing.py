"""Taking an endpoint from one set of quads to another, and checking that it got there."""

from contextlib import suppress

from stillframe._errors import DataLoss, StillframeError, StorageError
from stillframe._sources.live.interface import (
    PartlyWritten,
    WriteProgress,
    kept_writes_of_others,
    written_since_read,
)
from stillframe._sources.live.sparql.client import RequestRefused, SparqlClient
from stillframe._sources.live.sparql.dataset import Contents, Dataset
from stillframe._sources.live.sparql.quad_lines import QuadLines
from stillframe._sources.live.sparql.read_back import Verdict, judge
from stillframe._sources.live.sparql.update_plan import UpdatePlan
from stillframe._sources.live.sparql.updates import DROP_SCRATCH


class EndpointWriter:
    """Writes by difference. The protocol has no transactions, so each write is read back."""

    def __init__(self, client: SparqlClient, dataset: Dataset, batch_quads: int) -> None:
        self._client = client
        self._dataset = dataset
        self._batch_quads = batch_quads

    def write(
        self, before: Contents, wanted: QuadLines, progress: WriteProgress | None, *, lossy: bool
    ) -> tuple[QuadLines, list[str]]:
        """Return the quads that head is to hold, and any warnings."""
        if not (before.has_scratch or wanted.differs_from(before.lines)):
            return wanted, []

        location = self._client.location
        self._client.find_update_url()
        found, verdict = self._change(before.lines, wanted, progress)
        if verdict.respelled and not lossy and not verdict.has_other_changes:
            self._take_back(found, before.lines)
            raise DataLoss(
                f"{location} does not keep some literals as they are spelled. The write was taken"
                " back, so nothing is changed.",
                losses=verdict.respelled,
                hint="`lossy=True` accepts the store's own spelling.",
            )
        if verdict.respelled and not lossy:
            raise PartlyWritten(f"{location} was written, but {verdict.respelled[0]}.")

        warnings = [f"{it}." for it in verdict.respelled]
        if verdict.has_other_changes:
            warnings.append(kept_writes_of_others(location))
        return found if verdict.respelled else wanted, warnings

    def _take_back(self, found: QuadLines, before: QuadLines) -> None:
        try:
            is_back = not found.differs_from(before) or self._change(found, before)[1] == Verdict()
        except StillframeError:
            is_back = False
        if not is_back:
            raise PartlyWritten(
                f"{self._client.location} respelled some literals, and the write could not be"
                " taken back."
            )

    def _change(
        self, before: QuadLines, wanted: QuadLines, progress: WriteProgress | None = None
    ) -> tuple[QuadLines, Verdict]:
        """Send the difference, and return what the endpoint then holds."""
        location = self._client.location
        plan = UpdatePlan(self._client, self._dataset, before, wanted)
        try:
            if plan.needs_tags:
                self._tag(plan)
            present = self._dataset.read(with_tags=plan.needs_tags)
            if present.lines.differs_from(before):
                raise written_since_read(location)
            if not plan.has_its_tags(present.tags):
                raise StorageError(
                    f"{location} did not keep the temporary names that its blank nodes need in"
                    " order to be removed. Nothing was changed."
                )

            found = self._send(present, plan, progress)
        except BaseException:
            if plan.needs_tags:
                with suppress(StillframeError):
                    self._client.update(DROP_SCRATCH)
            raise

        verdict = judge(wanted, found, (plan.removed, plan.added))
        if verdict.fault and not found.differs_from(before):
            raise StorageError(f"{location} accepted the update, but nothing was changed.")
        if verdict.fault:
            raise PartlyWritten(
                f"After the update, {location} {verdict.fault}. Either another program wrote there"
                " at the same moment, or the server does not store what it is given."
            )
        return found, verdict

    def _tag(self, plan: UpdatePlan) -> None:
        try:
            self._client.update(plan.tagging())
        except StorageError as error:
            raise StorageError(
                f"The blank nodes to remove could not be given temporary names. Nothing was"
                f" changed. {error}"
            ) from error

    def _send(
        self, present: Contents, plan: UpdatePlan, progress: WriteProgress | None
    ) -> QuadLines:
        """Send the updates, and read the endpoint back."""
        total = sum(1 for _ in plan.updates(self._batch_quads))
        location, done = self._client.location, 0
        try:
            for update in plan.updates(self._batch_quads):
                operations = [update.text(self._dataset.default_name, present.tags)]
                if present.has_scratch and done + 1 == total:
                    operations.append(DROP_SCRATCH)
                self._client.update(" ;\n".join(filter(None, operations)) or DROP_SCRATCH)
                done += 1
                if progress:
                    progress(done, total)
            return self._dataset.read().lines
        except StillframeError as error:
            if not done and isinstance(error, RequestRefused) and self._still_holds(present.lines):
                raise StorageError(
                    f"The update was refused. Nothing was changed. {error}", hint=error.hint
                ) from error
            if done == total:
                fact = f"{location} was written, but could not be read back"
            else:
                fact = f"Writing to {location} stopped at update {done + 1:,} of {total:,}"
            raise PartlyWritten(f"{fact}, so it may hold some of the changes. {error}") from error

    def _still_holds(self, lines: QuadLines) -> bool:
        with suppress(StillframeError):
            return not self._dataset.read().lines.differs_from(lines)
        return False
