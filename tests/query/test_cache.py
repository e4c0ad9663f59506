import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import stillframe
from stillframe import Masking
from stillframe._operations.query import cache, process
from stillframe._operations.query.loading import sql
from tests.support.timelines import put
from tests.team.people import ANN, KEY, RULES, SSN, fill, leaks, login

KEYS = "SELECT key FROM entities"
EVERYTHING = {
    "sql": "SELECT * FROM entities, relationships, claims, atoms, contacts",
    "sparql": "SELECT * { ?s ?p ?o }",
    "cypher": "MATCH (a)-[r]-(b) RETURN a, r, b",
}


@pytest.fixture
def root(fresh, tmp_path):
    put(fresh, a="one")
    return tmp_path / ".stillframe" / cache.FOLDER_NAME


@pytest.fixture
def loads(monkeypatch):
    calls, write = [], sql.write
    monkeypatch.setattr(sql, "write", lambda *it: calls.append(it) or write(*it))
    return calls


def test_a_state_is_loaded_once_privately_until_gc(fresh, root, loads):
    assert fresh.query(sql=KEYS).rows == fresh.query(sql=KEYS).rows == [["a"]]
    assert len(loads) == 1
    assert os.name != "posix" or stat.S_IMODE(root.stat().st_mode) == 0o700

    fresh.gc()
    assert list(root.iterdir()) == []


def test_a_repository_without_a_folder_has_a_cache_too(loads):
    with stillframe.open(":memory:") as repo:
        put(repo, a="one")
        assert repo.query(sql=KEYS).rows == repo.query(sql=KEYS).rows == [["a"]]
        ((_, draft),) = loads
        repo.gc()
        assert list(draft.parent.iterdir()) == []


@pytest.mark.parametrize(("bound", "value", "kept"), [("MAX_ENTRIES", 2, 2), ("MAX_BYTES", 1, 1)])
def test_the_cache_is_bounded(fresh, root, monkeypatch, bound, value, kept):
    monkeypatch.setattr(cache, bound, value)
    abandoned = root / "building-killed"
    abandoned.mkdir(parents=True)
    os.utime(abandoned, (0, 0))
    for key in "bcd":
        put(fresh, **{key: "more"})
        assert fresh.query(sql=KEYS).rows[-1] == [key]
    assert len(list(root.iterdir())) == kept


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: bytes(len(data))])
def test_a_damaged_entry_is_loaded_again(fresh, root, damage):
    fresh.query(sql=KEYS)
    (path,) = root.glob("*/*.sqlite")
    path.write_bytes(damage(path.read_bytes()))
    assert fresh.query(sql=KEYS).rows == [["a"]]


@pytest.mark.parametrize(("module", "step"), [(sql, "write"), (process, "answer")])
def test_a_query_outlasts_a_gc(fresh, root, monkeypatch, module, step):
    real = getattr(module, step)

    def after_gc(*arguments):
        monkeypatch.setattr(module, step, real)
        fresh.gc()
        return real(*arguments)

    monkeypatch.setattr(module, step, after_gc)
    assert fresh.query(sql=KEYS).rows == [["a"]]


def test_simultaneous_queries_leave_one_entry(fresh, root):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: fresh.query(sql=KEYS).rows, range(4))) == [[["a"]]] * 4
    assert len(list(root.iterdir())) == 1


@pytest.mark.long
@pytest.mark.parametrize("language", EVERYTHING)
def test_a_masked_reader_never_gets_what_was_loaded_for_others(tmp_path, needs, language):
    needs(language)
    question = {language: EVERYTHING[language], "at": "v1"}
    with stillframe.open(tmp_path / "repo", mask_key=KEY) as repo:
        fill(repo)
        reader = login(repo, "reader")
        assert SSN in leaks(reader.query(**question))

        repo.masking.set_for_readers(RULES)
        masked = reader.query(**question)
        assert "masked_" in repr(masked.rows)
        assert leaks(masked) == []
        assert SSN in leaks(repo.query(**question))


def test_stricter_rules_apply_at_once_and_queries_are_audited(tmp_path):
    guess = f"SELECT count(*) FROM entities WHERE key = '{ANN}'"
    with stillframe.open(tmp_path / "repo", mask_key=KEY) as repo:
        fill(repo)
        reader = login(repo, "reader")
        for patterns, found in (["card"], 1), (["card", "email"], 0):
            repo.masking.set_for_readers(Masking(patterns=patterns))
            assert reader.query(sql=guess).rows == [[found]]

        lines = repo.audit(action="query")
        assert [(it.actor, it.detail) for it in lines] == [(reader.author, "sql, 1 row")] * 2
        assert leaks(lines) == []
