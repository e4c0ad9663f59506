"""What holds for the tables of both SQLite and PostgreSQL."""

from contextlib import closing

import pytest

import stillframe
from stillframe import Conflict, DataLoss, Masking, StorageError
from stillframe._sources.live.sql import engine
from stillframe.sources import check_source

PEOPLE = """
    CREATE TABLE people (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE, facts TEXT);
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY, person INTEGER REFERENCES people ON DELETE CASCADE, body TEXT);
    INSERT INTO people VALUES
        (1, 'ann@a.example', '{"iban": "DE1",  "city": "Leeds", "rate": 1.10}'),
        (2, 'bob@a.example', '{ "z":1e3 }');
    INSERT INTO notes VALUES (1, 1, 'tea');
"""


def replace_in_facts(old, new):
    return f"UPDATE people SET facts = replace(facts, '{old}', '{new}') WHERE id = 1"


def test_the_contract_of_a_source_is_kept(db):
    db.run(PEOPLE)
    edits = (
        replace_in_facts("DE1", "XX9"),
        "INSERT INTO people VALUES (3, 'cy@a.example', NULL)",
        "DELETE FROM notes",
    )
    check_source(db.source, edits=[lambda it=it: db.run(it) for it in edits], contents=db.dump)


def test_json_is_diffed_and_reverted_by_field_and_keeps_its_spelling(db):
    db.snap("good", PEOPLE)
    db.snap("bad", replace_in_facts('"DE1"', '"XX9", "admin": true'))
    db.snap("later", replace_in_facts("Leeds", "York"))

    (change,) = db.repo.diff("good", "bad")
    assert [it.path for it in change.fields] == ["properties.facts.admin", "properties.facts.iban"]

    db.repo.revert("bad")
    assert db.rows("SELECT facts FROM people ORDER BY id") == [
        ('{"iban": "DE1",  "city": "York", "rate": 1.10}',),
        ('{ "z":1e3 }',),
    ]
    assert db.is_clean()
    assert len(db.repo.history("people 1")) == 4


def test_a_change_of_spelling_alone_is_seen_and_restored(db):
    db.snap("good", PEOPLE)
    before = db.dump()
    db.run(replace_in_facts(",  ", ","))

    assert not db.is_clean()
    db.repo.restore("good")
    assert db.dump() == before


def test_a_selection_restores_one_table_or_one_field(db):
    db.snap("good", PEOPLE)
    db.run("UPDATE notes SET body = 'x'; UPDATE people SET email = 'new' || id, facts = '[]'")

    db.repo.restore("good", type="notes")
    db.repo.restore("good", only="people 2", field="email")

    assert db.rows("SELECT body FROM notes") == [("tea",)]
    assert db.rows("SELECT email, facts FROM people ORDER BY id") == [
        ("new1", "[]"),
        ("bob@a.example", "[]"),
    ]
    assert db.is_clean()


def test_a_timeline_merges_into_the_database(db):
    db.snap("base", PEOPLE)
    db.repo.timelines.fork("other")
    db.run(replace_in_facts("Leeds", "York"))
    db.repo.using(timeline="other").capture(db.source)
    db.snap("ours", replace_in_facts("York", "Leeds") + ";" + replace_in_facts("DE1", "FR2"))

    db.repo.merge("other")

    assert db.rows("SELECT facts FROM people WHERE id = 1") == [
        ('{"iban": "FR2",  "city": "York", "rate": 1.10}',)
    ]
    assert db.is_clean()


def test_a_cascade_does_not_take_later_rows(db):
    db.snap("good", PEOPLE)
    db.snap("bad", "INSERT INTO people VALUES (3, 'cy@a.example', NULL)")
    db.snap("later", "INSERT INTO notes VALUES (2, 3, 'mine')")
    before = db.dump()

    with pytest.raises(DataLoss) as refused:
        db.repo.revert("bad")

    assert "notes" in refused.value.losses[0]
    assert db.dump() == before
    assert db.repo.interrupted_restores() == []
    db.repo.revert("good..later")
    assert db.rows("SELECT count(*) FROM people") == [(2,)]


