"""Restores that are stopped, or that meet other writers."""

import os

import pytest

import stillframe

pytestmark = pytest.mark.long

HUB_EDGES = 500_000 if os.environ.get("STILLFRAME_TORTURE") else 400


class Stop(BaseException):
    """Stands for Ctrl-C."""


@pytest.fixture
def limits(server, monkeypatch):
    from stillframe._sources.live.neo4j import transactions

    def set_limits(*, transaction, batch):
        monkeypatch.setattr(transactions, "TRANSACTION_STEPS", transaction)
        monkeypatch.setattr(transactions, "BATCH_STEPS", batch)

    return set_limits


def restore_with(server, folder, ref, after_commit):
    def progress(stage, done, total):
        if stage == "Writing":
            after_commit(done, total)

    location = folder / ".stillframe"
    with stillframe.open(location, credentials=server.credentials, progress=progress) as repo:
        return repo.restore(ref)


def stop_halfway(done, total):
    if 2 * done >= total:
        raise Stop


@pytest.mark.timeout(1800)
def test_a_restore_over_a_hub_stopped_halfway_can_be_undone_or_finished(
    server, repo, tmp_path, limits
):
    if HUB_EDGES < 500_000:
        limits(transaction=100, batch=50)
    server.run("UNWIND range(1, 100) AS i CREATE (:Spoke {id: i})")
    repo.capture(server.uri, name="before")
    server.run("CREATE (:Hub)")
    server.run(
        """MATCH (hub:Hub), (spoke:Spoke) CALL (hub, spoke) {
            UNWIND range(1, $each) AS i CREATE (hub)-[:R {id: i}]->(spoke)
        } IN TRANSACTIONS OF 2 ROWS""",
        each=HUB_EDGES // 100,
    )
    edges = "MATCH (:Hub)-[r]->(s) RETURN count(r), sum(r.id * s.id)"
    with_hub = server.run(edges)

    with pytest.raises(Stop):
        restore_with(server, tmp_path, "before", stop_halfway)
    assert 0 < server.value(edges) < HUB_EDGES
    assert not any(version.message.startswith("Restored") for version in repo.log())

    (interrupted,) = repo.interrupted_restores()
    repo.restore(interrupted.undo[1])
    assert server.run(edges) == with_hub

    with pytest.raises(Stop):
        restore_with(server, tmp_path, "before", stop_halfway)
    repo.restore(repo.interrupted_restores()[0].finish[1])
    assert server.run("MATCH (n) RETURN labels(n), count(n)") == [[["Spoke"], 100]]
    assert repo.interrupted_restores() == []
    assert not repo.status()


@pytest.fixture
def damaged(server, repo):
    """Undoing this deletes `x` and `y`, updates `a`, then links `a` to `b`."""
    server.run("CREATE ({name: 'a', n: 1})-[:R]->({name: 'b'})")
    repo.capture(server.uri, name="before")
    server.run("MATCH (a)-[r]->() SET a.n = 2 DELETE r CREATE ({name: 'x'}), ({name: 'y'})")


def test_a_write_after_the_plan_was_made_refuses_the_restore(server, repo, damaged):
    seen = []

    def write_and_agree(plan):
        server.run("CREATE ({name: 'late'})")
        seen.append(server.dump())
        return True

    with pytest.raises(stillframe.Conflict, match="Nothing was changed"):
        repo.restore("before", confirm=write_and_agree)
    assert seen == [server.dump()]
    assert repo.interrupted_restores() == []


CLASHES = [
    "MATCH (n {name: 'y'}) SET n.precious = true",
    "MATCH (n {name: 'y'}) CREATE (n)-[:R]->({precious: true})",
    "MATCH (n {name: 'a'}) SET n.precious = true",
    "MATCH (n {name: 'b'}) SET n = {name: 'another', precious: true}",
]


@pytest.mark.parametrize("clash", CLASHES)
def test_a_clash_between_batches_stops_the_restore_and_loses_nothing(
    server, repo, tmp_path, limits, damaged, clash
):
    limits(transaction=0, batch=1)

    with pytest.raises(stillframe.StorageError, match="write stopped") as raised:
        restore_with(server, tmp_path, "before", lambda done, _: done == 1 and server.run(clash))

    assert server.value("MATCH (n {precious: true}) RETURN count(n)") == 1
    assert "repo.restore('safety-" in raised.value.hint
    assert len(repo.interrupted_restores()) == 1


def test_a_drivers_error_after_ctrl_c_does_not_hide_a_commit(repo, damaged, monkeypatch):
    from neo4j.exceptions import DriverError

    from stillframe._sources.live.neo4j.checked_writes import CheckedWriter

    def fail_after_the_commit(writer):
        try:
            raise KeyboardInterrupt
        finally:
            raise DriverError("The connection is out of step")

    monkeypatch.setattr(CheckedWriter, "close", fail_after_the_commit)
    with pytest.raises(KeyboardInterrupt, match="may have been written"):
        repo.restore("before")
    assert len(repo.interrupted_restores()) == 1


@pytest.mark.parametrize("clash", CLASHES)
def test_on_a_busy_database_a_clash_rolls_everything_back(server, tmp_path, damaged, clash):
    def keep_busy(stage, done, total):
        if stage == "Reading records":
            server.run("MATCH (n {name: 'x'}) SET n.a = 1")
            server.run("MATCH (n {name: 'x'}) REMOVE n.a")

    seen = []

    def write_and_agree(plan):
        server.run(clash)
        seen.append(server.dump())
        return True

    location = tmp_path / ".stillframe"
    with (
        stillframe.open(location, credentials=server.credentials, progress=keep_busy) as repo,
        pytest.raises(stillframe.Conflict, match="Nothing was changed"),
    ):
        repo.restore("before", confirm=write_and_agree)
    assert seen == [server.dump()]


def test_an_unrelated_write_between_batches_is_kept_and_mentioned(
    server, repo, tmp_path, limits, damaged
):
    limits(transaction=0, batch=1)
    write = "MERGE ({name: 'late'})"

    result = restore_with(server, tmp_path, "before", lambda *_: server.run(write))

    assert "Others wrote" in result.warnings[0]
    assert [(it.change, it.key) for it in repo.status()] == [("added", "late")]


def test_a_value_that_was_not_kept_as_written_is_rolled_back(server, repo, damaged, monkeypatch):
    from stillframe._sources.live.neo4j import checked_writes

    monkeypatch.setattr(checked_writes, "to_wire", lambda properties: {"plain": {"n": 1.0}})
    before = server.dump()

    with pytest.raises(stillframe.StorageError, match="did not keep a as it was written"):
        repo.restore("before")
    assert server.dump() == before


def test_a_transaction_that_runs_out_of_memory_becomes_batches(
    server, repo, tmp_path, damaged, monkeypatch
):
    from neo4j.exceptions import TransientError

    from stillframe._sources.live.neo4j.checked_writes import CheckedWriter

    class OutOfMemory(TransientError):
        code = "Neo.TransientError.General.MemoryPoolOutOfMemoryError"

    take, transactions, commits = CheckedWriter.write, [], []

    def take_one_group_at_most(writer, transaction, phase, steps):
        if transaction in transactions:
            raise OutOfMemory
        transactions.append(transaction)
        take(writer, transaction, phase, steps)

    monkeypatch.setattr(CheckedWriter, "write", take_one_group_at_most)
    restore_with(server, tmp_path, "before", lambda done, total: commits.append(done))

    assert commits == [2, 3, 4]
    assert not repo.status()
