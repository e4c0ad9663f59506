"""Whole commands on large files: their time, their memory and the disk that they add."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from benchmarks.measure import Row, check, folder_bytes
from benchmarks.workload import Record, Workload

_FILE_BYTES = 45_000_000
_REPEATS = 3
_SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_REAL_PAIRS = {
    "air-routes (CSV)": ("air-routes-csv/2020-02", "air-routes-csv/2021-08", "type,code"),
    "GraphRAG (Parquet)": ("graphrag-verbs/2025-08", "graphrag-verbs/2026-01", None),
    "schema.org (N-Triples)": ("schemaorg/28.1", "schemaorg/29.0", None),
}
# Entities added, removed and modified, as independent readers count them.
_REAL_ANSWERS = dict(zip(_REAL_PAIRS, [(7, 1, 2), (417, 27, 112), (56, 4, 47)], strict=True))


class Outcome(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    result: dict


def stillframe(folder: Path, *arguments: str | Path) -> Outcome:
    command = [sys.executable, "-m", "stillframe", *map(str, arguments), "--json"]
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, status
        check(status == 0, f"the exit status of {arguments}")
        output.seek(0)
        # Linux counts kilobytes, and macOS bytes.
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Outcome(seconds, usage.ru_utime + usage.ru_stime, peak_bytes, json.load(output))


def run(scale: float) -> list[Row]:
    """A 45 MB file in two formats."""
    start_up = [sys.executable, "-m", "stillframe", "--help"]
    rows = [Row("`stillframe --help`", [_seconds(start_up) for _ in range(15)], max_value=0.25)]
    for name, write, record_bytes in (
        ("graph.json", _node_link, 260),
        ("graph.graphml", _xml, 319),
    ):
        trials = [_edit_and_restore(name, write, int(_FILE_BYTES * scale / record_bytes))]
        trials += [_edit_and_restore(name, write, trials[0]["count"]) for _ in range(_REPEATS - 1)]
        label = f"{name.partition('.')[2]}, {trials[0]['bytes'] / 1e6:.0f} MB"
        for measure, (unit, target) in _FILE_TARGETS.items():
            samples = [trial[measure] for trial in trials]
            rows.append(Row(f"{measure} ({label})", samples, unit, max_value=target))
    return rows


_FILE_TARGETS = {
    "First snapshot": ("s", 5),
    "Snapshot of an unchanged file": ("s", None),
    "Disk added by a snapshot after 10 edits": ("%", 2),
    "Disk added by a snapshot after a 1% change": ("%", None),
    "Diff of a 1% change": ("s", 2),
    "Restore": ("s", 2),
    "Restore that must first read the target": ("s", 7),
}


def run_memory(scale: float) -> list[Row]:
    """Peak memory and time at a million records, and at ten million."""
    small, large = (_whole_life(int(size * scale)) for size in (1_000_000, 10_000_000))
    rows = []
    for name in small:
        rows += [
            Row(f"{name}: memory, 1M records", [small[name].peak_bytes], "B", max_value=400e6),
            Row(f"{name}: memory, 10M records", [large[name].peak_bytes], "B", max_value=600e6),
            Row(
                f"{name}: CPU time, 10M records",
                [large[name].cpu_seconds],
                "s",
                "1M",
                [small[name].cpu_seconds],
            ),
        ]
    return rows


def run_real_files(scale: float) -> list[Row]:
    rows = []
    for name, (old, new, key) in _REAL_PAIRS.items():
        if not (_SHARED_DATA / old).exists():
            print(f"Skipping {name}: it is not in ../shared/data", file=sys.stderr)
            continue

        with tempfile.TemporaryDirectory() as place:
            folder, options = Path(place), ["--key", key] if key else []
            first = stillframe(folder, "snap", _SHARED_DATA / old, "--name", "old", *options)
            stillframe(folder, "snap", _SHARED_DATA / new, *options)
            diff = stillframe(folder, "diff", "old")
            counts = diff.result["summary"]["entities"]
            check(tuple(counts.values())[:3] == _REAL_ANSWERS[name], f"the diff of {name}")

            files = folder_bytes(_SHARED_DATA / old) + folder_bytes(_SHARED_DATA / new)
            rows += [
                Row(f"{name}: snapshot", [first.seconds]),
                Row(f"{name}: diff of two releases", [diff.seconds]),
                Row(f"{name}: disk for both", [folder_bytes(folder)], "B", "the files", [files]),
            ]
    return rows


def _edit_and_restore(name: str, write, count: int) -> dict[str, float]:
    workload = Workload(count)
    records = {it["id"]: it for it in workload.entities()}

    with tempfile.TemporaryDirectory() as place:
        folder, file = Path(place), Path(place) / name

        def edit(edits: int) -> None:
            records.update((it["id"], it) for it in workload.edits(edits))
            write(file, records.values())

        def disk() -> int:
            return folder_bytes(folder / ".stillframe")

        edit(0)
        original = file.read_bytes()
        found = {"count": count, "bytes": len(original)}
        found["First snapshot"] = stillframe(folder, "snap", name, "--name", "first").seconds
        first_disk = disk()
        found["Snapshot of an unchanged file"] = stillframe(folder, "snap").seconds

        for edits, what in ((10, "10 edits"), (count // 100, "a 1% change")):
            before = disk()
            edit(edits)
            stillframe(folder, "snap")
            found[f"Disk added by a snapshot after {what}"] = 100 * (disk() - before) / first_disk

        diff = stillframe(folder, "diff", "head~1")
        check(len(diff.result["changes"]) == count // 100, "the size of the diff")
        found["Diff of a 1% change"] = diff.seconds

        for measure in ("Restore", "Restore that must first read the target"):
            found[measure] = stillframe(folder, "restore", "first", "--yes").seconds
            check(file.read_bytes() == original, "the restored bytes")
            edit(10)
        return found


def _whole_life(count: int) -> dict[str, Outcome]:
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        _node_link(folder / "graph.json", Workload(count).shuffled_entities())
        found = {"snap": stillframe(folder, "snap", "graph.json", "--name", "all")}
        check(found["snap"].result["counts"]["entities"] == count, "the number of entities")
        (folder / "graph.json").unlink()

        found["export"] = stillframe(folder, "export", "all", "out/graph.jsonl")
        found["download"] = stillframe(folder, "download", "all", "out/all.archive")
        shutil.rmtree(folder / "out")
        return found | {name: stillframe(folder, name) for name in ("verify", "gc")}


def _seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def _node_link(path: Path, records: Iterable[Record]) -> None:
    with path.open("w", encoding="utf-8") as file:
        separator = '{"directed": true, "nodes": [\n'
        for it in records:
            node = {"id": it["id"], "type": it["type"], "name": it["name"], **it["properties"]}
            file.write(separator + json.dumps(node, separators=(",", ":")))
            separator = ",\n"
        file.write('\n], "links": []}\n')


def _xml(path: Path, records: Iterable[Record]) -> None:
    names = ("type", "name", "description", "score", "tags")
    with path.open("w", encoding="utf-8") as file:
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for number, name in enumerate(names):
            kind = "double" if name == "score" else "string"
            file.write(f'<key id="d{number}" for="node" attr.name="{name}" attr.type="{kind}"/>\n')

        file.write('<graph edgedefault="directed">\n')
        for it in records:
            fields = it | it["properties"] | {"tags": " ".join(it["properties"]["tags"])}
            data = (
                f'<data key="d{n}">{escape(str(fields[k]))}</data>' for n, k in enumerate(names)
            )
            file.write(f'<node id="{it["id"]}">{"".join(data)}</node>\n')
        file.write("</graph></graphml>\n")
