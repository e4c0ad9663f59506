import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import networkx
import pytest

import stillframe
from tests.support.graphs import counts, entities, put
from tests.support.inside import run_sql


def test_the_example_of_the_contract(repo):
    with repo.edit("Add Ada") as tx:
        tx.graph.put_entity("ada", type="Person", name="Ada", properties={"born": 1815})
        tx.graph.put_entity("engine", type="Machine")
        tx.graph.put_relationship("ada", "PROGRAMMED", "engine")
        tx.graph.put_claim(
            "c1", subject="ada", predicate="born_in", object="London", confidence=0.9
        )
    first = repo.snapshots.create("v1", tags=["release"])
    with repo.edit() as tx:
        tx.graph.delete_entity("engine")

    assert counts(repo.diff("v1", "head"), "relationships") == (0, 1, 0)
    assert repo.at("v1").graph.entity("ada").properties == {"born": 1815}
    assert repo.at().graph.claim("c1").object == "London"
    assert repo.restore("v1").message == "Restored from snapshot: v1"
    assert repo.at().state == first.state
    assert [it.message for it in repo.log()] == ["Restored from snapshot: v1", "", "Add Ada"]
    assert repo.verify().ok


def test_an_edit_that_fails_stores_nothing(repo):
    put(repo, a={})
    with pytest.raises(RuntimeError), repo.edit() as tx:
        tx.graph.put_entity("b")
        raise RuntimeError

    assert entities(repo) == {"a": {}}
    assert len(repo.log()) == 1


def test_an_edit_that_changes_nothing_makes_no_version(repo):
    put(repo, a={"n": 1})
    assert put(repo, a={"n": 1}) is None
    assert put(repo, a={"n": 1.0}) is not None
    assert len(repo.log()) == 2


def test_an_edit_cannot_be_used_after_its_block_or_nested(repo):
    with repo.edit() as tx, pytest.raises(stillframe.Conflict, match="already writing"):
        repo.snapshots.create()
    with pytest.raises(stillframe.InvalidInput, match="has ended"):
        tx.graph.put_entity("late")


def test_values_are_copied_in_and_out(repo):
    properties = {"list": [1]}
    with repo.edit() as tx:
        tx.graph.put_entity("a", properties=properties)
        properties["list"].append(2)
    repo.at().graph.entity("a").properties["list"].append(3)

    assert entities(repo) == {"a": {"list": [1]}}


def test_a_bad_value_is_refused_with_its_record_and_path(repo):
    with pytest.raises(stillframe.UnsupportedValue, match=r"'a'.*properties\.x\[1\]") as caught:
        put(repo, a={"x": [0, (1, 2)]})
    assert caught.value.path == "properties.x[1]"


def test_large_values_come_back_and_scan_beside_small_ones(repo):
    values = {
        "blob": {"data": bytes(range(256)) * 2000, "n": 1},
        "many": {f"k{n}": "v" * 1500 + str(n) for n in range(200)},
        "small": {"n": 2},
        "wide": {f"k{n}": n for n in range(3000)},
    }
    put(repo, **values)
    assert entities(repo) == values
    assert repo.verify().ok


def test_the_state_depends_on_content_alone(repo):
    put(repo, a={"x": 1, "y": 2}, gone={})
    put(repo, b={}, gone=None)
    with stillframe.open(":memory:") as other:
        put(other, b={}, a={"y": 2, "x": 1})
        assert other.at().state == repo.at().state
        assert other.snapshots.create("n").id == repo.snapshots.create("n").id


@pytest.mark.parametrize("committed", [False, True])
def test_neighbours_in_both_directions(repo, committed):
    def check(graph):
        def ids(**options):
            return sorted(entity.id for entity in graph.neighbours("a", **options))

        assert ids(direction="out") == ["a", "a -[", "u"]
        assert ids(direction="in") == ["a", "c", "u"]
        assert ids(type="T") == ["a -[", "c"]
        assert len(list(graph.relationships("a"))) == 5
        assert graph.relationship("u", "NEAR", "a").directed is False

    with repo.edit() as tx:
        for id in ("a", "a -[", "ab", "c", "u"):
            tx.graph.put_entity(id)
        tx.graph.put_relationship("a", "T", "a -[")
        tx.graph.put_relationship("a", "T", "a -[", discriminator="again")
        tx.graph.put_relationship("c", "T", "a")
        tx.graph.put_relationship("a", "SELF", "a")
        tx.graph.put_relationship("u", "NEAR", "a", directed=False)
        tx.graph.put_relationship("ab", "T", "c")
        if not committed:
            check(tx.graph)
    if committed:
        check(repo.at().graph)


