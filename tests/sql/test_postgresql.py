import secrets
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

import stillframe
from stillframe import DataLoss, InvalidInput, SourceError, StorageError
from stillframe._sources.live.sql.postgresql import format as postgresql_format
from tests.support.outside import service

pytestmark = pytest.mark.long

VALUES = {
    "numeric": ["1.10", "NaN", "-Infinity", "123456789012345678901234567890.000000000001", "0.000"],
    "float8": ["0.1", "-0", "NaN", "5e-324", "Infinity"],
    "float4": ["0.1", "3.4028235e38"],
    "bigint": ["-9223372036854775808"],
    "bool": ["t", "f"],
    "money": ["12.34"],
    "char(4)": ["a"],
    "text": ["it's 100% \\ é\n", "", "NULL", '{"b" :1}', "{a,b}"],
    "bytea": ["\\x00ff", "\\x", '{"b":1,"a":2}'],
    "timestamptz": ["2026-03-29 01:30:00.000001+05:45", "infinity", "0044-03-15 BC"],
    "timetz": ["24:00:00+03"],
    "date": ["2026-01-02", "-infinity"],
    "interval": ["1 mon -2 days 00:00:00.5", "-1 year"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "inet": ["10.0.0.1", "10.0.0.1/8"],
    "bit(3)": ["101"],
    "text[]": ["{}", '{NULL,"NULL","a,b"}', "[0:1]={a,b}"],
    "numeric[]": ["{{1.0,2.00},{3,4}}"],
    "json": ['{"b": 1,  "a": 1e3}', '{"a":1,"a":2}', "null", '"text"'],
    "jsonb": ['{"bb": 1.10, "a": [0.00000001, 1e40, "é\\n"]}', "null", '"[]"', "5"],
    "jsonb[]": ['{"{\\"a\\": 1}"}'],
    "xml": ["<a> b </a>c"],
    "point": ["(0.1,2)"],
    "tstzrange": ["[2026-01-01,)", "empty"],
    "tsvector": ["a:1 b:2B"],
    "mood": ["sad"],
    "mood[]": ["{sad}"],
    "positive": ["1.50"],
    "document": ['{"a": 1}'],
    "pair": ["(1,)", "(,)"],
}
STAMPED = """
    CREATE TABLE notes (id serial PRIMARY KEY, body text, words tsvector, updated_at timestamptz);
    CREATE TABLE audit (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, what text);
    CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        new.updated_at = clock_timestamp(); new.words = to_tsvector('simple', new.body);
        INSERT INTO audit (what) VALUES (new.body); RETURN new; END $$;
    CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION stamp();
    INSERT INTO notes (body) VALUES ('tea'), ('cake');
"""


@contextmanager
def other_user(postgres):
    """Yield the database's address for a user who owns nothing, and may use all of its tables."""
    name, url = f"user_{secrets.token_hex(6)}", urlsplit(postgres.source)
    postgres.run(f"""CREATE ROLE {name} LOGIN PASSWORD 'p@ss';
        GRANT ALL ON ALL TABLES IN SCHEMA public TO {name};
        GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {name}""")
    try:
        yield url._replace(netloc=f"{name}:p%40ss@{url.hostname}:{url.port}").geturl()
    finally:
        postgres.run(f"DROP OWNED BY {name}; DROP ROLE {name}")


def restores_exactly(postgres, *damages):
    postgres.snap("good")
    before = postgres.dump()
    for damage in damages:
        postgres.run(damage)
        assert not postgres.is_clean()
        postgres.repo.restore("good")
        assert postgres.dump() == before
        assert postgres.is_clean()


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_every_type_returns_exactly(postgres, key):
    columns = ", ".join(f'"{it} %s" {it}' for it in VALUES)
    name = urlsplit(postgres.source).path[1:]
    postgres.run(f"""CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a int, b text);
        CREATE DOMAIN positive AS numeric CHECK (value > 0); CREATE DOMAIN document AS jsonb;
        CREATE TABLE things (id int {key}, {columns});
        ALTER DATABASE {name} SET DateStyle = 'SQL, DMY';
        ALTER DATABASE {name} SET extra_float_digits = -3""")
    for row in range(5):
        texts = (it[row] if row < len(it) else None for it in VALUES.values())
        cells = ", ".join("NULL" if it is None else f"$q${it}$q$" for it in texts)
        postgres.run(f"INSERT INTO things VALUES ({row}, {cells})")

    cleared = ", ".join(f'"{it} %s" = NULL' for it in VALUES)
    restores_exactly(postgres, "DELETE FROM things", f"UPDATE things SET {cleared}")


def test_vectors_return_exactly(postgres):
    postgres.require_pgvector()
    postgres.run("""CREATE SCHEMA more; CREATE EXTENSION vector SCHEMA more;
        CREATE TABLE t (id uuid PRIMARY KEY, v more.vector, h more.halfvec, s more.sparsevec);
        INSERT INTO t VALUES
            (gen_random_uuid(), '[0.1,7.038531e-26,-0,1e-45]', '[0.1]', '{1:0.1}/3'),
            (gen_random_uuid(), NULL, NULL, NULL)""")
    restores_exactly(postgres, "DELETE FROM t", "UPDATE t SET v = '[1]'")


def test_schemas_partitions_and_heirs_are_each_read_once(postgres):
    postgres.run("""CREATE SCHEMA app;
        CREATE TABLE app.events (day date, n numeric, PRIMARY KEY (day, n))
            PARTITION BY RANGE (day);
        CREATE TABLE app.early PARTITION OF app.events FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
        CREATE TABLE app.late PARTITION OF app.events DEFAULT;
        CREATE TABLE "app.events" (code text NOT NULL UNIQUE, a int);
        CREATE TABLE heir () INHERITS ("app.events");
        CREATE MATERIALIZED VIEW totals AS SELECT 1;
        INSERT INTO app.events VALUES ('2025-01-01', 1.0), ('2027-01-01', 2);
        INSERT INTO "app.events" VALUES ('a', 1); INSERT INTO heir VALUES ('a', 2)""")
    restores_exactly(postgres, 'TRUNCATE app.events, "app.events"', 'UPDATE "app.events" SET a = 3')

    taken = postgres.snap("part", options={"tables": "app.*"})
    assert set(taken.warnings) == {
        'Left out, as the options leave it out: "app.events", heir.',
        "Left out, as it is a materialized view, which no write refreshes: totals.",
    }


@pytest.mark.parametrize("kind", ["", "ON DELETE CASCADE", "DEFERRABLE", "ON DELETE SET NULL"])
def test_rows_that_refer_to_one_another_come_and_go(postgres, kind):
    def pair(n):
        return f"WITH a AS (INSERT INTO a VALUES ({n}, {n}, {n})) INSERT INTO b VALUES ({n}, {n})"

    postgres.run(f"""CREATE TABLE a (id int PRIMARY KEY, b int, self int REFERENCES a {kind});
        CREATE TABLE b (id int PRIMARY KEY, a int REFERENCES a {kind});
        ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b {kind}; {pair(1)}""")
    restores_exactly(postgres, "TRUNCATE a, b", pair(2))

    postgres.snap("bad", pair(2))
    postgres.run("INSERT INTO b VALUES (3, 2)")
    before = postgres.dump()
    with pytest.raises(DataLoss):
        postgres.repo.revert("bad")
    assert postgres.dump() == before


def test_a_replaced_parent_and_a_followed_column_go_back(postgres):
    postgres.run("""
        CREATE TABLE p (id int PRIMARY KEY, email text UNIQUE NOT NULL, code text UNIQUE);
        CREATE TABLE c (id int PRIMARY KEY, p int NOT NULL REFERENCES p ON DELETE CASCADE,
            code text REFERENCES p (code) ON UPDATE CASCADE);
        INSERT INTO p VALUES (1, 'ann', 'A'), (2, 'bob', 'B'), (3, 'cy', NULL);
        INSERT INTO c VALUES (1, 3, 'A'), (2, 2, 'B')""")
    restores_exactly(
        postgres,
        "UPDATE p SET code = 'X' WHERE id = 1; UPDATE p SET code = 'A' WHERE id = 2;"
        " UPDATE p SET code = 'B' WHERE id = 1",
        "DELETE FROM p WHERE id = 3; INSERT INTO p VALUES (4, 'cy'); INSERT INTO c VALUES (1, 4)",
    )


def test_triggers_fire_and_no_id_is_handed_out_twice(postgres):
    postgres.run(STAMPED)
    restores_exactly(
        postgres,
        "TRUNCATE notes, audit RESTART IDENTITY",
        "UPDATE notes SET body = 'x'; INSERT INTO notes (body) VALUES ('third')",
    )
    assert postgres.rows("INSERT INTO notes (body) VALUES ('next') RETURNING id") == [(4,)]

    postgres.snap("more")
    postgres.snap("bad", "UPDATE notes SET body = 'poison' WHERE id = 1")
    postgres.repo.revert("bad", field="body")
    assert postgres.rows("SELECT words::text FROM notes WHERE id = 1") == [("'tea':1",)]
    assert postgres.rows("SELECT what FROM audit ORDER BY id")[-2:] == [("poison",), ("tea",)]
    assert postgres.is_clean()


def test_a_user_who_cannot_switch_triggers_off_is_told_what_they_did(postgres):
    postgres.run(STAMPED)
    with other_user(postgres) as postgres.source:
        postgres.snap("good", options={"exclude": "audit"})
        postgres.run("UPDATE notes SET body = 'poison' WHERE id = 1")

        done = postgres.repo.restore("good")

        assert postgres.rows("SELECT body FROM notes ORDER BY id") == [("tea",), ("cake",)]
        assert done.warnings[-1].endswith("by itself: 1, such as notes 1.")
        assert postgres.is_clean()


def test_a_table_that_a_policy_filters_is_never_stored(postgres):
    postgres.run(STAMPED + "ALTER TABLE notes ENABLE ROW LEVEL SECURITY")
    postgres.run("CREATE POLICY few ON notes USING (id = 1)")
    with other_user(postgres) as postgres.source:
        (warning,) = postgres.snap("good").warnings
        assert warning == "Left out, as row-level security may hide rows from this user: notes."
        assert postgres.repo.history("notes 1") == []
        with pytest.raises(SourceError, match="row-level security"):
            postgres.snap("chosen", options={"tables": "notes"})


def test_no_password_is_recorded(postgres, tmp_path, monkeypatch):
    url = urlsplit(postgres.source)
    postgres.snap("good", STAMPED)
    postgres.source = f"postgres://{url.username}@{url.hostname}:{url.port}{url.path}"
    postgres.source += f"?password={url.password}"
    taken = postgres.snap("again")
    stored = b"".join(
        it.read_bytes() for it in (tmp_path / ".stillframe").iterdir() if it.is_file()
    )
    assert url.password not in repr([taken, postgres.repo.log(), stored])

    monkeypatch.setattr(postgresql_format, "_typed_secrets", {})
    with pytest.raises(StorageError) as refused:
        postgres.repo.status()
    assert "PGPASSWORD" in refused.value.hint
    with stillframe.open(
        tmp_path / ".stillframe", credentials={"PGPASSWORD": url.password}
    ) as repo:
        assert list(repo.status()) == []


@pytest.mark.parametrize(
    "rest", ["u:se@cret@h/d", "u:se/cret@h/d", "u:secret/d", "h?password=se@cret"]
)
def test_a_malformed_address_is_not_repeated(rest):
    with pytest.raises(InvalidInput) as refused:
        postgresql_format.FORMAT.locate(f"postgresql://{rest}", {})
    assert "cret" not in str(refused.value)


def test_a_repository_is_no_source(postgres):
    stillframe.open(postgres.source).close()
    with pytest.raises(InvalidInput, match="only a Stillframe repository"):
        postgres.snap("none")

    (warning,) = postgres.snap("good", "CREATE TABLE public.t (id int PRIMARY KEY)").warnings
    assert warning.startswith("Left out, as it is a Stillframe repository")


def test_it_works_through_a_transaction_pooler(postgres):
    pooler = urlsplit(service("STILLFRAME_TEST_PGBOUNCER", "PgBouncer"))
    postgres.source = pooler._replace(path=urlsplit(postgres.source).path).geturl()
    postgres.run(STAMPED)
    restores_exactly(postgres, "DELETE FROM notes")
