"""The cost of a revert: in large files, in a large repository, and among parallel edges."""

import filecmp
import json
import random
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import stillframe
from benchmarks import commands
from benchmarks.measure import Row, check, timed
from benchmarks.workload import Record, Workload

_FILE_BYTES = 45_000_000
_EDITS = 10
_REPEATS = 1
_COMMITS = 40
_PARALLEL_EDGES = 100_000
_FIELDS = ("type", "name", "description", "score")
_EX = "http://example.org/"


class Layout(NamedTuple):
    """A file is `head`, then each record's `text` with `joint` between them, then `tail`."""

    name: str
    text: Callable[[Record], str]
    head: str = ""
    joint: str = "\n"
    tail: str = "\n"
    has_line_per_value: bool = False


def run(scale: float) -> list[Row]:
    rows = [row for label, layout in _LAYOUTS.items() for row in _file_rows(label, layout, scale)]
    return [*rows, _growth_row(scale), *_parallel_rows(scale)]


def _file_rows(label: str, layout: Layout, scale: float) -> list[Row]:
    """Ten scores change, and later ten descriptions: those of other records, or of the same."""
    sample = [layout.text(it) + layout.joint for it in _records(100, set(), set(), list(_FIELDS))]
    count = max(int(_FILE_BYTES * scale * len(sample) / len("".join(sample))), 100 * _EDITS)
    chance, rows = random.Random(1), []

    with tempfile.TemporaryDirectory() as place:
        folder, file = Path(place), Path(place) / layout.name
        scored: set[int] = set()
        described: set[int] = set()

        fields = list(_FIELDS)

        def snap() -> commands.Outcome:
            _write(file, layout, _records(count, scored, described, fields))
            return commands.stillframe(folder, "snap", layout.name)

        snap()
        unused = chance.sample(range(0, count, 3), 4 * _EDITS * _REPEATS)
        for way, is_same_line in (("by line", False), ("by a splice", True)):
            snaps, reverts = [], []
            for _ in range(_REPEATS):
                scored.update(unused.pop() for _ in range(_EDITS))
                snap()
                described.update(scored if is_same_line else [unused.pop() for _ in scored])
                if is_same_line and layout.has_line_per_value:
                    fields.reverse()
                snaps.append(snap())
                reverts.append(commands.stillframe(folder, "revert", "head~1", "--yes"))

                scored.clear()
                expected = folder / "expected"
                _write(expected, layout, _records(count, scored, described, fields))
                check(filecmp.cmp(file, expected, shallow=False), f"the bytes of {label}")

            name = f"{label}, {file.stat().st_size / 1e6:.0f} MB, {way}"
            seconds, peer = ([it.seconds for it in each] for each in (reverts, snaps))
            rows += [
                Row(name, seconds, "s", "a snapshot", peer, max_ratio=1.5),
                Row(f"{name}: memory", [max(it.peak_bytes for it in reverts)], "B", max_value=4e8),
            ]
    return rows


def _records(
    count: int, scored: set[int], described: set[int], fields: list[str]
) -> Iterable[Record]:
    """Records are made anew each time, since a child's peak memory counts that of its parent."""
    for number, entity in enumerate(Workload(count).entities()):
        entity |= entity.pop("properties")
        entity["description"] += " and more" * (number in described)
        entity["score"] += number in scored
        yield {name: entity[name] for name in ("id", *fields)}


def _write(file: Path, layout: Layout, records: Iterable[Record]) -> None:
    with file.open("w", encoding="utf-8", newline="") as output:
        before = layout.head
        for record in records:
            output.write(before + layout.text(record))
            before = layout.joint
        output.write(layout.tail)


def _growth_row(scale: float) -> Row:
    sizes = [max(int(size * scale), 100) for size in (1_000_000, 100_000)]
    with (
        tempfile.TemporaryDirectory() as place,
        stillframe.open(Path(place) / "large") as large,
        stillframe.open(Path(place) / "small") as small,
    ):
        workloads = {large: Workload(sizes[0]), small: Workload(sizes[1])}
        samples = {large: [], small: []}
        for repo, workload in workloads.items():
            _put(repo, workload.entities())

        for _ in range(_COMMITS):
            for repo, workload in workloads.items():
                edits = workload.edits(2 * _EDITS)
                old = repo.at("head").graph.entity(edits[0]["id"])
                _put(repo, edits[:_EDITS])
                _put(repo, edits[_EDITS:])
                samples[repo].append(timed(lambda repo=repo: repo.revert("head~1"))[0])

                graph = repo.at("head").graph
                check(graph.entity(old.id) == old, "the reverted record")
                check(graph.entity(edits[-1]["id"]).name == edits[-1]["name"], "the later edit")

    name = f"An edited repository of {sizes[0]:,} records"
    return Row(name, samples[large], "s", "a tenth the size", samples[small], max_ratio=1.5)


