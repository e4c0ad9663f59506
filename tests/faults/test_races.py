"""prune and gc never take what is kept, and never make a reader or a writer report damage."""

import io
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from itertools import count
from multiprocessing.connection import wait

import pytest

import stillframe
from stillframe import Conflict, Retention, SnapshotCorrupted, SnapshotNotFound
from tests.faults import operations, racers
from tests.faults.children import child, receive
from tests.faults.operations import content, files_in, graph_file, put_files, read, write
from tests.faults.scale import report, runs
from tests.support.inside import block_holding, forget_cache, run_sql, store_of

pytestmark = pytest.mark.long


def test_writers_and_readers_race_gc_in_several_processes(lasting_location, tmp_path):
    place = operations.Edit(lasting_location, tmp_path)
    roles = (racers.editor, racers.capturer, racers.long_reader, racers.collector)
    roles += (racers.indexer, racers.forker, racers.overlapper)
    outcomes = {role.__name__: Counter() for role in roles}

    with ExitStack() as cleanup:
        pipes = {cleanup.enter_context(child(racers.race, it, place))[1]: it for it in roles}
        while min(it.total() for it in outcomes.values()) < runs(4, 60):
            for pipe in wait(pipes):
                outcomes[pipes[pipe].__name__] = receive(pipe)
        for pipe, role in pipes.items():
            pipe.send("stop")
            while counted := receive(pipe):
                outcomes[role.__name__] = counted

    with place.open() as repo:
        assert repo.verify().problems == ()
        assert len(repo.log()) == 1 + outcomes["editor"]["done"]
        assert read(repo, "first") == content(0)
        assert not repo.audit(outcome="damaged")
    for name in ("indexer", "forker"):
        with stillframe.open(place.location, timeline=name) as repo:
            assert len(dict(repo.at().records.items("rounds"))) == outcomes[name]["done"]
    report("rounds of racing processes", {name: it.total() for name, it in outcomes.items()})


@contextmanager
def _collecting_before(repo, other, statement):
    """Before one statement that holds no lock, `other` drops all but head and collects it."""
    database, statements, fired = store_of(repo).database, count(), []
    query, transaction, is_locked = database.query, database.transaction, False

    def maybe_collect():
        if not is_locked and next(statements) == statement:
            fired.append(True)
            other.capture(name="last")
            other.prune(Retention(max_age=timedelta(), keep_last=1, expire_versions=True))
            other.gc(grace=timedelta())

    def watched_query(*arguments):
        maybe_collect()
        return query(*arguments)

    @contextmanager
    def watched_transaction():
        nonlocal is_locked
        maybe_collect()
        is_locked = True
        try:
            with transaction():
                yield
        finally:
            is_locked = False

    database.query, database.transaction = watched_query, watched_transaction
    try:
        yield fired
    finally:
        del database.query, database.transaction


def _snap(repo, folder):
    put_files(folder / "again", graph_file(1))
    repo.capture(folder / "again" / "graph.json", name="again")


def _export(repo, folder):
    repo.export("old", folder / "out.json", format="node-link")
    assert (folder / "out.json").read_bytes() == graph_file(0)["graph.json"]


def _restore(repo, folder):
    repo.restore("old")
    assert files_in(folder / "source") == graph_file(0)


def _scan(repo, folder):
    found = {it.id: it.properties for it in repo.at("old").graph.entities()}
    assert found == content(0)


def _round_trip(repo, folder):
    archive = io.BytesIO()
    checksum = repo.snapshots.download("old", archive).checksum
    assert repo.snapshots.upload(io.BytesIO(archive.getvalue())).checksum == checksum


def _verify(repo, folder):
    assert repo.verify().problems == ()


@pytest.mark.parametrize("job", [_snap, _export, _restore, _scan, _round_trip, _verify])
def test_a_gc_between_any_two_statements_is_harmless(job, tmp_path):
    outcomes = Counter()
    for statement in count(0, runs(5, 1)):
        folder = tmp_path / str(statement)
        folder.mkdir()
        with stillframe.open(folder / "repo") as repo, stillframe.open(folder / "repo") as other:
            put_files(folder / "source", graph_file(0))
            other.capture(folder / "source" / "graph.json", name="old")
            put_files(folder / "source", graph_file(40))

            with _collecting_before(repo, other, statement) as fired:
                try:
                    job(repo, folder)
                    outcomes["done"] += 1
                except (SnapshotNotFound, Conflict):
                    assert job not in (_snap, _verify)
                    assert files_in(folder / "source") == graph_file(40)
                    outcomes["overtaken"] += 1

            assert other.verify().problems == ()
            assert not other.audit(outcome="damaged")
        if not fired:
            break
    report("gcs during another job", outcomes)


def test_a_block_that_is_really_lost_is_still_damage_after_a_gc():
    with stillframe.open(":memory:") as repo:
        for step in (0, 40):
            write(repo, step)
            repo.snapshots.create()
        assert operations.collect(repo).blocks_removed

        run_sql(repo, "DELETE FROM blocks WHERE hash = ?", block_holding(repo, "k000"))
        forget_cache(repo)
        with pytest.raises(SnapshotCorrupted):
            read(repo)
