"""Processes that use one repository at once. Each does one round at a time, until it is stopped."""

from collections import Counter
from contextlib import suppress
from itertools import count

import stillframe
from stillframe import Conflict, SnapshotNotFound
from tests.faults import operations
from tests.faults.bystanders import forked, read_every_file
from tests.faults.operations import content, graph_file, put_files, read, write
from tests.support.graphs import entities, write_graph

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


def indexer(repo, place, round):
    """It reads every file of the project in the middle of each of its own writes."""
    with repo.edit() as tx:
        tx.records.put("rounds", str(round), {})
        read_every_file(place.folder)


def forker(repo, place, round):
    def commit():
        with stillframe.open(place.location, timeline="forker") as own, own.edit() as tx:
            tx.records.put("rounds", str(round), {})

    with forked(commit):
        repo.timelines.list()


def overlapper(repo, place, round):
    """Its source changes, and is captured again, while its first capture is still under way."""
    source, overtaken = place.folder / "overlapped.json", []

    def overtake(stage, done, total):
        if stage == "Storing" and not overtaken:
            overtaken.append(write_graph(source, newer={"round": round}))
            repo.capture(source)

    write_graph(source, older={"round": round})
    slow = stillframe.open(place.location, timeline="overlapper", progress=overtake)
    with slow, suppress(Conflict):
        slow.capture(source)
    assert not repo.log(take=1) or "older" not in entities(repo)


def race(pipe, role, place):
    outcomes = Counter()
    timelines = {editor: "main", long_reader: "main", capturer: "file", collector: None}
    timeline = timelines.get(role, role.__name__)
    with stillframe.open(place.location, timeline=timeline) as repo:
        for round in count(1):
            try:
                role(repo, place, round)
                outcomes["done"] += 1
            except (Conflict, SnapshotNotFound) as error:
                assert role in (capturer, long_reader, overlapper) and "gc" in str(error)
                outcomes["overtaken"] += 1
            pipe.send(outcomes)
            if pipe.poll():
                break
    pipe.send(None)
