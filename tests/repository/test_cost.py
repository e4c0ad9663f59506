"""Cost is asserted in blocks read and bytes stored, never by the clock."""

import random

import pytest

import stillframe
from stillframe._storage.blocks import Block, BlockCache
from stillframe._tree import node
from tests.support.graphs import fill, put, write_graph
from tests.support.inside import counted_reads, forget_cache, store_of, stored_bytes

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


@pytest.mark.long
@pytest.mark.parametrize("operation", OPERATIONS)
def test_ten_times_the_records_cost_at_most_half_as_much_again(reads_by_size, operation):
    small, large = reads_by_size[operation, 10_000], reads_by_size[operation, 100_000]
    assert 0 < large <= 1.5 * small < 60


@pytest.fixture(scope="module")
def spread():
    """Three levels of nodes, with snapshots before and after an edit under each branch."""
    with stillframe.open(":memory:") as repo:
        fill(repo, 40_000)
        repo.snapshots.create("filled")
        put(repo, **{f"e{number:07}": {"n": 1} for number in range(0, 40_000, 13_000)})
        repo.snapshots.create("edited")
        yield repo


def statements_of(repo, operation):
    statements = []
    connection = store_of(repo).database._connections.slot().connection
    connection.set_trace_callback(statements.append)
    try:
        operation()
    finally:
        connection.set_trace_callback(None)
    return statements


def test_a_cold_diff_reads_by_levels_and_decodes_only_the_roots(spread, monkeypatch):
    decoded, decode = [], node.decode_node
    monkeypatch.setattr(node, "decode_node", lambda data: decoded.append(data) or decode(data))
    forget_cache(spread)
    diff, changes = spread.diff("filled", "edited"), []

    assert len(statements_of(spread, lambda: changes.extend(diff))) == 3
    assert (len(changes), len(decoded)) == (4, 2)


def test_a_long_diff_of_new_keys_reads_in_batches(spread):
    put(spread, **{f"e{number:07}x": {} for number in range(0, 40_000, 100)})
    with counted_reads(spread) as reads:
        statements = statements_of(spread, lambda: list(spread.diff("head~1")))
    assert len(statements) < len(reads) / 2


def test_a_commit_and_a_restore_run_few_statements(spread):
    old = spread.at().version
    assert len(statements_of(spread, lambda: put(spread, e0000000={"n": 2}))) <= 11
    assert len(statements_of(spread, lambda: spread.restore(old))) <= 20


def test_the_cache_keeps_as_much_as_it_has_room_for_and_drops_the_least_used():
    cache, hashes = BlockCache(100_000), [bytes([number]) for number in range(10)]
    for hash in hashes:
        cache.add(hash, Block(bytes(10_000)))
        assert cache.get(hashes[0])

    assert [hash for hash in hashes if not cache.get(hash)] == [hashes[1]]


def test_a_small_commit_stores_patches_in_bounded_chains():
    with stillframe.open(":memory:") as repo:
        fill(repo, 5000)
        before = stored_bytes(repo)
        for number in range(100):
            put(repo, e0002500={"n": number, "text": "too long to be folded " * 4})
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
