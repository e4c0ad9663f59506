"""`watch`, against real files and real signals."""

import json
import os
import queue
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import stillframe
from tests.cli.running import PROGRAM, memory_text, write_memory

pytest.importorskip("watchfiles")

PATIENCE_SECONDS = 60


@pytest.fixture
def repo(shell):
    with stillframe.open(".stillframe") as repo:
        yield repo


@contextmanager
def watching(repo, source, **settings):
    """Gives the function that waits for the next look. Only notices of change can prompt one."""
    looks, stop = queue.Queue(), threading.Event()
    settings = {"settle_seconds": 0.2, "interval_seconds": 3600} | settings

    def work():
        for look in repo.watch(source, stop=stop, **settings):
            looks.put(look)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield lambda: looks.get(timeout=PATIENCE_SECONDS)
    finally:
        stop.set()
        thread.join()


def people(look):
    return look.capture.snapshot.counts["entities"]


def crowd(size):
    return {f"person {number}": [] for number in range(size)}


@pytest.mark.long
def test_a_burst_of_writes_makes_one_snapshot(repo):
    path = Path("memory.jsonl")
    write_memory(path, crowd(1))

    with watching(repo, path, settle_seconds=1.5) as next_look:
        assert people(next_look()) == 1
        for size in range(2, 9):
            write_memory(path, crowd(size))
            time.sleep(0.1)
        assert people(next_look()) == 8


@pytest.mark.long
@pytest.mark.parametrize("cut", [0, -10])
def test_a_half_written_file_is_waited_out(repo, cut):
    path = Path("memory.jsonl")
    write_memory(path, crowd(1))

    with watching(repo, path) as next_look:
        next_look()
        path.write_text(memory_text(crowd(3))[:cut])
        assert isinstance(next_look().problem, stillframe.SourceError)

        write_memory(path, crowd(3))
        assert people(next_look()) == 3
    assert len(repo.log()) == 2


@pytest.mark.long
def test_renames_and_removal_do_not_end_the_watch(repo):
    path, draft = Path("memory.jsonl"), Path("draft.tmp")
    write_memory(path, crowd(1))

    with watching(repo, path) as next_look:
        next_look()
        for size in (2, 3):
            write_memory(draft, crowd(size))
            draft.replace(path)
            assert people(next_look()) == size

        path.unlink()
        assert next_look().problem
        write_memory(path, crowd(4))
        assert people(next_look()) == 4


@pytest.mark.long
def test_a_folder_that_is_swapped_for_another_is_followed(repo):
    for name, ids in (("graph", "a\n"), ("next", "a\nb\n")):
        Path(name).mkdir()
        Path(name, "nodes.csv").write_text(f"id\n{ids}")

    with watching(repo, "graph") as next_look:
        next_look()
        Path("graph").rename("old")
        Path("next").rename("graph")
        assert people(next_look()) == 2

        Path("graph/nodes.csv").write_text("id\na\nb\nc\n")
        assert people(next_look()) == 3


@pytest.mark.skipif(os.name == "nt", reason="symbolic links need a privilege")
def test_a_link_is_followed_to_another_folder(repo):
    real = Path("data/real.jsonl")
    real.parent.mkdir()
    write_memory(real, crowd(1))
    Path("memory.jsonl").symlink_to(real)

    with watching(repo, "memory.jsonl") as next_look:
        next_look()
        write_memory(real, crowd(2))
        assert people(next_look()) == 2


def test_looking_at_an_unchanged_source_stores_nothing(shell, memory, repo):
    entries = repo.audit()
    with watching(repo, (), interval_seconds=0.01) as next_look:
        assert next_look().capture is None
        time.sleep(0.5)

    assert repo.audit() == entries


def test_retention_prunes_only_the_watched_timeline(shell, repo):
    path = Path("memory.jsonl")
    write_memory(path, crowd(1))
    for name in ("a", "b"):
        shell("snap", path, "--timeline", "other", "--name", name)

    with watching(repo, path, retention=stillframe.Retention(keep_last=1)) as next_look:
        next_look()
        write_memory(path, crowd(2))
        assert len(next_look().pruning.deleted) == 1

    assert shell.names() == [None, "b", "a"]


@pytest.mark.long
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_reports_each_snapshot_and_stops_cleanly(shell, number):
    path = Path("memory.jsonl")
    write_memory(path, crowd(1))
    flags = ["--settle", "0.2", "--keep-last", "1", "--tag", "auto", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    with subprocess.Popen([*PROGRAM, "watch", path, *flags], **pipes) as process:
        try:
            process.stdout.readline()
            write_memory(path, crowd(2))
            snapshot = json.loads(process.stdout.readline())
        finally:
            process.send_signal(number)
        assert (process.stderr.read().splitlines()[-1], process.wait()) == ("Stopped.", 0)

    assert (snapshot["counts"]["entities"], snapshot["tags"]) == (2, ["auto"])
    assert shell.json("list")["snapshots"] == [snapshot]
