"""A connection to one Neo4j database, which implements `LiveSource`.

Neo4j has no snapshot isolation: a long read sees other clients' commits. Each of the driver's
bookmarks names the newest commit, so equal bookmarks before and after a read show that nothing was
committed during it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import neo4j

from stillframe._records.record import Record, RecordChange
from stillframe._sources.files.interface import Content, Reading
from stillframe._sources.live.interface import (
    MAX_REFUSALS,
    LiveSource,
    Translation,
    WriteProgress,
    kept_writes_of_others,
    not_point_in_time,
    report_change_while_reading,
    written_since_read,
)
from stillframe._sources.live.neo4j import elements, schema
from stillframe._sources.live.neo4j.address import Neo4jAddress
from stillframe._sources.live.neo4j.connection import (
    DRIVER_ERRORS,
    cause_of,
    connect,
    explained,
    refusal_of_memgraph,
)
from stillframe._sources.live.neo4j.elements import NODE, RELATIONSHIP
from stillframe._sources.live.neo4j.graph_records import GraphRecords
from stillframe._sources.live.neo4j.key_rule import KeyRule
from stillframe._sources.live.neo4j.refusals import find_refusals
from stillframe._sources.live.neo4j.server import ServerKind
from stillframe._sources.live.neo4j.transactions import PlanRunner
from stillframe._sources.live.neo4j.translation import ContentTranslator
from stillframe._sources.live.neo4j.value_checks import ValueChecker
from stillframe._sources.live.neo4j.write_plan import WritePlan


@dataclass(frozen=True)
class _FinishedRead:
    """What a read found, which a following write starts from.

    `bookmarks` is None if the database was written to while it was read.
    """

    schema: list[Record]
    graph: GraphRecords
    bookmarks: frozenset[str] | None


class Neo4jDatabase(LiveSource):
    """One Neo4j database. `LiveSource` documents the public methods."""

    def __init__(self, address: Neo4jAddress) -> None:
        self._address = address
        self._last_read: _FinishedRead | None = None
        self._location = address.location
        self._respelled: list[RecordChange] = []

    def read(self, reading: Reading, key: Sequence[str]) -> Iterator[Record]:
        self._forget_read()
        with explained(self._address), self._session() as session:
            if "Memgraph" in ServerKind(session).agent:
                raise refusal_of_memgraph(self._address)
            at_start = _newest_commit(session)

            def stop_if_changed() -> None:
                if not reading.salvage and session.last_bookmarks().raw_values != at_start:
                    report_change_while_reading(self._location, reading)

            definitions = schema.read_schema(session)
            graph = GraphRecords(KeyRule(key, schema.uniqueness_in(definitions)))
            reading.keyed_by = graph.key_rule.description

            yield from definitions
            yield from graph.records(
                elements.scan(session, NODE, stop_if_changed),
                elements.scan(session, RELATIONSHIP, stop_if_changed),
            )
            is_one_moment = _newest_commit(session) == at_start
            stop_if_changed()

        bookmarks = at_start if is_one_moment else None
        self._last_read = _FinishedRead(definitions, graph, bookmarks)
        self._report(reading, self._last_read)

    def translate(
        self, content: Content, notes: Translation, *, is_capture: bool
    ) -> Iterator[Record]:
        last_read = self._finished_read
        with explained(self._address), self._session() as session:
            translator = ContentTranslator(content, ValueChecker(session), notes)
            yield from translator.records(
                last_read.graph.key_rule, last_read.schema, is_capture=is_capture
            )

    def refusals(self, changes: Iterable[RecordChange]) -> list[str]:
        with explained(self._address), self._session() as session:
            checker = ValueChecker(session)
            server = checker.server
            if not server.is_writable:
                return [f"Writing needs Neo4j 5.26 or later, and this is {server.version}"]

            found = find_refusals(changes, self._finished_read.graph.nodes_by_key, checker)
            return list(islice(found, MAX_REFUSALS))

    def apply(self, changes: Iterable[RecordChange], progress: WriteProgress | None) -> list[str]:
        last_read = self._finished_read
        with (
            explained(self._address),
            self._session() as session,
            closing(WritePlan(changes, schema.uniqueness_in(last_read.schema))) as plan,
        ):
            if last_read.bookmarks not in (None, _newest_commit(session)):
                raise written_since_read(self._location)

            nodes = last_read.graph.nodes_by_key
            self._respelled = PlanRunner(session, plan, nodes, progress).run()
            return self._check_totals(session, plan) + self._respelled_warnings()

    def side_effects(self) -> Iterable[RecordChange]:
        return self._respelled

    def close(self) -> None:
        self._forget_read()
        if driver := self.__dict__.pop("_driver", None):
            driver.close()

    @cached_property
    def _driver(self) -> neo4j.Driver:
        return connect(self._address)

    @property
    def _finished_read(self) -> _FinishedRead:
        assert self._last_read, "changes start from a finished read"
        return self._last_read

    def _session(self) -> neo4j.Session:
        # The default is write access, which in a cluster reads from the leader: never stale.
        return self._driver.session(database=self._address.database)

    def _forget_read(self) -> None:
        if self._last_read:
            self._last_read.graph.nodes_by_key.close()
        self._last_read = None

    def _report(self, reading: Reading, last_read: _FinishedRead) -> None:
        """Note whether the read saw one moment, and warn about missing or shared keys."""
        graph = last_read.graph
        reading.layout["point_in_time"] = last_read.bookmarks is not None
        if last_read.bookmarks is None:
            reading.warn(not_point_in_time(self._location))
        if graph.without_key:
            reading.warn(
                f"{graph.without_key} of {graph.node_count} nodes lack {reading.keyed_by}. "
                "They are identified by a constraint or by the default rule."
            )
        if graph.repeated:
            reading.warn(
                f"Some nodes share a key, such as {graph.repeated[0]}. All are kept, and told "
                "apart by their properties and relationships."
            )

    def _respelled_warnings(self) -> list[str]:
        names = ", ".join(new.key for _, new in self._respelled if new)
        return [f"Head has {names} as this release of Neo4j describes it."] if names else []

    def _check_totals(self, session: neo4j.Session, plan: WritePlan) -> list[str]:
        """Return a warning if the counts show that others added or removed elements meanwhile."""
        graph = self._finished_read.graph
        expected = (
            graph.node_count + plan.node_growth,
            graph.relationship_count + plan.relationship_growth,
        )
        try:
            actual = elements.count(session, NODE), elements.count(session, RELATIONSHIP)
        except DRIVER_ERRORS as error:
            return [f"The changes are committed, but the final count failed: {cause_of(error)}."]

        if actual == expected and self._finished_read.bookmarks is not None:
            return []
        return [kept_writes_of_others(self._location)]


def _newest_commit(session: neo4j.Session) -> frozenset[str]:
    """Return the bookmarks of the newest commit.

    The session's next query also waits until that commit is wholly visible.
    """
    session.run("RETURN 1").consume()
    return session.last_bookmarks().raw_values
