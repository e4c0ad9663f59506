"""After a fork, every commit of the parent and of the child is stored or refused."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import stillframe
from stillframe import StorageError
from tests.faults.bucket_transfers import PushToBucket
from tests.faults.bystanders import commit_each, forked
from tests.faults.children import in_child
from tests.support.graphs import entities, put

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]


def _stored(location):
    with stillframe.open(location) as repo:
        assert repo.verify().problems == ()
        return set(entities(repo))


def _wait(pipe):
    assert pipe.poll(60)
    pipe.recv()


@pytest.mark.parametrize("child_opens_first", [True, False])
def test_a_childs_commits_outlast_its_parents_handle(lasting_location, child_opens_first):
    parents_end, childs_end = multiprocessing.Pipe()

    def let_the_parent_act():
        childs_end.send(None)
        _wait(childs_end)

    def work():
        if not child_opens_first:
            let_the_parent_act()
        with stillframe.open(lasting_location) as own:
            put(own, early={})
            if child_opens_first:
                let_the_parent_act()
            put(own, late={})
            let_the_parent_act()
            put(own, last={})

    repo = stillframe.open(lasting_location)
    put(repo, parent={})
    with forked(work):
        _wait(parents_end)
        repo.close()
        parents_end.send(None)
        _wait(parents_end)
        in_child(commit_each, lasting_location, ["visitor"])
        parents_end.send(None)
    assert _stored(lasting_location) == {"parent", "early", "late", "visitor", "last"}


def test_an_inherited_handle_is_refused_in_every_thread_and_the_parent_goes_on(lasting_location):
    def work():
        with pytest.raises(StorageError, match="forked"):
            put(repo, child={})
        with ThreadPoolExecutor() as threads, pytest.raises(StorageError, match="forked"):
            threads.submit(put, repo, child={}).result()
        repo.close()

    with stillframe.open(lasting_location) as repo:
        put(repo, before={})
        with forked(work):
            put(repo, during={})
        put(repo, after={})
        assert in_child(_stored, lasting_location) == {"before", "during", "after"}


def test_workers_that_multiprocessing_forks_commit_beside_their_parent(lasting_location):
    jobs = [(lasting_location, [f"{job}-{it}" for it in range(5)]) for job in range(6)]
    with stillframe.open(lasting_location) as repo:
        put(repo, before={})
        with multiprocessing.get_context("fork").Pool(3) as pool:
            done = pool.starmap_async(commit_each, jobs)
            put(repo, during={})
            repo.close()
            done.get(120)
    assert len(_stored(lasting_location)) == 32


@pytest.mark.long
def test_forks_beside_a_thread_that_keeps_committing_lose_nothing(tmp_path):
    stop, acknowledged = threading.Event(), set()

    def keep_committing():
        while not stop.wait(0.001):
            put(repo, **{(name := f"thread{len(acknowledged)}"): {}})
            acknowledged.add(name)

    def work(name):
        try:
            commit_each(tmp_path / "repository", [name])
        except StorageError as error:
            assert "forked" in str(error)
        else:
            (tmp_path / name).touch()

    with stillframe.open(tmp_path / "repository") as repo, ThreadPoolExecutor() as threads:
        writer = threads.submit(keep_committing)
        try:
            for number in range(10):
                with forked(work, f"child{number}"):
                    pass
        finally:
            stop.set()
        writer.result()

    children = {it.name for it in tmp_path.glob("child*")}
    assert children and _stored(tmp_path / "repository") == acknowledged | children


_FORK_INSIDE_AN_EDIT = """
import os, sys, stillframe
with stillframe.open(sys.argv[1]) as repo, repo.edit() as tx:
    tx.graph.put_entity("parent")
    if os.fork():
        os.wait()
    elif sys.argv[2] == "exit":
        sys.exit()
    elif sys.argv[2] == "open":
        stillframe.open(sys.argv[1]).close()
        sys.exit()
    else:
        tx.graph.put_entity("child")
"""


@pytest.mark.parametrize("deed", ["exit", "commit", "open"])
def test_a_child_forked_inside_an_edit_cannot_end_its_parents_write(lasting_location, deed):
    command = [sys.executable, "-c", _FORK_INSIDE_AN_EDIT, lasting_location, deed]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert done.returncode == 0, done.stderr
    is_refused = deed == "commit" or (deed == "open" and "://" not in lasting_location)
    assert ("forked" in done.stderr) == is_refused, done.stderr
    assert _stored(lasting_location) == {"parent"}


@pytest.mark.parametrize("kind", [PushToBucket])
def test_a_bucket_refuses_a_fork_of_its_client_instead_of_hanging(kind, tmp_path):
    operation = kind(tmp_path / ".stillframe", tmp_path)

    def push_in_child():
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        with operation.open() as own, pytest.raises(StorageError, match=r"forked.*not changed"):
            operation.run(own)

    with operation.open() as repo:
        operation.prepare(repo)
        operation.run(repo)
        operation.check(repo, acknowledged=True)
        operation.prepare(repo)
    with forked(push_in_child):
        pass
    with operation.open() as repo:
        operation.finish(repo)