def test_a_row_does_not_return_without_its_parent(db):
    db.snap("good", PEOPLE)
    db.run("DELETE FROM notes; DELETE FROM people")

    with pytest.raises(DataLoss):
        db.repo.restore("good", type="notes")
    assert db.rows("SELECT * FROM notes") == []


def test_unique_values_swap_back(db):
    db.snap("good", PEOPLE)
    before = db.dump()
    db.run("""
        UPDATE people SET email = 'x' WHERE id = 1;
        UPDATE people SET email = 'ann@a.example' WHERE id = 2;
        UPDATE people SET email = 'bob@a.example' WHERE id = 1""")

    db.repo.restore("good")
    assert db.dump() == before


def test_a_unique_value_that_a_later_row_took_is_refused(db):
    db.snap("good", PEOPLE)
    db.snap("bad", "DELETE FROM people WHERE id = 2")
    db.snap("later", "INSERT INTO people VALUES (3, 'bob@a.example', NULL)")
    before = db.dump()

    with pytest.raises(DataLoss) as refused:
        db.repo.revert("bad")
    assert refused.value.losses[0].startswith("people 2: ")
    assert db.dump() == before


@pytest.mark.parametrize(
    ("meanwhile", "error"),
    [
        ("UPDATE people SET email = 'z' WHERE id = 3", Conflict),
        ("DELETE FROM people WHERE id = 3", Conflict),
        ("ALTER TABLE people ADD COLUMN age INTEGER", Conflict),
        ("INSERT INTO notes VALUES (2, 3, 'mine')", DataLoss),
    ],
)
def test_a_write_notices_what_changed_since_it_read(db, meanwhile, error):
    db.snap("good", PEOPLE)
    db.run("INSERT INTO people VALUES (3, 'cy@a.example', NULL)")
    seen = []

    def confirm(plan):
        db.run(meanwhile)
        seen.append(db.dump())
        return True

    with pytest.raises(error):
        db.repo.restore("good", confirm=confirm)
    assert [db.dump()] == seen


def test_rows_without_a_key_go_back(db):
    db.snap(
        "good", "CREATE TABLE log (a TEXT, b INTEGER); INSERT INTO log VALUES ('x', 1), ('x', 1)"
    )
    before = db.dump()
    db.snap("bad", "INSERT INTO log VALUES ('x', 1), ('poison', NULL)")
    later = db.snap("later", "INSERT INTO log VALUES ('y', 2)")
    assert any("Without a primary key" in it for it in later.warnings)

    db.repo.revert("bad")
    assert sorted(db.rows("SELECT * FROM log")) == [("x", 1), ("x", 1), ("y", 2)]
    db.run("UPDATE log SET b = 5")
    db.repo.restore("good")
    assert db.dump() == before
    assert db.is_clean()


def test_a_changed_schema_is_refused_and_a_revert_works_across_it(db):
    db.snap("good", PEOPLE)
    db.snap("bad", "DELETE FROM notes")
    db.snap(
        "later", "ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3; CREATE TABLE new (a INT)"
    )
    before = db.dump()

    with pytest.raises(DataLoss) as refused:
        db.repo.restore("good")
    assert sorted(it.lower() for it in refused.value.losses) == [
        "new: the table would have to be dropped",
        "notes: its columns have changed; it now has stars integer",
    ]
    assert db.dump() == before

    db.repo.revert("bad")
    assert db.rows("SELECT * FROM notes") == [(1, 1, "tea", 3)]
    assert db.is_clean()


