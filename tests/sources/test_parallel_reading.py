"""Reading a file in pieces, on several processes, gives exactly what one process gives."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

import stillframe
from stillframe._core import reading_marks
from stillframe._operations import python_process
from stillframe._operations.capture import changed_lines, parallel
from stillframe._operations.capture.parallel import pieces, worker, workers
from stillframe._operations.capture.source_reader import SourceReader
from tests.sources.line_files import SOURCES, Text, outcome

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Workers need POSIX.")

SEEDS = range(int(os.environ.get("STILLFRAME_LINE_SEEDS", "2")))
STEPS = 8


@pytest.fixture(autouse=True)
def plain_reads(monkeypatch):
    """Let small files have many pieces and two workers. Give the list of reads in one process."""
    monkeypatch.setattr(changed_lines, "MIN_BYTES", 0)
    monkeypatch.setattr(parallel, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(parallel, "spare_cores", lambda: 2)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 3000)
    monkeypatch.setattr(pieces, "FRAMES_IN_PIECE", 0)

    calls, parse = [], SourceReader._parsed_in_full

    def counted(*arguments, **options):
        calls.append(None)
        return parse(*arguments, **options)

    monkeypatch.setattr(SourceReader, "_parsed_in_full", counted)
    return calls


@pytest.fixture
def only_workers(monkeypatch):
    """Leave every piece to the workers, which a small file would otherwise be too quick for."""
    monkeypatch.setattr(worker, "claimed", lambda pieces, tickets: iter(()))


def first_outcome(paths, **options):
    """Return the holding and the warnings, or the error, and whether the reading was marked."""
    with stillframe.open(":memory:") as repo:
        return outcome(repo, paths, **options), reading_marks.recent(repo._context.store)


def plain_outcome(paths, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parallel, "spare_cores", lambda: 0)
        return first_outcome(paths, **options)


def texts_of(kind, folder, seed=0):
    rng = random.Random(f"{kind} {seed}")
    return rng, [Text(rng, folder, *it) for it in SOURCES[kind]]


@pytest.mark.long
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", SOURCES)
def test_any_file_gives_the_outcome_of_a_plain_read(tmp_path, monkeypatch, plain_reads, kind, seed):
    # Where a piece is read makes no difference to how the parts add up, and processes are slow.
    def shuffled_parts(_, job, reader):
        yield from map(reader.read, rng.sample(job.pieces, len(job.pieces)))

    monkeypatch.setattr(workers, "_Worker", lambda *_: None)
    monkeypatch.setattr(workers.Workers, "parts_of", shuffled_parts)

    rng, texts = texts_of(kind, tmp_path, seed)
    paths = [text.path for text in texts]
    with stillframe.open(":memory:") as repo:
        format = repo.capture(paths).version.source.format
    assert not plain_reads

    for _ in range(STEPS):
        text = rng.choice(texts)
        before = list(text.lines), text.header
        for _ in range(rng.randint(1, 3)):
            text.edit(is_odd=rng.random() < 0.6)
        text.write(is_ended=rng.random() < 0.5)
        monkeypatch.setattr(pieces, "PIECE_BYTES", rng.choice([1500, 4000, 10**6]))

        plain_reads.clear()
        found, fell_back = first_outcome(paths, format=format), bool(plain_reads)
        assert found == plain_outcome(paths, format=format)
        if fell_back:
            text.lines, text.header = before
            text.write()


@pytest.mark.long
@pytest.mark.parametrize("kind", ["memory", "tables", "triples"])
def test_workers_give_the_outcome_of_a_plain_read(tmp_path, plain_reads, only_workers, kind):
    paths = [text.path for text in texts_of(kind, tmp_path)[1]]
    found = first_outcome(paths)
    assert not plain_reads
    assert found == plain_outcome(paths)


def test_a_triple_that_two_pieces_repeat_is_kept_once_and_leaves_no_mark(tmp_path, plain_reads):
    _, (text,) = texts_of("triples", tmp_path)
    text.lines = list(dict.fromkeys(text.lines))
    text.lines.insert(300, text.lines[30])
    text.write()

    found, marks = first_outcome(text.path)
    assert not plain_reads
    assert not marks
    assert (found, marks) == plain_outcome(text.path)


def test_an_error_that_a_worker_meets_names_its_line(tmp_path, only_workers):
    _, (text,) = texts_of("memory", tmp_path)
    text.lines[199] = '{"type":"entity"}'
    text.write()
    assert "line 200: an entity has no 'name'" in first_outcome(text.path)[0]


@pytest.mark.parametrize(
    "command",
    [
        ["no-such-program"],
        [sys.executable, "-S", "-c", "pass"],
        [sys.executable, "-S", "-c", "print('half of a part')"],
        [sys.executable, "-S", "-c", "import os; os.kill(os.getpid(), 9)"],
    ],
    ids=["absent", "idle", "torn", "killed"],
)
def test_a_failed_worker_means_a_plain_read(
    tmp_path, monkeypatch, plain_reads, only_workers, command
):
    monkeypatch.setattr(workers, "python_command", lambda *_, **__: command)
    _, (text,) = texts_of("memory", tmp_path)
    found = first_outcome(text.path)
    assert plain_reads
    assert found == plain_outcome(text.path)


def test_a_worker_with_other_code_does_nothing(tmp_path, monkeypatch, plain_reads, only_workers):
    monkeypatch.setattr(worker, "code_digest", lambda: b"an earlier release")
    first_outcome(texts_of("memory", tmp_path)[1][0].path)
    assert plain_reads


def test_a_worker_that_finds_another_file_does_nothing(
    tmp_path, monkeypatch, plain_reads, only_workers
):
    _, (text,) = texts_of("memory", tmp_path)
    other = tmp_path / "other"
    other.write_bytes(text.path.read_bytes().replace(b'"n100"', b'"x100"'))
    request = worker.request
    monkeypatch.setattr(
        worker, "request", lambda job, reader: request(job._replace(paths=[bytes(other)]), reader)
    )
    found = first_outcome(text.path)
    assert plain_reads
    assert found == plain_outcome(text.path)


@pytest.mark.parametrize("name", ["memory.jsonl", "memory"])
def test_workers_serve_a_file_of_any_name(tmp_path, plain_reads, only_workers, name):
    path = texts_of("memory", tmp_path)[1][0].path.rename(tmp_path / name)
    assert not isinstance(first_outcome(path)[0], str)
    assert not plain_reads


def test_a_copy_of_the_inlet_as_a_fork_makes_keeps_no_one_waiting():
    with closing(workers.Workers(0)) as started, os.fdopen(os.dup(started._inlet.fileno()), "wb"):
        assert not os.get_blocking(started._tickets)
        with started._inlet as inlet:
            inlet.write(bytes(range(worker.TICKETS)))
        assert list(worker.claimed(["one", "two"], started._tickets)) == ["one", "two"]


def test_workers_that_were_not_needed_are_ended(tmp_path, plain_reads):
    others = set(psutil.Process().children())
    first_outcome(texts_of("memory", tmp_path)[1][0].path, format="files")
    assert set(psutil.Process().children()) == others


@pytest.mark.parametrize(
    ("name", "value"), [("frozen", True), ("executable", "/usr/bin/uwsgi"), ("executable", None)]
)
def test_a_program_that_is_not_plain_python_starts_no_worker(monkeypatch, name, value):
    monkeypatch.setattr(sys, name, value, raising=False)
    assert python_process.spare_cores() == 0


def test_an_interruption_ends_the_workers(tmp_path, only_workers):
    others, started = set(psutil.Process().children()), set()

    def interrupt(*_):
        started.update(set(psutil.Process().children()) - others)
        if started:
            raise KeyboardInterrupt

    _, (text,) = texts_of("memory", tmp_path)
    with stillframe.open(":memory:", progress=interrupt) as repo, pytest.raises(KeyboardInterrupt):
        repo.capture(text.path)
    assert not any(it.is_running() for it in started)


@pytest.mark.long
def test_a_worker_does_not_keep_the_pieces_that_it_has_read(tmp_path, monkeypatch, only_workers):
    monkeypatch.setattr(parallel, "spare_cores", lambda: 1)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2**20)
    path, others, sizes = tmp_path / "graph.nt", set(psutil.Process().children()), []
    with path.open("w") as file:
        file.writelines(f"<x:{n}> <x:p> <x:o> . # {'.' * 10_000}\n" for n in range(10_000))

    def measure(*_):
        for child in set(psutil.Process().children()) - others:
            with suppress(psutil.NoSuchProcess):
                sizes.append(child.memory_info().rss)

    with stillframe.open(":memory:", progress=measure) as repo:
        repo.capture(path)
    assert len(sizes) > 50
    assert max(sizes) < path.stat().st_size * 0.8


KILLED_PROGRAM = """
import os, sys, psutil, stillframe
from stillframe._operations.capture import changed_lines, parallel

changed_lines.MIN_BYTES, parallel.BYTES_PER_WORKER, parallel.spare_cores = 0, 1, lambda: 1

def die(*_):
    for child in psutil.Process().children():
        print(child.pid, flush=True)
        os.kill(os.getpid(), 9)

stillframe.open(":memory:", progress=die).capture(sys.argv[1])
"""


def test_a_killed_program_leaves_no_worker_and_no_file(tmp_path):
    _, (text,) = texts_of("memory", tmp_path)
    (temporary := tmp_path / "temporary").mkdir()
    ended = subprocess.run(
        [sys.executable, "-c", KILLED_PROGRAM, text.path],
        env=os.environ | {"TMPDIR": str(temporary)},
        capture_output=True,
    )
    assert ended.returncode == -signal.SIGKILL
    pid = ended.stdout

    with suppress(psutil.NoSuchProcess):
        while psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)
    assert not list(temporary.iterdir())