def test_deleting_an_entity_takes_old_and_new_relationships(repo):
    with repo.edit() as tx:
        tx.graph.put_entity("hub")
        tx.graph.put_relationship("x", "OLD", "hub")
    with repo.edit() as tx:
        tx.graph.put_relationship("hub", "NEW", "y")
        tx.graph.put_relationship("x", "STAYS", "y")
        tx.graph.delete_entity("hub")
        with pytest.raises(stillframe.NotFound):
            tx.graph.delete_entity("hub")

    assert [it.type for it in repo.at().graph.relationships()] == ["STAYS"]
    assert list(repo.at().graph.relationships("hub")) == []


def test_ids_of_different_types_are_different_entities(repo):
    ids = [1, "1", "#1", 1.0, True, ["a", 1], '#("a",1)', ""]
    with repo.edit() as tx:
        for id in ids:
            tx.graph.put_entity(id)

    found = [entity.id for entity in repo.at().graph.entities()]
    assert sorted(map(repr, found)) == sorted(map(repr, ids))


def test_networkx_round_trip_keeps_properties_apart_from_structure(repo):
    with repo.edit() as tx:
        tx.graph.put_entity(["a", 1], labels=["B", "A"], properties={"type": "t", "_name": "n"})
        tx.graph.put_entity(2, type="T", name="Two", properties={"name": 5})
        tx.graph.put_relationship(2, "R", ["a", 1], properties={"type": "x", "key": 1})
        tx.graph.put_relationship(2, "R", ["a", 1], discriminator="d")
        tx.graph.put_relationship(2, None, ["a", 1], directed=False)
    graph = repo.at().graph.to_networkx()
    assert graph.nodes[2] == {"type": "T", "name": "Two", "_name": 5}

    with stillframe.open(":memory:") as other:
        put(other, stale={})
        with other.edit() as tx:
            tx.graph.from_networkx(graph)
        assert other.at().state == repo.at().state


def test_parallel_networkx_edges_are_all_kept(repo):
    graph = networkx.MultiGraph([(1, 2), (2, 1), (1, 2)])
    with repo.edit() as tx:
        tx.graph.from_networkx(graph)
    assert networkx.utils.graphs_equal(repo.at().graph.to_networkx(), graph)


def test_threads_that_read_then_write_lose_no_update(repo):
    put(repo, counter={"n": 0})

    def increment(_):
        with repo.edit() as tx:
            n = tx.graph.entity("counter").properties["n"]
            tx.graph.put_entity("counter", properties={"n": n + 1})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(40)))
    assert entities(repo) == {"counter": {"n": 40}}


def test_readers_do_not_wait_for_a_writer(lasting_location):
    with stillframe.open(lasting_location) as repo:
        put(repo, a={})
        seen = []
        with repo.edit() as tx:
            tx.graph.put_entity("b")
            reader = threading.Thread(target=lambda: seen.append(entities(repo)))
            reader.start()
            reader.join()
        assert seen == [{"a": {}}]


@pytest.mark.long
def test_parallel_processes_lose_nothing_even_when_creating(lasting_location):
    program = """if 1:
        import sys, stillframe
        with stillframe.open(sys.argv[1]) as repo:
            for n in range(5):
                with repo.edit() as tx:
                    tx.graph.put_entity(f"{sys.argv[2]}-{n}")
    """
    commands = [[sys.executable, "-c", program, lasting_location, name] for name in "abcd"]
    assert [child.wait() for child in list(map(subprocess.Popen, commands))] == [0] * 4

    with stillframe.open(lasting_location) as repo:
        assert len(entities(repo)) == len(repo.log()) == 20
        assert repo.verify().ok


def test_a_newer_format_is_refused(lasting_location):
    with stillframe.open(lasting_location) as repo:
        run_sql(repo, "UPDATE format SET version = 2")
    with pytest.raises(stillframe.StorageError, match="has format 2"):
        stillframe.open(lasting_location)


def test_a_closed_repository_says_so(repo):
    repo.close()
    with pytest.raises(stillframe.StillframeError, match="closed"):
        repo.log()


def test_a_fork_goes_its_own_way(lasting_location):
    with stillframe.open(lasting_location) as repo:
        first = put(repo, a={})
        put(repo, b={})
        repo.timelines.fork("trial", at=first)
        with stillframe.open(lasting_location, timeline="trial") as trial:
            put(trial, c={})
            assert sorted(entities(trial)) == ["a", "c"]
            assert trial.log()[-1] == first
            assert trial.at(f"@{first.time.isoformat()}").version == first

        assert sorted(entities(repo)) == ["a", "b"]
        assert [it.name for it in repo.timelines.list()] == ["main", "trial"]
        with pytest.raises(stillframe.Conflict):
            repo.timelines.fork("trial")
