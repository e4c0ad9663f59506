from itertools import count

import pytest

import stillframe
from tests.postgres.proxy import BEFORE_THE_ANSWER, MOMENTS
from tests.support.graphs import entities, put

pytestmark = pytest.mark.long


def is_commit(data):
    return b"; COMMIT" in data


@pytest.fixture
def repo(proxy):
    with stillframe.open(proxy.url) as repo:
        put(repo, "first", a={})
        yield repo


def messages(repo):
    return [version.message for version in repo.log()]


def test_a_commit_whose_answer_was_lost_is_acknowledged_once(repo, proxy, sql):
    # The commit is slow, so that it is still under way when the writer asks about it.
    sql("""CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.5); RETURN NEW; END'""")
    sql("""CREATE TRIGGER dawdle BEFORE INSERT ON stillframe.receipts
        FOR EACH ROW EXECUTE FUNCTION dawdle()""")
    heard = []
    repo.subscribe(heard.append)
    proxy.cut(is_commit, BEFORE_THE_ANSWER)

    snapshot = repo.snapshots.create("v1")

    assert proxy.cuts == 1
    assert heard == [stillframe.SnapshotCreated(snapshot)]
    assert len(repo.audit(action="create")) == 1


@pytest.mark.parametrize("moment", MOMENTS)
def test_wherever_the_cut_falls_the_writer_is_told_the_truth(repo, proxy, moment):
    acknowledged, refused = ["first"], 0
    for attempt in count():
        # The pool reconnects in the background and may take a cut, so each place gets several.
        place = attempt // 4
        cuts, messages_sent = proxy.cuts, count()
        proxy.cut(lambda data, sent=messages_sent, at=place: next(sent) == at, moment)
        try:
            put(repo, f"attempt {attempt}", a={"attempt": attempt})
            acknowledged.insert(0, f"attempt {attempt}")
        except stillframe.StorageError as error:
            assert "Nothing was stored" in str(error)
            refused += 1

        proxy.cut(lambda data: False, moment)
        assert messages(repo) == acknowledged
        if proxy.cuts == cuts:
            break

    assert refused >= 4
    assert repo.verify().ok


def test_a_commit_whose_fate_cannot_be_learned_is_not_called_lost(url, proxy, monkeypatch):
    monkeypatch.setattr("stillframe._storage.postgres_pool.RECONNECT_SECONDS", 0.3)
    with stillframe.open(proxy.url) as repo:
        proxy.cut(is_commit, BEFORE_THE_ANSWER, stay_down=True)
        with pytest.raises(stillframe.StorageError, match="either wholly or not at all"):
            put(repo, "in doubt", a={})

    with stillframe.open(url) as repo:
        assert messages(repo) == ["in doubt"]


def test_connections_that_died_while_idle_go_unnoticed(repo, proxy, capfd):
    proxy.drop_all()
    assert messages(repo) == ["first"]

    proxy.drop_all()
    put(repo, "second", b={})
    assert set(entities(repo)) == {"a", "b"}
    assert capfd.readouterr().err == ""


def test_a_session_that_the_server_ends_stores_nothing(repo, sql):
    with pytest.raises(stillframe.StorageError, match="Nothing was stored"), repo.edit() as tx:
        tx.graph.put_entity("b")
        sql("""SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name LIKE 'stillframe %'""")

    assert messages(repo) == ["first"]
