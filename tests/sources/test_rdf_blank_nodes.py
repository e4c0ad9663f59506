import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillframe._errors import LimitExceeded
from stillframe._sources.files.rdf import canonical
from stillframe._sources.files.rdf.counting import count_triples
from stillframe._sources.files.rdf.terms import pairs_of
from tests.sources.files import Graph, changes, read, save, write
from tests.support.outside import real_data

pytest.importorskip("pyoxigraph")


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blank")
    return lambda text: read(save(folder, {"a.trig": f"@prefix : <a:> . {text}"}) / "a.trig")


def shuffled(edges, seed):
    """The edges as Turtle, in another order and with other labels."""
    chance = random.Random(seed)
    nodes = sorted({node for edge in edges for node in edge})
    labels = dict(zip(nodes, chance.sample(range(len(nodes)), len(nodes)), strict=True))
    lines = [f"_:n{labels[one]} :p _:n{labels[other]} ." for one, other in edges]
    return "\n".join(chance.sample(lines, len(lines)))


def cycle(size, start=0):
    return [(start + step, start + (step + 1) % size) for step in range(size)]


def both_ways(edges):
    return [*edges, *((other, one) for one, other in edges)]


def test_a_new_blank_node_relabels_no_other(parse):
    old, new = parse(":a :p [:v 1] ."), parse(":b :p [:v 2] . :a :p [:v 1] .")
    assert count_triples(changes(old, new)) == (2, 0)


def test_one_cycle_of_eight_is_not_two_of_four(parse):
    one, two = parse(shuffled(cycle(8), 0)), parse(shuffled(cycle(4) + cycle(4, 4), 0))

    assert (len(one.items), len(two.items)) == (8, 8)
    assert one.state != two.state


@pytest.mark.parametrize("subject", [":a", "_:hub"])
def test_500_equal_blank_nodes_stay_500(parse, subject):
    content = parse(f"{subject} :p [:v 1] ." * 500)
    assert count_triples(changes(Graph([]), content)) == (1000, 0)


SHAPES = {
    "cycle": cycle(100),
    "chain": cycle(5000)[:-1],
    "tree": [(node // 2, node) for node in range(2, 1024)],
    "clique": list(itertools.permutations(range(12), 2)),
    "cube": [(node, node ^ bit) for node in range(16) for bit in (1, 2, 4, 8)],
    "hub-of-cycles": cycle(6) + cycle(3, 6) + cycle(3, 9) + [(12, node) for node in range(12)],
    # Every node has three neighbours, and no two nodes are alike.
    "frucht": both_ways([*cycle(12), (0, 7), (1, 11), (2, 10), (3, 5), (4, 9), (6, 8)]),
}


@pytest.mark.long
@pytest.mark.parametrize("shape", SHAPES)
def test_symmetric_shapes_do_not_depend_on_labels_or_order(parse, shape):
    first, *others = (parse(shuffled(SHAPES[shape], seed)) for seed in range(3))

    assert count_triples(changes(Graph([]), first)) == (len(SHAPES[shape]), 0)
    assert [other.state == first.state for other in others] == [True, True]


EDGES = st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1).map(sorted)


def least_relabelling(edges):
    orders = itertools.permutations(range(5))
    return min(sorted((order[one], order[other]) for one, other in edges) for order in orders)


@given(EDGES, st.integers())
def test_the_state_is_the_same_graph_whatever_the_labels(parse, edges, seed):
    content = parse(shuffled(edges, seed))
    assert content.state == parse(shuffled(edges, 0)).state

    numbers = {}
    found = [
        (numbers.setdefault(each.key, len(numbers)), numbers.setdefault(tail, len(numbers)))
        for each in content.items
        for _, tail in pairs_of(each.value)
    ]
    assert least_relabelling(found) == least_relabelling(edges)


def test_labels_are_pinned_because_hashes_depend_on_them(parse):
    entities = parse(":a :p ( 1 1 ) . _:x :p _:y . _:y :p _:x .").values("entities")
    assert entities["a:a"] == {"properties": {"a:p": ["_:be74a03f8241c854a_1_0"]}}


def test_too_much_symmetry_meets_a_clear_limit(parse, monkeypatch):
    monkeypatch.setattr(canonical, "_BASE_STEPS", 1000)
    with pytest.raises(LimitExceeded, match=r"a\.trig: 400 triples join blank nodes"):
        parse(shuffled(cycle(400), 0))


@pytest.mark.long
def test_two_releases_of_the_relations_ontology_differ_as_published(tmp_path):
    old, new = (read(real_data(f"obo-ro/{day}/ro.owl")) for day in ("2024-04-24", "2025-06-24"))

    def plain_triples(content):
        named = (each for each in content.items if not each.key.startswith("_:"))
        triples = ((each.key, *pair) for each in named for pair in pairs_of(each.value))
        return {triple for triple in triples if not triple[2].startswith("_:")}

    def components(content):
        tails = [tail for each in content.items for _, tail in pairs_of(each.value)]
        terms = [*content.values("entities"), *tails]
        return {term.rpartition("_")[0] for term in terms if term.startswith("_:")}

    assert [count_triples(changes(Graph([]), each))[0] for each in (old, new)] == [10_760, 11_546]
    before, after = plain_triples(old), plain_triples(new)
    assert (len(after - before), len(before - after)) == (687, 155)
    before, after = components(old), components(new)
    assert (len(after - before), len(before - after)) == (66, 16)

    write(new.from_elsewhere(), tmp_path / "ro.ttl", "turtle")
    assert read(tmp_path / "ro.ttl").state == new.state
