"""More operations to break: those that write to a store on a server. See `operations.py`.

Each store is filled and judged through its own client.
"""

import socket
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch
from urllib.parse import urlsplit

from stillframe import Conflict
from tests.faults.connections import SENDS, await_abandoned_requests, wait_while
from tests.faults.operations import Operation
from tests.support.outside import alone_with, service


class RevertOnServer(Operation):
    """Of a bad change that adds, alters and removes, before an edit that was never captured.

    `put` writes the two values to the store, `found` reads it, and `holding` gives what it should.
    """

    is_finished_by_check = takes_safety = is_atomic = True
    command, options = "revert", None
    # Whether it can stop inside a record, which then stands in the way of running it again.
    splits_records = False

    def start(self, repo):
        self.put(0, 0)
        repo.capture(self.address(), name="first", tags=["keep"], options=self.options)

    def prepare(self, repo):
        super().prepare(repo)
        for bad in (0, self.step):
            self.put(bad, self.step - 1)
            repo.capture()
        self.bad = repo.at().version.id
        self.put(self.step, self.step)
        self.earlier_safety = repo.snapshots.get("safety")

    def run(self, repo):
        getattr(repo, self.command)(self.bad if self.command == "revert" else "first")

    def took_effect(self, repo):
        old = self.holding(self.step, self.step)
        new = self.holding(0, self.step if self.command == "revert" else 0)
        found, interrupted = self.found(), repo.interrupted_restores()
        assert found in (old, new) or not self.is_atomic

        # Head moves twice: to the safety snapshot, and then to what was written.
        held = {self.bad: self.holding(self.step, self.step - 1)}
        if (safety := repo.snapshots.get("safety")) != self.earlier_safety:
            held[safety.version] = old
        head = repo.at().version.id
        is_recorded = head not in held
        assert bool(repo.status()) == (found != held.get(head, new))
        if is_recorded:
            assert found == new and not interrupted
        elif found != old:
            assert [it.undo for it in interrupted] == [("restore", safety.name)]

        # In turn, the write is undone from where it stopped, run again, or finished as it says.
        if not is_recorded and (found == old or self.step % 3):
            try:
                if interrupted and self.step % 3 == 2:
                    command, ref = interrupted[0].finish
                    getattr(repo, command)(ref)
                else:
                    self.run(repo)
            except Conflict as conflict:
                assert self.splits_records and found != old
                assert f"Undo it with `repo.restore({safety.name!r})`" in conflict.hint
                repo.restore(safety.name)
                self.run(repo)
            self._require_settled(repo, new)
        if found != old:
            repo.restore(safety.name)
            self._require_settled(repo, old)
        return is_recorded

    def _require_settled(self, repo, wanted):
        assert self.found() == wanted
        assert not repo.interrupted_restores() and not repo.status()


class RevertInPostgres(RevertOnServer):
    """Of rows in two tables. A trigger spoils each update, and so is turned off for a moment."""

    _DATABASE = "faults_source"
    _SCHEMA = """
        CREATE TABLE facts (id serial PRIMARY KEY, n int);
        CREATE TABLE notes (id serial PRIMARY KEY, fact int REFERENCES facts ON DELETE CASCADE);
        CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.n = -1; RETURN NEW; END';
        CREATE TRIGGER spoil BEFORE UPDATE ON facts FOR EACH ROW EXECUTE FUNCTION spoil()"""

    @staticmethod
    def _server():
        return service("STILLFRAME_TEST_POSTGRES", "a PostgreSQL server")

    @classmethod
    def address(cls):
        return urlsplit(cls._server())._replace(path=f"/{cls._DATABASE}").geturl()

    @staticmethod
    def _connect(url):
        import psycopg

        return psycopg.connect(url, autocommit=True)

    @classmethod
    @contextmanager
    def reserve(cls):
        with alone_with(cls._DATABASE), cls._connect(cls._server()) as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {cls._DATABASE} WITH (FORCE)")
            admin.execute(f"CREATE DATABASE {cls._DATABASE}")
            with cls._connect(cls.address()) as database:
                database.execute(cls._SCHEMA)
            yield

    def requests(self):
        import psycopg

        def lose(connection, *_):
            with socket.socket(fileno=socket.dup(connection.fileno())) as duplicate:
                duplicate.shutdown(socket.SHUT_RDWR)
            try:
                connection.cursor().execute("")
            except psycopg.OperationalError as error:
                return error

        return [(psycopg.Connection, "execute", lose)]

    def holding(self, bad, good):
        return [(1, bad), (2, good), (3 + bad, 0)], [(3 + bad, 3 + bad)], [("O",)]

    def put(self, bad, good):
        facts, notes, _ = self.holding(bad, good)
        with self._connect(self.address()) as database, database.transaction():
            database.execute("DELETE FROM facts")
            database.cursor().executemany("INSERT INTO facts VALUES (%s, %s)", facts)
            database.cursor().executemany("INSERT INTO notes VALUES (%s, %s)", notes)

    def found(self):
        queries = (
            "SELECT * FROM facts ORDER BY id",
            "SELECT * FROM notes ORDER BY id",
            "SELECT tgenabled FROM pg_trigger WHERE tgname = 'spoil'",
        )
        with self._connect(self.address()) as database, database.transaction():
            # This waits for a commit whose client is gone.
            database.execute("LOCK facts, notes")
            return tuple(database.execute(it).fetchall() for it in queries)