def test_what_is_left_out_is_named_and_never_written(db):
    db.run(
        PEOPLE + "CREATE TABLE sums (a INT PRIMARY KEY, b INT GENERATED ALWAYS AS (a * 2) STORED)"
    )
    taken = db.snap("good", "INSERT INTO sums (a) VALUES (4)", options={"exclude": "no*, typo"})
    assert set(taken.warnings) == {
        "Left out, as the options leave it out: notes.",
        "Left out, as it is a generated column: sums.b.",
        "The options name tables that are not there: typo.",
    }

    db.run("DELETE FROM sums; UPDATE notes SET body = 'new'")
    db.repo.restore("good")
    assert db.rows("SELECT * FROM sums") == [(4, 8)]
    assert db.rows("SELECT body FROM notes") == [("new",)]

    db.run("INSERT INTO people VALUES (3, 'c', NULL); INSERT INTO notes VALUES (2, 3, 'mine')")
    with pytest.raises(DataLoss):
        db.repo.restore("good")


def test_masking_reaches_into_json(db):
    db.repo.capture(name="empty")
    db.snap("good", PEOPLE, mask=Masking(fields=["iban", "email"]))

    stored = repr(list(db.repo.diff("empty", "good")))
    assert "Leeds" in stored
    assert "DE1" not in stored
    assert "a.example" not in stored


@pytest.mark.parametrize("fields", [["iban", "email"], ["iban", "email", "name"]])
def test_a_masked_revert_keeps_the_real_values_and_its_safety_file_goes_back(db, tmp_path, fields):
    db.snap("good", PEOPLE, mask=Masking(fields=fields))
    good = db.dump()
    db.snap("bad", replace_in_facts("Leeds", "York") + "; INSERT INTO people VALUES (3, 'c', '')")
    bad = db.dump()

    db.repo.revert("bad", allow_masked=True, safety_file=tmp_path / "safe.jsonl")
    assert db.dump() == good
    assert db.is_clean()

    with stillframe.open(":memory:") as other:
        other.capture(tmp_path / "safe.jsonl")
        other.export("head", db.source)
    assert db.dump() == bad


def test_watch_sees_a_write(db):
    db.run(PEOPLE if isinstance(db.source, str) else f"PRAGMA journal_mode = wal; {PEOPLE}")
    with closing(db.repo.watch(db.source, settle_seconds=0.01, interval_seconds=0.01)) as looks:
        next(looks)
        db.run("DELETE FROM notes")
        next(looks)
    assert db.is_clean()


@pytest.mark.long
def test_many_rows_go_back_in_the_order_that_their_constraints_need(db):
    rows = ", ".join(f"({n}, {n}, {n + 1 if n < 599 else 'NULL'})" for n in range(600))
    db.run("CREATE TABLE t (id INT PRIMARY KEY, place INT NOT NULL UNIQUE, next INT REFERENCES t)")
    db.snap("good", f"INSERT INTO t VALUES {rows}")
    before = db.dump()

    for damage in ("UPDATE t SET place = -1 - place; UPDATE t SET place = -place", "DELETE FROM t"):
        db.run(damage)
        db.repo.restore("good")
        assert db.dump() == before


def test_a_locked_store_gets_a_clear_error(db, monkeypatch):
    monkeypatch.setattr(engine, "LOCK_WAIT_SECONDS", 0.05)
    db.snap("good", PEOPLE)
    db.run("UPDATE people SET facts = 'x'")
    db.connection.execute("BEGIN")
    db.connection.execute("UPDATE people SET facts = NULL")

    with pytest.raises(StorageError, match=r"another connection\. A safety .* was not written\.$"):
        db.repo.restore("good")
    db.connection.execute("ROLLBACK")
    assert db.repo.interrupted_restores() == []


def test_a_capture_is_one_moment_while_the_program_writes(db, monkeypatch):
    from stillframe._sources.live.sql.tables import Table

    db.run(PEOPLE)
    records = Table.records

    def write_meanwhile(table, batch):
        db.run("UPDATE people SET facts = 'later'; UPDATE notes SET body = 'later'")
        return records(table, batch)

    monkeypatch.setattr(Table, "records", write_meanwhile)
    db.snap("good")
    monkeypatch.undo()

    assert len(list(db.repo.status())) == 3
