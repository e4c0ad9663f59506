"""Agent memory: a million atoms, long histories, vectors, and the reference MCP server."""

import asyncio
import json
import os
import random
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import stillframe
from benchmarks.measure import Row, check, folder_bytes, timed

_ATOMS = 1_000_000
_VERSIONS = 10_000
_EMBEDDED_ATOMS = 100_000
_DIMENSIONS = 1536
_ENTITIES = 50_000

_CHANGED_ATOMS = 10
_ROUNDS = 21
_HISTORY_ROUNDS = 3
_SERVER_ROUNDS = 11
_VERSIONS_BETWEEN_RARE_CHANGES = 100
_ATOMS_PER_EDIT = 50_000
_EMBEDDED_ATOMS_PER_EDIT = 5_000
_WORDS = "likes tea coffee works at lives in prefers never often meeting project said".split()  # noqa: SIM905


def run(scale: float) -> list[Row]:
    rows = []
    for measure in (_plain_atoms, _embedded_atoms, _server_writes):
        with TemporaryDirectory() as folder:
            rows += measure(Path(folder), scale)
    return rows


def _plain_atoms(folder: Path, scale: float) -> list[Row]:
    rng, count = random.Random(1), max(int(_ATOMS * scale), _CHANGED_ATOMS)
    seconds, _ = timed(lambda: _fill(folder, count, rng, embedded=False))
    label = f"{count:,} atoms"
    return [
        Row(f"Add {label}", [seconds]),
        Row(f"Disk, {label}", [folder_bytes(folder)], "B"),
        *_rounds(folder, count, rng, label, targets=(0.005, 0.010, 0.050)),
        *_histories(folder, count, rng, max(int(_VERSIONS * scale), 2)),
    ]


def _embedded_atoms(folder: Path, scale: float) -> list[Row]:
    rng, count = random.Random(2), max(int(_EMBEDDED_ATOMS * scale), _CHANGED_ATOMS)
    seconds, _ = timed(lambda: _fill(folder, count, rng, embedded=True))
    label = f"{count:,} atoms with {_DIMENSIONS:,}-float vectors"
    raw = [count * len(_vector(rng).data)]
    return [
        Row(f"Add {label}", [seconds]),
        Row(f"Disk, {label}", [folder_bytes(folder)], "B", "the bare vectors", raw),
        *_rounds(folder, count, rng, label, targets=(None, None, None)),
    ]


def _fill(folder: Path, count: int, rng: random.Random, *, embedded: bool) -> None:
    step = _EMBEDDED_ATOMS_PER_EDIT if embedded else _ATOMS_PER_EDIT
    with stillframe.open(folder) as repo:
        for first in range(0, count, step):
            with repo.edit() as tx:
                for number in range(first, min(first + step, count)):
                    tx.memory.add(
                        _sentence(rng),
                        id=_id(number),
                        tags={rng.choice(_WORDS): 0.5},
                        namespace=("users", f"u{number % 1000}"),
                        embedding=_vector(rng) if embedded else None,
                    )
        check(repo.at().counts["atoms"] == count, "every atom was added")


def _rounds(
    folder: Path, count: int, rng: random.Random, label: str, targets: tuple[float | None, ...]
) -> list[Row]:
    """Retag some atoms, then snapshot, diff and roll back."""
    disk_before = folder_bytes(folder)
    with stillframe.open(folder) as repo:
        base = repo.snapshots.create()
        rounds = [
            _round(repo, base, rng.sample(range(count), _CHANGED_ATOMS)) for _ in range(_ROUNDS)
        ]

    edits, *others, blocks = zip(*rounds, strict=True)
    names = (f"Snapshot after a change of {_CHANGED_ATOMS}", "Diff of that change", "Rollback")
    growth = (folder_bytes(folder) - disk_before) / _ROUNDS
    return [
        Row(f"Retag {_CHANGED_ATOMS} of {label}", edits),
        *(
            Row(f"{name}, {label}", samples, max_value=target)
            for name, samples, target in zip(names, others, targets, strict=True)
        ),
        Row(f"Blocks stored by a snapshot, {label}", [max(blocks)], "blocks", max_value=0),
        Row(f"Disk for a retag, snapshot and rollback, {label}", [growth], "B"),
    ]


def _round(repo: stillframe.Repository, base: stillframe.Snapshot, numbers: list[int]) -> tuple:
    def retag() -> None:
        with repo.edit() as tx:
            for number in numbers:
                tx.memory.update(_id(number), tags={"reviewed": numbers[0]})

    def count_blocks() -> int:
        return repo._context.store.database.query("SELECT count(*) FROM blocks")[0][0]

    editing, _ = timed(retag)
    blocks = count_blocks()
    taking, snapshot = timed(repo.snapshots.create)
    new_blocks = count_blocks() - blocks
    diffing, changes = timed(lambda: list(repo.diff(base, snapshot)))
    restoring, _ = timed(lambda: repo.restore(base))

    check({it.key for it in changes} == set(map(_id, numbers)), "the diff has the changed atoms")
    check(repo.at().state == base.state, "the rollback gave the old state")
    return editing, taking, diffing, restoring, new_blocks


