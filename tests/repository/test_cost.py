"""Cost is asserted in blocks read and bytes stored, never by the clock."""

import random

import pytest

import stillframe
from tests.support.graphs import fill, put, write_graph
from tests.support.inside import counted_reads, store_of, stored_bytes

OPERATIONS = {
    "commit": lambda repo: put(repo, e0000700={"n": 1}, e0002900={"n": 1}),
    "snapshot": lambda repo: repo.snapshots.create("new"),
    "diff": lambda repo: list(repo.diff("before")),
    "restore": lambda repo: repo.restore("before"),
    "lookup": lambda repo: repo.at("before").graph.entity("e0001234"),
    "neighbours": lambda repo: list(repo.at().graph.neighbours("e0001234")),
}


@pytest.fixture(scope="module")
def reads_by_size():
    found = {}
    for size in (10_000, 100_000):
        with stillframe.open(":memory:") as repo:
            fill(repo, size)
            with repo.edit() as tx:
                for number in range(size):
                    tx.graph.put_relationship(f"e{number:07}", "TO", f"e{number * 7 % size:07}")
            repo.snapshots.create("before")
            put(repo, e0000100={}, e0005000={})

            for name, operation in OPERATIONS.items():
                with counted_reads(repo) as reads:
                    operation(repo)
                found[name, size] = len(set(reads))
    return found


@pytest.mark.parametrize("operation", OPERATIONS)
def test_ten_times_the_records_cost_at_most_half_as_much_again(reads_by_size, operation):
    small, large = reads_by_size[operation, 10_000], reads_by_size[operation, 100_000]
    assert 0 < large <= 1.5 * small < 60


def test_a_small_commit_stores_patches_in_bounded_chains():
    with stillframe.open(":memory:") as repo:
        fill(repo, 5000)
        before = stored_bytes(repo)
        for number in range(100):
            put(repo, e0002500={"n": number})
        assert stored_bytes(repo) - before < 100 * 600

        bases = dict(store_of(repo).patches())

        def depth(hash):
            return 1 + depth(bases[hash]) if hash in bases else 0

        assert 1 < max(map(depth, bases)) <= 32


def test_appending_to_one_list_stores_little_more_than_what_was_appended():
    noise, steps = random.Random(1), []
    with stillframe.open(":memory:") as repo:
        for _ in range(300):
            steps.append(noise.randbytes(1000))
            put(repo, thread={"steps": steps})
        assert stored_bytes(repo) < 4 * 300 * 1000


def test_a_second_snap_after_a_small_edit_adds_under_two_percent(tmp_path):
    noise = random.Random(1)
    nodes = {f"n{n}": {"text": noise.randbytes(60).hex()} for n in range(10_000)}
    with stillframe.open(":memory:") as repo:
        write_graph(tmp_path / "graph.json", **nodes)
        repo.capture(tmp_path / "graph.json")
        first = stored_bytes(repo)

        for name in noise.sample(sorted(nodes), 10):
            nodes[name] = {"text": "edited"}
        write_graph(tmp_path / "graph.json", **nodes)
        repo.capture()
        assert 0 < stored_bytes(repo) - first < 0.02 * first
