"""The engine beside DoltLite."""

import json
import subprocess
import sys
from contextlib import ExitStack

from benchmarks.measure import Row, check

# A trial's measure: its name in the table, its unit, and the target against DoltLite.
MEASURES = {
    "disk": ("Disk after import", "B", 0.40),
    "growth": ("Disk added by 100 commits of 10 edits", "B", 0.10),
    "later growth": ("The same after 1,000 more commits", "B", None),
    "import": ("First import", "s", 1.25),
    "commit 1": ("Commit of 1 edit", "s", 1.0),
    "commit 10": ("Commit of 10 edits", "s", 1.25),
    "commit 1000": ("Commit of 1,000 edits", "s", 1.5),
    "diff warm": ("Diff of adjacent commits", "s", 1.0),
    "restore warm": ("Restore", "s", 1.0),
    "restore older": ("Restore, ten versions back", "s", None),
    "get warm": ("One record of an old version", "s", 1.0),
    "scan": ("Full scan", "s", 1.5),
    "diff cold": ("Diff, cold", "s", 2.0),
    "restore cold": ("Restore, cold", "s", 2.0),
    "get cold": ("One old record, cold", "s", 2.0),
}
_GROWTH_TARGET = 1.5
_MERGES = {"merge 10": "Merge of 10 edits a side", "merge 1000": "Merge of 1,000 edits a side"}
_MERGE_TARGET = 1.5

Samples = dict[str, list[float]]


def run(scale: float) -> list[Row]:
    """A million records, against DoltLite."""
    return _against(int(1_000_000 * scale), targets=True)


def run_smaller(scale: float) -> list[Row]:
    return _against(int(100_000 * scale))


def run_graph(scale: float) -> list[Row]:
    return _against(int(100_000 * scale), "graph")


def run_growth(scale: float) -> list[Row]:
    large, small = _trials(*(("Stillframe", int(size * scale)) for size in (1_000_000, 100_000)))
    names = {key: MEASURES[key][0] for key in ("commit 10", "diff warm", "restore warm")}
    return [
        Row(name, large[key], "s", "a tenth the size", small[key], max_ratio=_GROWTH_TARGET)
        for key, name in (names | {"snapshot": "Snapshot"}).items()
    ]


def run_merges(scale: float) -> list[Row]:
    """A million records, against DoltLite and against a tenth as many."""
    size = int(1_000_000 * scale)
    contenders = ("Stillframe", size), ("DoltLite", size), ("Stillframe", size // 10)
    ours, dolt, small = _trials(*contenders, mode=("merges",))
    return [
        Row(name, ours[key], "s", peer, theirs[key], max_ratio=target)
        for peer, theirs, target in (
            ("DoltLite", dolt, _MERGE_TARGET),
            ("a tenth the size", small, _GROWTH_TARGET),
        )
        for key, name in _MERGES.items()
    ]


def _against(size: int, *mode: str, targets: bool = False) -> list[Row]:
    ours, theirs = _trials(("Stillframe", size), ("DoltLite", size), mode=mode)
    return [
        Row(name, ours[key], unit, "DoltLite", theirs[key], max_ratio=target if targets else None)
        for key, (name, unit, target) in MEASURES.items()
        if key in theirs
    ]


def _trials(*contenders: tuple[str, int], mode: tuple[str, ...] = ()) -> list[Samples]:
    """Contenders take short turns, so that a machine whose speed wanders slows them alike."""
    with ExitStack() as cleanup:
        children = [
            cleanup.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", "benchmarks.trial", name, str(size), *mode],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for name, size in contenders
        ]
        answers = [child.stdout.readline() for child in children]
        while "\n" in answers:
            for index, child in enumerate(children):
                if answers[index] == "\n":
                    print(file=child.stdin, flush=True)
                    answers[index] = child.stdout.readline()

    check(all(answers), "that every trial finishes")
    return [json.loads(answer) for answer in answers]
