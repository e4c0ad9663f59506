"""A live Neo4j: capture against a bare scan, and a small undo against a wipe and reload.

It empties the server that `.ci/services/neo4j.sh` starts. Both sides use the same driver, with its
compiled codec. The reload starts from rows in memory and goes by a uniqueness constraint.
"""

import os
import random
import tempfile
from pathlib import Path
from unittest.mock import patch

import neo4j

import stillframe
from benchmarks.measure import Row, check, timed
from stillframe._operations.capture.recapture import Recapture
from stillframe._operations.capture.source_reader import SourceReader

NODES = 100_000
RELATIONSHIPS = 500_000
CHANGES = 100
REPEATS = 3
BATCH_ROWS = 10_000

LOAD_NODES = "UNWIND $rows AS row CREATE (n:Person) SET n = row"
LOAD_RELATIONSHIPS = """
    UNWIND $rows AS row
    MATCH (a:Person {id: row[0]}), (b:Person {id: row[1]})
    CREATE (a)-[:KNOWS {weight: row[2]}]->(b)"""
SCANS = (
    "MATCH (n) RETURN elementId(n), labels(n), properties(n)",
    "MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b), properties(r)",
)
TOTALS = """
    CALL () { MATCH (n) RETURN count(n) AS nodes, sum(n.age) AS ages }
    CALL () { MATCH (a)-[r]->(b) RETURN count(r) AS links, sum(r.weight * (a.id - b.id)) AS mix }
    RETURN nodes, ages, links, mix"""

# Each makes one change for each of `$count`.
EDITS = (
    "MATCH (n:Person) WITH n LIMIT $count SET n.age = n.age + 1",
    "MATCH ()-[r]->() WITH r LIMIT $count DELETE r",
    "MATCH ()-[r]->() WITH r LIMIT $count SET r.weight = r.weight + 1",
    "UNWIND range(1, $count) AS i CREATE (:Person {id: -i})",
)


def run(scale: float) -> list[Row]:
    uri = os.environ["STILLFRAME_TEST_NEO4J_URI"]
    password = os.environ["STILLFRAME_TEST_NEO4J_PASSWORD"]
    nodes, relationships = _graph(scale)

    with (
        neo4j.GraphDatabase.driver(
            uri, auth=("neo4j", password), telemetry_disabled=True
        ) as driver,
        driver.session(fetch_size=-1) as session,
        tempfile.TemporaryDirectory() as folder,
    ):
        session.run("CREATE CONSTRAINT person FOR (n:Person) REQUIRE n.id IS UNIQUE").consume()
        try:
            _reload(session, nodes, relationships)
            return _compare(session, uri, password, Path(folder), nodes, relationships)
        finally:
            _wipe(session)
            session.run("DROP CONSTRAINT person").consume()


def _compare(session, uri, password, folder, nodes, relationships):
    def repository(number):
        return stillframe.open(folder / str(number), credentials={"NEO4J_PASSWORD": password})

    size = len(nodes) + len(relationships)
    totals = session.run(TOTALS).values()

    captures, scans, undos = [], [], []
    for number in range(REPEATS):
        seconds, rows = timed(lambda: sum(1 for query in SCANS for _ in session.run(query)))
        check(rows == size, "the scan reads everything")
        scans.append(seconds)

        with repository(number) as repo:
            seconds, capture = timed(lambda: repo.capture(uri, name="before"))
            counts = capture.snapshot.counts
            check(counts["entities"] + counts["relationships"] == size, "the capture is whole")
            captures.append(seconds)

            for edit in EDITS:
                session.run(edit, count=CHANGES // len(EDITS)).consume()
            seconds, restore = timed(lambda: repo.restore("before"))
            check(len(list(restore.changes)) == CHANGES, "the undo writes only the changes")
            check(session.run(TOTALS).values() == totals, "the undo gives the graph back")
            undos.append(seconds)

    # What `recapture.py` buys: the same undo, with the database built into a state from nothing.
    with repository(0) as repo, patch.object(Recapture, "_records", SourceReader._records):
        for edit in EDITS:
            session.run(edit, count=CHANGES // len(EDITS)).consume()
        plain_seconds, _ = timed(lambda: repo.restore("before"))
        check(session.run(TOTALS).values() == totals, "the plain undo gives the graph back")

    # Once only, as it takes about as long as all the rest.
    reload_seconds, _ = timed(lambda: _reload(session, nodes, relationships))
    check(session.run(TOTALS).values() == totals, "the reload gives the graph back")

    graph = f"{len(nodes):,} nodes and {len(relationships):,} relationships"
    return [
        Row(
            f"Neo4j: first capture of {graph}",
            captures,
            peer="bare driver scan",
            peer_samples=scans,
            max_ratio=1.5,
        ),
        Row(
            f"Neo4j: undo {CHANGES} changes in it, with the safety snapshot",
            undos,
            peer="wipe and reload",
            peer_samples=[reload_seconds],
            max_ratio=1 / 3,
        ),
        Row(
            "Neo4j: that undo, which reads the database as edits to head",
            undos,
            peer="building its state anew",
            peer_samples=[plain_seconds],
        ),
    ]


def _graph(scale):
    chance = random.Random(0)
    count = max(CHANGES, int(NODES * scale))
    nodes = [
        {"id": id, "name": f"Person {id}", "age": chance.randrange(100), "score": chance.random()}
        for id in range(count)
    ]
    relationships = [
        [source, target, chance.randrange(1000)]
        for source in range(count)
        for target in chance.sample(range(count), RELATIONSHIPS // NODES)
    ]
    return nodes, relationships


def _wipe(session):
    for pattern in ("()-[e]->()", "(e)"):
        batches = f"CALL (e) {{ DELETE e }} IN TRANSACTIONS OF {BATCH_ROWS} ROWS"
        session.run(f"MATCH {pattern} {batches}").consume()


def _reload(session, nodes, relationships):
    _wipe(session)
    for query, rows in ((LOAD_NODES, nodes), (LOAD_RELATIONSHIPS, relationships)):
        for first in range(0, len(rows), BATCH_ROWS):
            session.run(query, rows=rows[first : first + BATCH_ROWS]).consume()
