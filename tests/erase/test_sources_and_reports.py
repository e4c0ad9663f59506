"""A source loses what the receipt says, and a plan tells all that goes and all that stays."""

import json
import sqlite3
from contextlib import closing

import pytest
import rdflib
from rdflib.compare import isomorphic

import stillframe
from tests.erase.traces import everything_stored
from tests.support.inside import run_sql

USERS = """
    CREATE TABLE users(id INTEGER PRIMARY KEY, email TEXT NOT NULL, ssn TEXT);
    INSERT INTO users VALUES (1, 'ann@example.org', '123-45-6789'), (2, 'bob@example.org', NULL);
"""


@pytest.fixture
def repo():
    with stillframe.open(":memory:") as repo:
        yield repo


def captured(repo, path, *contents):
    for content in contents:
        path.write_text(content)
        repo.capture(path)
    return path


def database(repo, path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    repo.capture(path)
    return path


def users_in(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT * FROM users").fetchall()


def test_a_column_is_emptied_in_the_database(repo, tmp_path):
    path = database(repo, tmp_path / "app.db", USERS)

    assert repo.forget(field="ssn", with_source=True).ok
    assert users_in(path) == [(1, "ann@example.org", None), (2, "bob@example.org", None)]
    assert not repo.status() and b"123-45" not in everything_stored(repo)


def test_a_column_that_cannot_be_emptied_is_refused(repo, tmp_path):
    path = database(repo, tmp_path / "app.db", USERS)
    before = users_in(path)

    with pytest.raises(stillframe.InvalidInput) as refusal:
        repo.forget(field="email", with_source=True)
    assert "with_source" in refusal.value.hint and users_in(path) == before
    assert repo.forget(field="email").ok


def test_a_column_of_the_primary_key_is_refused(repo, tmp_path):
    script = "CREATE TABLE users(email TEXT PRIMARY KEY); INSERT INTO users VALUES ('ann@x.org')"
    database(repo, tmp_path / "app.db", script)

    with pytest.raises(stillframe.InvalidInput, match="keys would still say"):
        repo.forget(field="email")


def test_a_value_that_a_trigger_copies_fails_the_receipt(repo, tmp_path):
    trigger = """CREATE TABLE edits(id INTEGER PRIMARY KEY, was TEXT);
        CREATE TRIGGER keep AFTER UPDATE ON users
        BEGIN INSERT INTO edits(was) VALUES (old.ssn); END"""
    path = database(repo, tmp_path / "app.db", USERS + trigger)

    assert repo.forget(text="123-45-6789", with_source=True).remaining == (f"the source {path}",)
    assert repo.forget(text="123-45-6789", with_source=True).ok


@pytest.mark.parametrize(
    ("before", "after"),
    [(":a :ann :b", ":a :b"), (":ann :ann :b", ":b"), (":a :ann", ":a"), (":ann", "")],
)
def test_a_list_closes_over_an_erased_member(repo, tmp_path, before, after):
    template = "@prefix : <http://example.org/> .\n# Kept\n:team :members ( %s ) .\n"
    path = captured(repo, tmp_path / "g.ttl", template % before + ":ann a :Person .\n")

    receipt = repo.forget("http://example.org/ann", with_source=True)
    assert receipt.ok and not receipt.dropped and "# Kept" in path.read_text()
    assert isomorphic(rdflib.Graph().parse(path), rdflib.Graph().parse(data=template % after))


def test_a_source_that_is_gone_is_no_obstacle(repo, tmp_path):
    path = captured(repo, tmp_path / "p.csv", "id,name\nann,Ann Lee\nbob,Bob\n")
    path.unlink()

    assert repo.forget("ann", with_source=True).ok and not path.exists()


def test_a_plan_says_when_the_source_is_ahead(repo, tmp_path):
    path = captured(repo, tmp_path / "p.csv", "id,name\nbob,Bob\n")
    path.write_text("id,name\nbob,sk-leaked\n")

    plan = repo.forget(text="sk-leaked", with_source=True, dry_run=True)
    assert "does not cover" in plan.warnings[-1]
    plan = repo.forget(text="sk-leaked", with_source=True, confirm=lambda _: False)
    assert "snapshotted first" in plan.warnings[-1]


def test_parallel_relationships_are_each_counted(repo, tmp_path):
    edges = "source,target,year\nann,bob,1\nann,bob,2\nann,bob,3\nbob,cy,4\n"
    captured(repo, tmp_path / "edges.csv", edges)

    assert repo.forget("ann", dry_run=True).erased["relationships"] == 3


def test_a_key_that_named_several_people_is_warned_of(repo, tmp_path):
    captured(repo, tmp_path / "p.csv", "id,name\n1,Ann\n2,Bob\n", "id,name\n1,Bob\n")

    plan = repo.forget(where={"name": "Ann"}, dry_run=True)
    assert any("several names" in it for it in plan.warnings)


def test_an_earlier_key_of_a_record_is_listed(repo, tmp_path):
    rows = "id,note\n%s,diagnosed in 2020\nbob,likes green tea\n"
    captured(repo, tmp_path / "p.csv", rows % "u17", rows % "ann")

    assert repo.forget("ann").mentions == ("entities:u17",)


def test_a_link_to_an_erased_note_is_listed(repo, tmp_path):
    (tmp_path / "people").mkdir()
    (tmp_path / "people" / "Ann Lee.md").write_text("Has asthma\n")
    (tmp_path / "bob.md").write_text("Knows [[Ann Lee]]\n")
    repo.capture(tmp_path, format="files")

    receipt = repo.forget("people/Ann Lee.md", with_source=True)
    assert receipt.mentions == ("files:bob.md",) and "not snapshotted" in receipt.out_of_reach[0]


def test_a_selection_that_fits_no_record_lists_where_its_value_is(repo, tmp_path):
    lines = (json.dumps({"user": it, "said": "hi"}) + "\n" for it in ("Ann Lee", "Bob"))
    captured(repo, tmp_path / "log.jsonl", "".join(lines))

    receipt = repo.forget(where={"user": "Ann Lee"})
    assert not receipt.found and receipt.mentions == ("files:log.jsonl",)
    assert "No record fits" in receipt.warnings[0]


def test_an_error_after_the_source_was_written_says_so(repo, tmp_path):
    path = captured(repo, tmp_path / "p.csv", "id,name\nann,Ann\nbob,Bob\n")

    def damage_and_agree(plan):
        run_sql(repo, "UPDATE audit SET body = 'x' WHERE seq = 1")
        return True

    with pytest.raises(stillframe.SnapshotCorrupted) as failure:
        repo.forget("ann", with_source=True, confirm=damage_and_agree)
    assert "Ann" not in path.read_text()
    assert f"No history was erased. It was erased from {path}." in str(failure.value)
