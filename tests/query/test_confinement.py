"""A query changes nothing, reaches nothing, and stops. Each target is one that the test makes."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from stillframe import InvalidInput, LimitExceeded
from stillframe._operations.query import process
from stillframe._operations.query.running.answers import Refused
from stillframe._operations.query.running.cypher_text import for_engine

OUTSIDE = [
    ("sql", "ATTACH '{folder}/other.db' AS other"),
    ("sql", "VACUUM INTO '{folder}/new.db'"),
    ("sql", "SELECT load_extension('{folder}/other.db')"),
    ("sql", "SELECT file FROM pragma_database_list"),
    ("sql", "PRAGMA query_only = OFF"),
    ("sql", "DELETE FROM entities RETURNING key"),
    ("sql", "CREATE TEMP TABLE t AS SELECT 1"),
    ("sparql", "SELECT * {{ SERVICE <{url}> {{ ?s ?p ?o }} }}"),
    ("sparql", "ASK {{ sErViCe SILENT<{url}>{{ ?s ?p ?o }} }}"),
    ("sparql", "PREFIX : <{url}> SELECT * {{ ?a ?b ?c FILTER(1<2)SERVICE:x#>\n{{ ?s ?p ?o }} }}"),
    ("sparql", "SELECT * {{ \\u0053ERVICE <{url}> {{ ?s ?p ?o }} }}"),
    ("sparql", "LOAD <{url}>"),
    ("sparql", "DELETE WHERE {{ ?s ?p ?o }}"),
    ("cypher", "LOAD FROM '{folder}/secret.csv' RETURN *"),
    ("cypher", "UNWIND [1] AS x WITH x WHERE x=1load/**/from '{folder}/secret.csv' RETURN *"),
    ("cypher", "CALL read_csv_serial('{folder}/secret.csv') RETURN *"),
    ("cypher", "MATCH (a:airport) SET a.code = 'x'"),
]
LARGE = {
    "sql": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)",
    "sparql": " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(12)),
    "cypher": "UNWIND range(1, 100000) AS a UNWIND range(a, a + 100000) AS b",
}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.long
@pytest.mark.parametrize(("language", "text"), OUTSIDE)
def test_a_query_reaches_nothing(flights, needs, tmp_path, listener, language, text):
    needs(language)
    (tmp_path / "secret.csv").write_text("word\nhidden\n")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE t (a)")

    text = text.format(folder=tmp_path.as_posix(), url=listener)
    with pytest.raises(InvalidInput, match=r"not allowed|not valid SPARQL"):
        flights.query(**{language: text}, timeout_seconds=5)
    assert sorted(it.name for it in tmp_path.iterdir()) == ["other.db", "secret.csv"]


@pytest.mark.parametrize(
    "text",
    [
        "COPY (RETURN 1) TO 'out.csv'",
        "RETURN 1; COPY (RETURN 1) TO 'out.csv'",
        "EXPORT DATABASE 'out'",
        "ATTACH 'other' AS other (dbtype lbug)",
        "INSTALL json",
        "LOAD EXTENSION 'other'",
        "EXPLAIN LOAD FROM 'a.csv' RETURN *",
        "WITH '\\'' AS a LOAD\u00a0WITH HEADERS (b STRING) FROM 'a.csv' RETURN '\\''",
        "WITH 1 AS `\\` LOAD FROM 'a.csv' RETURN 1 AS `b`",
        "WITH 1 AS a // '\nLOAD FROM 'a.csv' RETURN 1 // '",
        "CALL `read_csv_serial`('a.csv') RETURN *",
        "CALL recall CALL file_info ('a.csv') RETURN *",
        "CALL threads=64",
        "RETURN 'open",
    ],
)
def test_other_cypher_never_gets_to_the_engine(text):
    with pytest.raises(Refused):
        for_engine(text, {}, {})


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limits")
def test_the_system_refuses_what_a_check_might_miss(tmp_path):
    (tmp_path / "secret.csv").write_text("hidden")
    script = (
        "from stillframe._operations.query.running.worker import _confine;"
        "_confine(2**30, may_open_files=False); open('secret.csv')"
    )
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"Too many open files: 'secret.csv'" in ended.stderr


def test_the_same_words_are_harmless_as_data(flights, needs, listener):
    needs("sparql"), needs("cypher")
    sparql = (
        f"PREFIX service: <{listener}service#> SELECT ?service FROM <{listener}>"
        " { BIND('SERVICE <a>' AS ?service) OPTIONAL { ?s service:Service ?o } } # SERVICE"
    )
    assert flights.query(sparql=sparql).rows == [["SERVICE <a>"]]
    cypher = (
        "UNWIND [true] AS recall WITH 'LOAD FROM x; //' AS payload, recall"
        " WHERE recall AND (1 = 1) RETURN *"
    )
    assert flights.query(cypher=cypher).rows == [["LOAD FROM x; //", True]]


@pytest.mark.long
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sql", "{} SELECT count(*) FROM n"),
        ("sparql", "SELECT (COUNT(*) AS ?n) {{ {} }}"),
        ("cypher", "{} WITH a, b WHERE md5(CAST(a + b AS STRING)) = '' RETURN count(*)"),
    ],
)
def test_an_endless_query_is_stopped(flights, needs, language, text):
    needs(language)
    with pytest.raises(LimitExceeded, match="time limit"):
        flights.query(**{language: text.format(LARGE[language])}, timeout_seconds=0.2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sql", "{} SELECT i, zeroblob(100000) || i AS b FROM n ORDER BY b"),
        ("sparql", "SELECT * {{ {} }} ORDER BY ?o1"),
        ("cypher", "RETURN size(range(1, 200000000))"),
    ],
)
def test_a_greedy_query_is_stopped(flights, needs, language, text):
    needs(language)
    with pytest.raises(LimitExceeded, match="memory limit"):
        flights.query(**{language: text.format(LARGE[language])}, max_memory_mb=128)


def test_an_answer_is_never_cut_short_in_silence(flights, monkeypatch):
    endless = f"{LARGE['sql']} SELECT i FROM n"
    first = flights.query(sql=endless, take=2)
    assert (first.rows, first.has_more) == ([[1], [2]], True)
    assert not flights.query(sql=f"{endless} LIMIT 2", take=2).has_more

    monkeypatch.setattr(process, "MAX_ROWS", 10)
    with pytest.raises(LimitExceeded, match="rows"):
        flights.query(sql=endless)
