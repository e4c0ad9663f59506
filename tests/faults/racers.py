"""Processes that use one repository at once. Each does one round at a time, until it is stopped."""

from collections import Counter
from itertools import count

import stillframe
from stillframe import Conflict, SnapshotNotFound
from tests.faults import operations
from tests.faults.operations import content, graph_file, put_files, read, write

# Content comes round again, so that writers reuse blocks that are about to be collected.
CYCLE = 5


def editor(repo, place, round):
    write(repo, round % CYCLE)
    repo.snapshots.create(f"edit{round}")
    assert read(repo) == content(round % CYCLE)


def capturer(repo, place, round):
    put_files(place.folder / "source", graph_file(round % CYCLE))
    repo.capture(place.folder / "source" / "graph.json", name=f"file{round}")
    (place.folder / "source" / "graph.json").unlink()
    repo.restore("head")
    assert operations.files_in(place.folder / "source") == graph_file(round % CYCLE)


def long_reader(repo, place, round):
    """It holds a view while it verifies everything, and then reads it from a cold start."""
    with stillframe.open(place.location) as cold:
        view = cold.at()
        assert repo.verify().problems == ()
        step = int(view.version.message.removeprefix("step "))
        assert dict(view.records.items("things")) == content(step)


def collector(repo, place, round):
    operations.collect(repo)


def race(pipe, role, place):
    outcomes = Counter()
    timeline = {capturer: "file", collector: None}.get(role, "main")
    with stillframe.open(place.location, timeline=timeline) as repo:
        for round in count(1):
            try:
                role(repo, place, round)
                outcomes["done"] += 1
            except (Conflict, SnapshotNotFound) as error:
                assert role in (capturer, long_reader) and "gc" in str(error)
                outcomes["overtaken"] += 1
            pipe.send(outcomes)
            if pipe.poll():
                break
    pipe.send(None)
