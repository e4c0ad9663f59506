"""Sixteen processes commit to one PostgreSQL repository at once, and nothing may be lost.

The server is the one that `STILLFRAME_TEST_POSTGRES` names. A database is made there, and dropped.
"""

import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import stillframe
from benchmarks.measure import Row, check
from tests.support.backends import new_postgres_database

WRITERS = 16
COMMITS = 2000

_START_WAIT_SECONDS = 300


class Commit(NamedTuple):
    version: str
    started: float
    ended: float


def run(scale: float) -> list[Row]:
    if not os.environ.get("STILLFRAME_TEST_POSTGRES"):
        print("Skipped the writers: STILLFRAME_TEST_POSTGRES names no server.", file=sys.stderr)
        return []

    each = max(2, round(COMMITS * scale / WRITERS))
    with new_postgres_database() as url, stillframe.open(url) as repo:
        with repo.edit() as tx:
            tx.graph.put_entity("counter", properties={"value": 0})

        commits = _write_together(url, each)
        lost = {commit.version for commit in commits} - {version.id for version in repo.log()}
        check(not lost, f"{len(lost)} acknowledged commits are not in the log")
        check(len(repo.log()) == len(commits) + 1, "a commit was repeated")

        counters = {it.id: it.properties for it in repo.at().graph.entities()}
        check(counters["counter"] == {"value": WRITERS * each}, "an update was overwritten")
        check(len(counters) == WRITERS * each + 1, "an entity is missing")
        check(repo.verify().ok, "the repository does not verify")

    seconds = max(it.ended for it in commits) - min(it.started for it in commits)
    waits = [it.ended - it.started for it in commits]
    name = f"PostgreSQL, {WRITERS} writers, {len(commits):,} commits"
    return [
        Row(f"{name}: rate", [len(commits) / seconds], unit="commits/s"),
        Row(f"{name}: one commit, with its wait", waits),
        Row(f"{name}: p99 of that", [statistics.quantiles(waits, n=100, method="inclusive")[-1]]),
        Row(f"{name}: lost", [len(lost)], unit="commits", max_value=0),
    ]


def _write_together(url: str, each: int) -> list[Commit]:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as shared, ProcessPoolExecutor(WRITERS, mp_context=context) as pool:
        start = shared.Barrier(WRITERS)
        writers = [pool.submit(_write, url, writer, each, start) for writer in range(WRITERS)]
        return [commit for writer in writers for commit in writer.result()]


def _write(url: str, writer: int, count: int, start: Any) -> list[Commit]:
    """Each commit adds an entity, and reads and raises a counter that all writers share."""
    commits = []
    with stillframe.open(url, author=f"writer-{writer}") as repo:
        start.wait(_START_WAIT_SECONDS)
        for number in range(count):
            started = time.time()
            with repo.edit() as tx:
                value = tx.graph.entity("counter").properties["value"]
                tx.graph.put_entity("counter", properties={"value": value + 1})
                tx.graph.put_entity(f"{writer}-{number}", properties={"saw": value})
            commits.append(Commit(tx.version.id, started, time.time()))
    return commits
