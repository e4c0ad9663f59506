"""`push` and `pull` of one commit as whole commands, on a long history and on a short one."""

import multiprocessing
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import stillframe
from benchmarks.commands import Outcome
from benchmarks.commands import stillframe as command
from benchmarks.measure import Row, check

_REPEATS = 5
_FEW = 100
_VERSIONS_PER_SNAPSHOT = 10
_MAX_RATIO = 1.25
_PUSH, _IDLE, _PULL = "Push of one commit", "Push with nothing new", "Pull of one commit"


def run(scale: float) -> list[Row]:
    many = max(int(100_000 * scale), 2 * _FEW)
    outcomes: defaultdict[tuple[str, int], list[Outcome]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as place:
        folders = {count: Path(place) / str(count) for count in (many, _FEW)}
        # In another process, since a command's peak memory starts at that of its parent.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.starmap(_prepare, folders.items())

        for step in range(_REPEATS):
            for count, folder in folders.items():
                for name, outcome in _transfer_one_commit(folder, -step - 1).items():
                    outcomes[name, count].append(outcome)

    return [
        Row(
            f"{name}, on {many:,} versions{suffix}",
            [getattr(it, field) for it in outcomes[name, many]],
            unit,
            peer=f"on {_FEW}",
            peer_samples=[getattr(it, field) for it in outcomes[name, _FEW]],
            max_ratio=_MAX_RATIO,
        )
        for name in (_PUSH, _IDLE, _PULL)
        for field, unit, suffix in (("seconds", "s", ""), ("peak_bytes", "B", ": peak memory"))
    ]


def _prepare(count: int, folder: Path) -> None:
    """Make a repository, a remote that has all of it, and a second copy of the repository."""
    with stillframe.open(folder / "laptop" / ".stillframe") as repo:
        # Waiting for the disk after each of these commits would take minutes.
        repo._context.store.database.execute("PRAGMA synchronous = OFF")
        for number in range(count):
            _edit(repo, number)
            if number % _VERSIONS_PER_SNAPSHOT == 0:
                repo.snapshots.create(f"s{number}")
        check(repo.push(folder / "remote").versions == count, "the first push")
    shutil.copytree(folder / "laptop", folder / "desk")


def _transfer_one_commit(folder: Path, number: int) -> dict[str, Outcome]:
    with stillframe.open(folder / "laptop" / ".stillframe") as repo:
        version = _edit(repo, number)

    outcomes = {
        _PUSH: command(folder / "laptop", "push", folder / "remote"),
        _IDLE: command(folder / "laptop", "push", folder / "remote"),
        _PULL: command(folder / "desk", "pull", folder / "remote"),
    }
    check([it.result["versions"] for it in outcomes.values()] == [1, 0, 1], "the transfers")
    with stillframe.open(folder / "desk" / ".stillframe") as repo:
        check(repo.log(take=1) == [version], "the pulled head")
    return outcomes


def _edit(repo: stillframe.Repository, number: int) -> stillframe.Version:
    with repo.edit() as tx:
        tx.graph.put_entity(f"e{number % _FEW}", properties={"n": number})
    return tx.version
