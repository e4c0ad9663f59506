"""What a capture of a live Neo4j holds and says."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

import stillframe
from stillframe import Duration, Point, PreciseTime

pytestmark = pytest.mark.long


def changes(diff):
    return sorted((it.change, it.key) for it in diff)


def test_snap_status_and_diff(server, repo):
    server.run("CREATE (:Person {name: 'Ada', born: 1816})-[:WROTE]->(:Work {title: 'Notes'})")
    first = repo.capture(server.uri, name="first")

    assert first.snapshot.counts == {"entities": 2, "relationships": 1, "claims": 0, "atoms": 0}
    assert not repo.status()
    assert repo.capture().version is None

    server.run("MATCH (n:Person) SET n.born = 1815")
    assert changes(repo.status()) == [("modified", "Ada")]
    assert len(repo.log()) == 1

    repo.capture()
    ((field,),) = (it.fields for it in repo.diff("first"))
    assert (field.path, field.old, field.new) == ("properties.born", 1816, 1815)


def test_values_arrive_with_their_types(server, repo):
    server.run("""CREATE ({name: 'n', day: date('2020-01-02'), text: '2020-01-02',
        zoned: datetime('2020-01-02T03:04:05.000000006[Asia/Tokyo]'), month: duration('P1M'),
        flat: point({x: 1, y: 2}), far: date('+10000-01-01')})""")
    repo.capture(server.uri)

    assert repo.at().graph.entity("n").properties == {
        "day": date(2020, 1, 2),
        "text": "2020-01-02",
        "zoned": PreciseTime(datetime(2020, 1, 2, 3, 4, 5, tzinfo=ZoneInfo("Asia/Tokyo")), 6),
        "month": Duration(months=1),
        "flat": Point(7203, (1, 2)),
        "far": {"neo4j_time": "+10000-01-01"},
    }


def test_a_time_far_into_the_scan_loses_and_repeats_nothing(server, repo):
    server.run("UNWIND range(1, 1000) AS i CREATE ({id: i})")
    server.run("MATCH (n) WITH n ORDER BY id(n) SKIP 700 LIMIT 1 SET n.day = date()")
    capture = repo.capture(server.uri)

    assert (capture.snapshot.counts["entities"], capture.warnings) == (1000, ())


def test_the_output_says_what_identifies_nodes(server, repo):
    server.run("CREATE (:Person {name: 'Ada', email: 'a@x', code: 'c1'}), (:Note {text: 'hi'})")
    assert "default rule" in repo.capture(server.uri, name="plain").keyed_by

    server.run("CREATE CONSTRAINT FOR (n:Person) REQUIRE n.email IS UNIQUE")
    assert repo.capture().keyed_by == "uniqueness constraints on Person(email)"
    assert repo.at().graph.entity("Person:a@x").name == "Ada"

    by_code = repo.capture(key="code")
    assert by_code.keyed_by == "code"
    assert repo.at().graph.entity("c1").name == "Ada"
    assert "1 of 2 nodes lack code" in by_code.warnings[0]
    assert "keyed differently" in repo.diff("plain").warnings[0]


def test_a_reused_id_is_one_removal_and_one_addition(server, repo):
    """Neo4j decides when it reuses an id, so this creates nodes until it has."""
    server.run("UNWIND range(1, 200) AS i CREATE (:Person {name: 'Ann ' + i})")
    repo.capture(server.uri)
    old_ids = server.value("MATCH (n) WITH n, id(n) AS id DELETE n RETURN collect(id)")

    while not server.value("MATCH (n) WHERE id(n) IN $ids RETURN count(n)", ids=old_ids):
        server.run("MATCH (n) DELETE n")
        server.run("UNWIND range(1, 200) AS i CREATE (:Person {name: 'Bob ' + i})")

    counts = repo.status().summary["entities"]
    assert (counts.added, counts.removed, counts.modified) == (200, 200, 0)


def capture_while_writing(server, folder, writes):
    remaining = iter(range(writes))

    def write(stage, done, total):
        if stage == "Reading records" and next(remaining, None) is not None:
            server.run("CREATE (:Late {id: randomUUID()})")

    server.run("CREATE (:Early)")
    with stillframe.open(folder, credentials=server.credentials, progress=write) as repo:
        return repo.capture(server.uri)


def test_a_write_during_a_capture_starts_it_again(server, tmp_path):
    capture = capture_while_writing(server, tmp_path, writes=1)

    assert (capture.snapshot.counts["entities"], capture.warnings) == (2, ())


def test_a_database_that_is_never_quiet_is_marked(server, tmp_path):
    (warning,) = capture_while_writing(server, tmp_path, writes=100).warnings

    assert "not point-in-time" in warning


def test_a_capture_writes_nothing(server, repo):
    server.run("CREATE ({name: 'a'})-[:R]->()")
    before = server.last_commit()
    repo.capture(server.uri.replace("bolt:", "neo4j:"))

    assert server.last_commit() == before


def test_a_password_in_the_url_is_never_kept(server, tmp_path):
    with stillframe.open(tmp_path, credentials=server.credentials) as repo:
        capture = repo.capture(server.uri.replace("://", f"://neo4j:{server.password}@"))
        shown = repr((capture, repo.log(), repo.audit()))

    assert capture.version.source.locations == (server.uri,)
    assert server.password not in shown
    stored = [file.read_bytes() for file in tmp_path.iterdir() if file.is_file()]
    assert any(server.uri.encode() in data for data in stored)
    assert not any(server.password.encode() in data for data in stored)


def test_a_missing_login_or_database_is_explained(server, repo):
    with stillframe.open(":memory:") as other, pytest.raises(stillframe.StorageError) as raised:
        other.capture(server.uri)
    assert "NEO4J_PASSWORD" in raised.value.hint

    with pytest.raises(stillframe.StorageError, match="absent"):
        repo.capture(f"{server.uri}/absent")
    assert repo.log() == []
