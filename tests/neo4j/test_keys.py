"""Keys depend on the graph alone, and describe it exactly. Nothing here needs a server."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe._records.keys import id_of, key_of
from stillframe._records.record import labels_of, relationship_record
from stillframe._values.encoding import encode

pytest.importorskip("neo4j")

from stillframe._sources.live.neo4j.graph_records import GraphRecords
from stillframe._sources.live.neo4j.key_rule import KeyRule, is_derived, properties_of
from stillframe._sources.live.neo4j.schema import Uniqueness

CONSTRAINTS = [Uniqueness("NODE", "A", ("x", "y")), Uniqueness("NODE", "B", ("x",))]


def keyed(nodes, links, *, seed=0, key=(), constraints=()):
    """The records of `(labels, properties)` nodes and `(start, type, end)` links, under new ids."""
    shuffler = random.Random(seed)
    ids = shuffler.sample(range(10 * len(nodes)), len(nodes))
    node_rows = [[id, dict(it[1]), list(it[0])] for id, it in zip(ids, nodes, strict=True)]
    link_rows = [[0, {}, kind, ids[start], ids[end]] for start, kind, end in links]
    shuffler.shuffle(node_rows)
    shuffler.shuffle(link_rows)

    records = list(GraphRecords(KeyRule(key, constraints)).records(node_rows, link_rows))
    key_at = {it.local_id: it.key for it in records if it.collection == "entities"}
    return records, [key_at[id] for id in ids]


def state(nodes, links, **options):
    return sorted((it.key, encode(it.value)) for it in keyed(nodes, links, **options)[0])


def ring(first, size):
    return [(first + step, "R", first + (step + 1) % size) for step in range(size)]


@st.composite
def graphs(draw):
    values = st.sampled_from([1, "1", "A:1", "#1", "a", "a[\\", 1.5])
    properties = st.dictionaries(st.sampled_from(["id", "name", "x", "y"]), values, max_size=2)
    kinds = draw(
        st.lists(st.tuples(st.sets(st.sampled_from("AB")), properties), min_size=1, max_size=4)
    )
    nodes = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=8))
    place = st.integers(0, len(nodes) - 1)
    return nodes, draw(st.lists(st.tuples(place, st.sampled_from("RS"), place), max_size=10))


@given(graphs(), st.sampled_from([(), ("x",), ("x", "y")]), st.sampled_from([(), CONSTRAINTS]))
def test_any_graph_gets_unique_keys_that_ignore_ids_and_order(graph, key, constraints):
    nodes, links = graph
    options = {"key": key, "constraints": constraints}
    records, keys = keyed(nodes, links, **options)

    assert len(set(keys)) == len(nodes)
    assert sorted((keys[start], kind, keys[end]) for start, kind, end in links) == sorted(
        (key_of(it.value["source"]), it.value["type"], key_of(it.value["target"]))
        for it in records
        if it.collection == "relationships"
    )
    for it in records:
        if it.collection == "relationships":
            ends = it.value["source"], it.value["target"]
            assert it[:3] == relationship_record(ends[0], it.value["type"], ends[1])[:3]
    assert state(nodes, links, seed=1, **options) == state(nodes, links, seed=2, **options)


def test_one_ring_of_equal_nodes_differs_from_two_and_each_is_stable():
    nodes = [([], {})] * 16
    mixed = ring(0, 8) + ring(8, 4) + ring(12, 4)

    assert state(nodes, mixed) != state(nodes, ring(0, 8) + ring(8, 8))
    assert all(state(nodes, mixed, seed=seed) == state(nodes, mixed) for seed in range(10))


@pytest.mark.long
@pytest.mark.parametrize("parent", [lambda i: i - 1, lambda i: 0, lambda i: (i - 1) // 2])
def test_thousands_of_equal_nodes_in_a_chain_a_star_or_a_tree_are_stable(parent):
    nodes = [(["Step"], {})] * 5000
    links = [(parent(child), "NEXT", child) for child in range(1, len(nodes))]

    assert state(nodes, links, seed=1) == state(nodes, links, seed=2)


def test_a_stray_copy_does_not_take_the_key_of_the_original():
    nodes = [(["P"], {"name": "Ada"}), (["P"], {"name": "Bo"})]
    links = [(0, "KNOWS", 1)]

    before, after = state(nodes, links), state([*nodes, nodes[0]], links)

    assert set(before) < set(after)


@pytest.mark.parametrize(
    ("labels", "properties", "key", "expected"),
    [
        ("B", {"x": "a", "name": "n"}, ["name"], "n"),
        ("B", {"x": "a", "name": "n"}, ["name", "x"], '#("n","a")'),
        ("B", {"x": "a", "name": "n"}, [], "B:a"),
        ("AB", {"x": "a", "y": 2}, [], "B:a"),
        ("A", {"x": "a", "y": 2}, [], 'A:#("a",2)'),
        ("A", {"x": "a", "name": "n", "uuid": "u"}, [], "u"),
        ("A", {"id": 7}, ["name"], "A:#7"),
    ],
)
def test_the_key_comes_before_a_constraint_and_that_before_the_rule(
    labels, properties, key, expected
):
    records, keys = keyed([(labels, properties)], [], key=key, constraints=CONSTRAINTS)

    assert keys == [expected]
    assert is_derived(id_of(expected), labels_of(records[0].value), properties_of(records[0].value))


def test_nodes_with_other_labels_and_one_name_are_told_apart_by_label():
    nodes = [(["City"], {"name": "Paris"}), (["Person"], {"name": "Paris"})]

    assert keyed(nodes, [])[1] == ["City:Paris", "Person:Paris"]
