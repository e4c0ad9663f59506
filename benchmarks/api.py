"""The HTTP API under 32 clients that never pause, on a repository of 100,000 snapshots.

It uses the PostgreSQL server that `STILLFRAME_TEST_POSTGRES` names, or else SQLite. The clients,
`stillframe serve` and the database share this machine.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import stillframe
from benchmarks.measure import Row, check, timed
from benchmarks.workload import Workload
from stillframe._core.snapshot_writes import Labels, unsaved_snapshot
from stillframe._storage.rows import TakingRow
from tests.support.backends import new_location

CLIENTS = 32

_VERSIONS = 200
_RECORDS = 20_000
_EDITS = 10
_WARMING_REQUESTS = 3

# Given a source of chance: a path, and what must hold of the answer.
Question = Callable[[random.Random], tuple[str, Callable[[dict], bool]]]


def run(scale: float) -> list[Row]:
    snapshots = max(int(100_000 * scale), _VERSIONS)
    requests = max(int(100 * scale), 10)
    is_postgres = bool(os.environ.get("STILLFRAME_TEST_POSTGRES"))

    def list_page(_: random.Random) -> tuple[str, Callable[[dict], bool]]:
        return "snapshots", lambda it: it["total"] == snapshots and len(it["snapshots"]) == 50

    def diff(chance: random.Random) -> tuple[str, Callable[[dict], bool]]:
        number = chance.randrange(_VERSIONS - 1)
        return f"diff?old=s{number}&new=s{number + 1}", lambda it: len(it["changes"]) == _EDITS

    with (
        tempfile.TemporaryDirectory() as folder,
        new_location("postgres" if is_postgres else "sqlite", Path(folder)) as location,
    ):
        token = _fill(location, snapshots, max(int(_RECORDS * scale), 100))
        with _server(location) as port:
            lists, diffs = (_load(port, token, it, requests) for it in (list_page, diff))

    backend = "PostgreSQL" if is_postgres else "SQLite"
    return [
        Row(f"API on {backend}, {CLIENTS} clients: list of {snapshots:,}, p50", [_cut(lists, 50)]),
        Row("The same, p99", [_cut(lists, 99)], max_value=0.2),
        Row(f"Diff of {_EDITS} edits, p50", [_cut(diffs, 50)]),
        Row("The same, p99", [_cut(diffs, 99)]),
    ]


def _cut(seconds: list[float], percent: int) -> float:
    return statistics.quantiles(seconds, n=100, method="inclusive")[percent - 1]


def _fill(location: str, snapshots: int, records: int) -> str:
    """Snapshot `sN` is of version N modulo their number. Return a reader's token."""
    workload = Workload(records)
    with stillframe.open(location) as repo:
        context, versions = repo._context, []
        for number in range(_VERSIONS):
            with repo.edit() as tx:
                for entity in workload.edits(_EDITS) if number else workload.entities():
                    tx.graph.put_entity(**entity)
            versions.append(context.store.versions.head("main"))

        # Stored in bulk, as a pull does: taking them one by one would outlast the measuring.
        rows, takings = [], []
        for number in range(snapshots):
            row = unsaved_snapshot(context, versions[number % _VERSIONS], Labels(f"s{number}"))
            rows.append(row._replace(created=context.now()))
            takings.append(
                TakingRow(row.hash, row.version, "main", None, (), row.created, None, None)
            )
        with context.store.database.transaction():
            context.store.snapshots.save_many(rows)
            context.store.snapshots.add_takings(takings, {})

        if context.store.database.is_remote:
            # What autovacuum would long since have done.
            context.store.database.execute("VACUUM ANALYZE")
        return repo.tokens.create("benchmark").token


@contextmanager
def _server(location: str) -> Iterator[int]:
    command = [sys.executable, "-m", "stillframe", "serve", "--port", "0", "--json"]
    environment = os.environ | {"STILLFRAME_REPO": location}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stdout if '"url"' in line).split('"')[3]
            yield int(url.rpartition(":")[2])
        finally:
            server.terminate()


def _load(port: int, token: str, question: Question, requests: int) -> list[float]:
    """The seconds that each answer took."""
    answers = {}

    def client(seed: int) -> list[float]:
        chance, seconds = random.Random(seed), []
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for _ in range(_WARMING_REQUESTS + requests):
                path, is_right = question(chance)
                took, body = timed(lambda path=path: _get(connection, path, token))
                answers[path, body] = is_right
                seconds.append(took)
        return seconds[_WARMING_REQUESTS:]

    with ThreadPoolExecutor(CLIENTS) as pool:
        times = [took for seconds in pool.map(client, range(CLIENTS)) for took in seconds]

    # Parsed afterwards, so that the clients leave the processors to the server.
    for (path, body), is_right in answers.items():
        check(is_right(json.loads(body)), f"the answer to {path}")
    return times


def _get(connection: HTTPConnection, path: str, token: str) -> bytes:
    connection.request("GET", f"/api/v1/{path}", headers={"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    check(response.status == 200, f"the status of {path}")
    return response.read()