def _histories(folder: Path, count: int, rng: random.Random, versions: int) -> list[Row]:
    """One atom comes and goes now and then. Another changes every time, the worst case."""
    rare_steps = range(0, versions, _VERSIONS_BETWEEN_RARE_CHANGES)
    disk_before = folder_bytes(folder)
    with stillframe.open(folder) as repo:
        for step in range(versions):
            with repo.edit() as tx:
                tx.memory.add(f"Step {step}", id="busy", replace=True)
                tx.memory.update(_id(rng.randrange(count)), _sentence(rng))
                if step in rare_steps and tx.memory.atom("rare"):
                    tx.memory.remove("rare")
                elif step in rare_steps:
                    tx.memory.add("A false memory", id="rare")

    def cold_history(key: str, changes: int) -> float:
        with stillframe.open(folder) as repo:
            seconds, entries = timed(lambda: repo.history(key))
        check(len(entries) == changes, "history has every change, undone ones included")
        return seconds

    rows = [
        Row(
            f"History of an atom changed in {changes:,} of {versions:,} versions",
            [cold_history(key, changes) for _ in range(_HISTORY_ROUNDS)],
            max_value=1.0,
        )
        for key, changes in (("rare", len(rare_steps)), ("busy", versions))
    ]
    growth = (folder_bytes(folder) - disk_before) / versions
    return [
        *rows,
        Row("Disk for each of those versions, with all that history uses", [growth], "B"),
    ]


def _server_writes(folder: Path, scale: float) -> list[Row]:
    rng, count = random.Random(3), max(int(_ENTITIES * scale), _SERVER_ROUNDS)
    file = folder / "memory.jsonl"
    with file.open("w") as stream:
        for number in range(count):
            facts = [_sentence(rng) for _ in range(3)]
            entity = {"name": _id(number), "entityType": "person", "observations": facts}
            print(json.dumps({"type": "entity", **entity}), file=stream)
        for number in range(count):
            relation = {
                "from": _id(number),
                "to": _id(rng.randrange(count)),
                "relationType": "knows",
            }
            print(json.dumps({"type": "relation", **relation}), file=stream)

    names = [_id(number) for number in rng.sample(range(count), _SERVER_ROUNDS)]
    command = [sys.executable, "-c", "from stillframe._cli import main; main()", "mcp"]
    ours, our_nodes = asyncio.run(_drive([*command, "--repo", str(folder / "repo")], file, names))

    theirs = {}
    if script := os.environ.get("STILLFRAME_TEST_MCP_MEMORY"):
        copy = Path(shutil.copy(file, folder / "reference.jsonl"))
        theirs, their_nodes = asyncio.run(_drive(["node", script], copy, names))
        check(our_nodes == their_nodes, "both servers hold the same after the writes")

    return [
        Row(
            f"MCP {tool}, {count:,} entities and as many relations",
            samples,
            peer="reference server",
            peer_samples=theirs.get(tool, ()),
            max_ratio=1 / 20,
        )
        for tool, samples in ours.items()
    ]


async def _drive(command: list[str], file: Path, names: list[str]) -> tuple[dict, dict]:
    """Round trips of writes as a client sees them, and the written entities afterwards."""
    from mcp import Client, StdioServerParameters

    environment = {"MEMORY_FILE_PATH": str(file)}
    server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
    samples: dict[str, list[float]] = {"create_entities": [], "add_observations": []}
    async with Client(server, mode="legacy") as client:
        await client.list_tools()
        for name in names:
            entity = {"name": f"new {name}", "entityType": "person", "observations": ["new"]}
            for tool, arguments in (
                ("create_entities", {"entities": [entity]}),
                ("add_observations", {"observations": [{"entityName": name, "contents": ["x"]}]}),
            ):
                start = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                samples[tool].append(time.perf_counter() - start)
                check(not result.is_error, f"{tool} succeeded")

        written = [*names, *(f"new {name}" for name in names)]
        nodes = (await client.call_tool("open_nodes", {"names": written})).structured_content
    check(len(nodes["entities"]) == len(written), "the writes were kept")
    return samples, nodes


def _id(number: int) -> str:
    return f"m{number:07}"


def _sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(_WORDS, k=12))


def _vector(rng: random.Random) -> stillframe.Vector:
    """Floats of either sign from 1/128 to 1/32, with random low bits, as embeddings have."""
    data = bytearray(rng.randbytes(4 * _DIMENSIONS))
    data[3::4] = data[3::4].translate(b"\x3c\xbc" * 128)
    return stillframe.Vector("f32", bytes(data))