def _put(repo: stillframe.Repository, records: Iterable[Record]) -> None:
    with repo.edit() as tx:
        for record in records:
            tx.graph.put_entity(**record)


def _parallel_rows(scale: float) -> list[Row]:
    """Each edit moves an edge to the far end of its group's order, and so renumbers the rest."""
    count, rows = max(int(_PARALLEL_EDGES * scale), 10 * _EDITS), []
    for label, edited, is_alike in (
        (f"{_EDITS} edited", _EDITS, False),
        ("all edited", count, False),
        ("all edited, and nothing tells them apart", count, True),
    ):

        def text(is_raised: bool, is_paid: bool, edited=edited, is_alike=is_alike) -> str:
            lines = ["source,target,amount,state,ticket\n"]
            for number in range(count):
                amount = number + 9 * count * (is_raised and number < edited)
                state = "paid" if is_paid and number < _EDITS else "open"
                lines.append(f"a,b,{amount},{state},{'' if is_alike else number}\n")
            return "".join(lines)

        with tempfile.TemporaryDirectory() as place, stillframe.open(Path(place) / "r") as repo:
            file = Path(place) / "edges.csv"
            for state in ((False, False), (True, False), (True, True)):
                file.write_text(text(*state), newline="")
                snapshot_seconds, _ = timed(lambda repo=repo, file=file: repo.capture(file))

            seconds, has_stopped = timed(lambda repo=repo: _revert_or_stop(repo))
            check(has_stopped == is_alike, "whether the revert met a conflict")
            check(file.read_text() == text(has_stopped, True), "the parallel edges")
        name = f"{count:,} parallel edges, {label}" + ": a conflict" * is_alike
        rows.append(Row(name, [seconds], "s", "a snapshot", [snapshot_seconds]))
    return rows


def _revert_or_stop(repo: stillframe.Repository) -> bool:
    """Return whether the revert stopped at a conflict."""
    try:
        repo.revert("head~1")
    except stillframe.Conflict:
        return True
    return False


def _memory_line(it: Record) -> str:
    entity = {"type": "entity", "name": it["id"], "entityType": it["type"]}
    return json.dumps(entity | {"observations": [it["description"]], "score": it["score"]})


def _graphml_node(it: Record) -> str:
    data = "".join(f'<data key="{name}">{it[name]}</data>' for name in _FIELDS)
    return f'<node id="{it["id"]}">{data}</node>'


def _triples(it: Record) -> str:
    return "\n".join(f'<{_EX}{it["id"]}> <{_EX}{name}> "{it[name]}" .' for name in list(it)[1:])


def _turtle_statement(it: Record) -> str:
    return f":{it['id']} " + " ; ".join(f':{name} "{it[name]}"' for name in _FIELDS) + " ."


_GRAPHML_HEAD = (
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    + "".join(
        f'<key id="{it}" for="node" attr.name="{it}" attr.type="string"/>\n' for it in _FIELDS
    )
    + '<graph edgedefault="directed">\n'
)
_LAYOUTS = {
    "JSON Lines": Layout("memory.jsonl", _memory_line),
    "CSV": Layout("n.csv", lambda it: ",".join(map(str, it.values())), f"id,{','.join(_FIELDS)}\n"),
    "Node-link": Layout("g.json", json.dumps, '{"nodes": [\n', ",\n", '\n], "links": []}\n'),
    "GraphML": Layout("g.graphml", _graphml_node, _GRAPHML_HEAD, tail="\n</graph></graphml>\n"),
    "N-Triples": Layout("g.nt", _triples, has_line_per_value=True),
    "Turtle": Layout("g.ttl", _turtle_statement, f"@prefix : <{_EX}> .\n"),
}