class RestoreInPostgres(RevertInPostgres):
    command = "restore"


@cache
def _neo4j():
    uri = service("STILLFRAME_TEST_NEO4J_URI", "a Neo4j server")
    from tests.neo4j.server import Server

    return Server(uri, service("STILLFRAME_TEST_NEO4J_PASSWORD", "a Neo4j server"))


class RevertInNeo4j(RevertOnServer):
    """Of nodes and a relationship, in one transaction."""

    @classmethod
    @contextmanager
    def reserve(cls):
        with alone_with(_neo4j().uri):
            _neo4j().wipe()
            yield

    def address(self):
        return _neo4j().uri

    def credentials(self):
        return _neo4j().credentials

    def requests(self):
        return SENDS

    def holding(self, bad, good):
        nodes = [[["Fact"], {"name": "a", "n": bad}], [["Fact"], {"name": "b", "n": good}]]
        return [*nodes, [["Note"], {"name": f"n{bad}"}]], [["a", "SAYS", f"n{bad}"]]

    def put(self, bad, good):
        _neo4j().run("MATCH (e) DETACH DELETE e")
        _neo4j().run(
            "CREATE (:Fact {name: 'a', n: $bad})-[:SAYS]->(:Note {name: 'n' + $bad}),"
            " (:Fact {name: 'b', n: $good})",
            bad=bad,
            good=good,
        )

    def found(self):
        server = _neo4j()
        await_abandoned_requests(server.uri)
        # Neo4j closes a connection at once, and ends its transaction later. One is this query's.
        wait_while(lambda: len(server.run("SHOW TRANSACTIONS YIELD transactionId")) > 1)
        return (
            server.run("MATCH (e) RETURN labels(e), properties(e) ORDER BY e.name"),
            server.run("MATCH (a)-[e]->(b) RETURN a.name, type(e), b.name"),
        )


class RevertInNeo4jBatches(RevertInNeo4j):
    """With a transaction for each change, as if there were very many."""

    is_atomic = False

    def run(self, repo):
        module = "stillframe._sources.live.neo4j.transactions"
        with patch.multiple(module, TRANSACTION_STEPS=0, BATCH_STEPS=1):
            super().run(repo)


class RestoreNeo4jSchema(RevertInNeo4j):
    """Which drops one constraint before it writes the data, and creates another after."""

    command, is_atomic = "restore", False

    def holding(self, bad, good):
        return *super().holding(bad, good), [[f"one_{bad}"]], [[f"one_{bad}", "ONLINE"]]

    def put(self, bad, good):
        super().put(bad, good)
        for (name,) in _neo4j().run("SHOW CONSTRAINTS YIELD name"):
            if name != f"one_{bad}":
                _neo4j().run(f"DROP CONSTRAINT {name}")
        _neo4j().run(
            f"CREATE CONSTRAINT one_{bad} IF NOT EXISTS FOR (e:Fact) REQUIRE e.name IS UNIQUE"
        )

    def found(self):
        return (
            *super().found(),
            _neo4j().run("SHOW CONSTRAINTS YIELD name"),
            _neo4j().run("SHOW RANGE INDEXES YIELD name, state"),
        )


class RevertInSparql(RevertOnServer):
    """Of the default graph and a named one, in one request to Oxigraph."""

    layout = "oxigraph"

    @classmethod
    def _empty_server(cls):
        from tests.sparql.servers import Server

        return Server(cls.layout)

    @classmethod
    @contextmanager
    def reserve(cls):
        with alone_with("sparql"):
            cls._empty_server()
            yield

    def start(self, repo):
        self.server = self._empty_server()
        super().start(repo)

    def address(self):
        return self.server.address

    def requests(self):
        return SENDS

    def trig(self, bad, good):
        return f":a :n {bad} . :b :n {good} . :notes {{ :a :says :n{bad} }}"

    def holding(self, bad, good):
        from tests.sparql.servers import PREFIXES, quads_in

        return quads_in(PREFIXES + self.trig(bad, good))

    def put(self, bad, good):
        self.server.load(self.trig(bad, good))

    def found(self):
        """Leave out the graph of temporary names, which may stay until the next write."""
        from pyoxigraph import RdfFormat

        from tests.sparql.servers import quads_in

        await_abandoned_requests(self.server.origin)
        lines = self.server.dump().splitlines(keepends=True)
        data = b"".join(it for it in lines if b"<urn:stillframe:scratch>" not in it)
        return quads_in(data, RdfFormat.N_QUADS)

    def _require_settled(self, repo, wanted):
        super()._require_settled(repo, wanted)
        assert self.server.contents() == wanted


class RevertInSparqlBatches(RevertInSparql):
    """In several requests to Fuseki, with twin blank nodes, which need temporary names."""

    layout, is_atomic, splits_records = "fuseki-tdb", False, True
    options = {"batch": "2"}  # noqa: RUF012

    def trig(self, bad, good):
        return f"{super().trig(bad, good)} :c :has [ :n {bad} ], [ :n {bad} ] ."


class RestoreInSparqlBatches(RevertInSparqlBatches):
    command = "restore"


SERVER_WRITES = (
    *(RevertInPostgres, RestoreInPostgres),
    *(RevertInNeo4j, RevertInNeo4jBatches, RestoreNeo4jSchema),
    *(RevertInSparql, RevertInSparqlBatches, RestoreInSparqlBatches),
)
