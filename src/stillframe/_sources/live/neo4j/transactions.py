"""Committing a plan: in one transaction if it fits, otherwise in batches.

No record of progress is kept, in the database or outside it. Whatever was committed is a valid
graph, so the same restore finds what is left to do, and the safety snapshot undoes what was done.
"""

from contextlib import closing

import neo4j
from neo4j.exceptions import ConstraintError, ServiceUnavailable, SessionExpired, TransientError

from stillframe._errors import Conflict, StillframeError, StorageError
from stillframe._records.keys import id_of
from stillframe._records.record import RecordChange
from stillframe._sources.live.interface import PartlyWritten, WriteProgress
from stillframe._sources.live.neo4j import schema
from stillframe._sources.live.neo4j.checked_writes import CheckedWriter
from stillframe._sources.live.neo4j.connection import DRIVER_ERRORS, cause_of, hint_for
from stillframe._sources.live.neo4j.nodes_by_key import NodesByKey
from stillframe._sources.live.neo4j.schema_checks import satisfies
from stillframe._sources.live.neo4j.write_plan import WritePlan

TRANSACTION_STEPS = 50_000
TRANSACTION_BYTES = 32 * 1024 * 1024
BATCH_STEPS = 5_000
BATCH_BYTES = 4 * 1024 * 1024

_INDEX_WAIT_SECONDS = 3600


class PlanRunner:
    """Commits one plan, and reports progress after each commit."""

    def __init__(
        self,
        session: neo4j.Session,
        plan: WritePlan,
        captured: NodesByKey,
        progress: WriteProgress | None,
    ) -> None:
        self._session = session
        self._plan = plan
        self._captured = captured
        self._progress = progress
        self._done = 0
        self._total = len(plan.to_drop) + plan.size + len(plan.to_create)

    def run(self) -> list[RecordChange]:
        """Carry out the plan, and return the schema records that the server spells in its own way.

        Schema commands come before and after the data, since no transaction may mix the two.
        """
        try:
            for record in self._plan.to_drop:
                schema.drop(self._session, record)
                self._count_committed(1)

            if self._plan.size and not self._in_one_transaction():
                self._in_batches()

            for record in self._plan.to_create:
                schema.create(self._session, record)
                self._count_committed(1)
            return self._checked_schema()
        except (*DRIVER_ERRORS, Conflict, StorageError) as error:
            raise self._explain_stop(error) from error

    def _in_one_transaction(self) -> bool:
        """Commit all steps at once. Return False, with nothing changed, if they are too many."""
        if self._plan.size > TRANSACTION_STEPS or self._plan.size_bytes > TRANSACTION_BYTES:
            return False

        try:
            with (
                closing(CheckedWriter(self._captured)) as writer,
                self._session.begin_transaction() as transaction,
            ):
                for phase, steps in self._plan.groups(BATCH_STEPS, BATCH_BYTES):
                    writer.write(transaction, phase, steps)
        except TransientError as error:
            if "Memory" in (error.code or ""):
                return False
            raise

        self._count_committed(self._plan.size)
        return True

    def _in_batches(self) -> None:
        with closing(CheckedWriter(self._captured)) as writer:
            for phase, steps in self._plan.groups(BATCH_STEPS, BATCH_BYTES):
                with self._session.begin_transaction() as transaction:
                    writer.write(transaction, phase, steps)
                self._count_committed(len(steps))

    def _checked_schema(self) -> list[RecordChange]:
        """Check that the schema changed as planned, and wait until new indexes are filled."""
        if not (self._plan.to_drop or self._plan.wanted_schema):
            return []

        present = {record[:2]: record for record in schema.read_schema(self._session)}
        made = [RecordChange(it, present.pop(it[:2], None)) for it in self._plan.wanted_schema]
        for wanted, (_, found) in zip(self._plan.wanted_schema, made, strict=True):
            if not satisfies(found, wanted):
                raise StorageError(f"Neo4j did not create {wanted.key} as it was asked to.")
            if wanted.collection == schema.INDEXES and wanted.value["kind"] != schema.NO_LOOKUP:
                self._session.run(
                    "CALL db.awaitIndex($name, $seconds)",
                    name=id_of(wanted.key),
                    seconds=_INDEX_WAIT_SECONDS,
                ).consume()

        for unwanted in self._plan.to_drop:
            if unwanted[:2] in present:
                raise StorageError(f"Neo4j did not drop {unwanted.key}.")
        return [it for it in made if it.old != it.new]

    def _count_committed(self, steps: int) -> None:
        self._done += steps
        if self._progress:
            self._progress(self._done, self._total)

    def _explain_stop(self, error: Exception) -> StillframeError:
        """Return the error to raise, which says whether anything has been committed."""
        cause = cause_of(error)
        if self._done or isinstance(error, ServiceUnavailable | SessionExpired):
            return PartlyWritten(
                f"{cause}. The write stopped: {self._done:,} of {self._total:,} steps are known"
                " to be committed, and more may have been."
            )

        message = f"{cause}. Nothing was changed."
        if isinstance(error, Conflict):
            return Conflict(message, conflicts=error.conflicts, hint="Run the same command again.")
        if isinstance(error, ConstraintError):
            return Conflict(message)
        return StorageError(message, hint=hint_for(error))
