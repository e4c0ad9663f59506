"""Records keep their true identities, their ids and their ends through a merge."""

import json

import pytest

import stillframe
from stillframe import Conflict
from stillframe._merge.alignment import aligned_changes
from stillframe._records.record import relationship_record
from tests.merge.states import Blocks, all_records, edge, node, restored, reverted, state

NODES = [node(id) for id in "abcd"]


def states(*graphs, nodes=NODES, **extras):
    blocks = Blocks()
    return [state(blocks, [*nodes, *records], **extras) for records in graphs]


def assert_holds(result, wanted):
    assert all_records(result.reader) == all_records(wanted)


@pytest.mark.parametrize("ids", [("e1", "e2"), (None, None)])
def test_a_later_edit_stays_on_its_own_parallel_edge(ids):
    versions = ((10, "open"), (30, "open"), (30, "paid"), (10, "paid"))
    other = edge(ids[1], w=20, state="open")
    *merging, wanted = states(*([edge(ids[0], w=w, state=it), other] for w, it in versions))

    result = reverted(*merging)
    assert_holds(result, wanted)
    ((old, new),) = result.merged.changes
    assert [it.value["properties"]["w"] for it in (old, new)] == [30, 10]


def test_entities_that_share_a_title_are_told_apart_by_the_tools_id():
    def rows(first, second):
        return [
            node("IBM", {"position": at, "id": id}, text=it)
            for at, id, it in ((0, "x", first), (1, "y", second))
        ]

    *merging, wanted = states(
        rows("a", "b"), rows("z", "b"), rows("z", "c"), rows("a", "c"), format="graphrag"
    )
    assert_holds(reverted(*merging), wanted)


def test_which_of_two_equal_edges_was_edited_is_known_only_by_id():
    def graphs(one, other):
        return [
            [edge(one, w=w), edge(other, w=1, **paid)]
            for w, paid in ((5, {}), (1, {}), (1, {"paid": 1}), (5, {"paid": 1}))
        ]

    *merging, wanted = states(*graphs("e1", "e2"))
    assert_holds(reverted(*merging), wanted)
    with pytest.raises(Conflict, match="not clear which is which"):
        reverted(*states(*graphs(None, None))[:3])


def test_the_same_edit_to_all_look_alikes_needs_no_telling_apart():
    versions = (((1, 2), {}), ((3, 4), {}), ((3, 4), {"paid": 1}), ((1, 2), {"paid": 1}))
    *merging, wanted = states(*([edge(w=w, **more) for w in weights] for weights, more in versions))
    assert_holds(reverted(*merging), wanted)


@pytest.mark.parametrize("directed", [True, False])
def test_an_edge_is_followed_to_another_end_or_type(directed):
    def graph(type, target, w):
        properties = {"w": w, "since": 2000}
        return [
            relationship_record(
                "b", type, target, directed=directed, properties=properties, local_id="e1"
            )
        ]

    *merging, wanted = states(
        graph("R", "c", 1), graph("R", "a", 1), graph("S", "a", 2), graph("S", "c", 2)
    )
    result = reverted(*merging)
    assert_holds(result, wanted)
    assert len(result.merged.changes) == 1


@pytest.mark.parametrize(
    ("taken", "left"),
    [("e1", None), (["f.csv", "e1"], ["f.csv", None]), ({"id": 1, "position": 0}, {"position": 0})],
)
def test_a_returning_edge_does_not_get_an_id_that_another_has_now(taken, left):
    stays, newcomer = edge("e0", "bc"), edge(taken, "cd", other=1)
    graphs = ([stays, edge(taken)], [stays], [stays, newcomer], [stays, newcomer, edge(left)])
    *merging, wanted = states(*graphs)
    assert_holds(reverted(*merging), wanted)


def test_a_key_that_counts_from_zero_for_each_pair_returns():
    others = [edge(0, "bc"), edge(0, "cd")]
    later = [*others, edge(0, "ad")]
    *merging, wanted = states([*others, edge(0)], others, later, [*later, edge(0)])
    assert_holds(reverted(*merging), wanted)


def test_in_an_edge_list_entities_come_and_go_with_their_edges():
    def graph(*ends):
        return [*map(node, sorted(set("".join(ends)))), *(edge(None, it) for it in ends)]

    graphs = (
        graph("ab", "bc", "de"),
        graph("bc", "de", "dx", "ey"),
        graph("dx", "ey", "yz"),
        graph("ab", "yz"),
    )
    *merging, wanted = states(*graphs, nodes=[], format="edge-list")
    assert_holds(reverted(*merging), wanted)


def test_an_entity_that_returns_or_goes_brings_its_relationships():
    x, links = node("x"), [edge(None, "ax"), edge(None, "xb", w=1), edge(None, "xb", w=2)]
    with_x, without, unrelated = states([x, *links], [edge()], [x, *links, edge()])

    assert_holds(restored(with_x, without, only="x"), unrelated)
    assert_holds(restored(with_x, without, only="entities"), unrelated)
    assert_holds(restored(without, unrelated, only="x"), without)


def test_nothing_is_left_dangling_unsaid():
    x, y, link = node("x"), node("y"), edge(None, "xy")
    both, neither, dangling, only_x, only_link = states([x, y, link], [], [y, link], [x], [link])

    for result, wanted, words in (
        (restored(neither, both, only="entities:x"), dangling, "left with an end"),
        (restored(both, neither, only="relationships"), only_link, "left with an end"),
        (restored(both, neither, only="x"), only_x, "do not return"),
    ):
        assert_holds(result, wanted)
        (warning,) = result.merged.warnings
        assert words in warning
        assert "x -[R]-> y" in warning


def test_a_field_limits_the_write_to_that_field():
    old = [node("x", elev=1, city="old"), node("gone", elev=1)]
    now = [node("x", elev=0, city="new"), node("came", elev=0)]
    old, now, wanted = states(old, now, [node("x", elev=1, city="new"), node("came", elev=0)])

    result = restored(old, now, field="elev")
    assert_holds(result, wanted)
    assert "came or went are left as they are" in result.merged.warnings[0]


def test_a_repeat_is_chosen_by_the_key_that_a_diff_shows():
    rows = [node("r", n=n, tag=f"t{n}", more=n) for n in range(4)]
    edited = node("r", n=1, tag="t1", more="edited")
    old, now, returned, unedited = states(
        rows, [edited, *rows[2:]], [rows[0], edited, *rows[2:]], rows[1:]
    )

    keys = {bool(it.new): it.key for it in aligned_changes(old, now, "entities")}
    assert_holds(restored(old, now, only=keys[False]), returned)
    assert_holds(restored(old, now, only=keys[True]), unedited)
    assert_holds(restored(old, now, where="tag=t0"), returned)


def test_a_selection_that_divides_look_alikes_is_a_conflict():
    old, now = states([edge(w=1, x=1), edge(w=2, x=2)], [edge(w=3, x=3), edge(w=4, x=4)])
    assert_holds(restored(old, now, only="relationships", type="R"), old)
    with pytest.raises(Conflict, match="cannot be told apart"):
        restored(old, now, field="w")


def airport(id, code, **properties):
    return node(id, code=code, **{"elev": 1, "city": f"city {id}"} | properties)


def keyed(*graphs):
    return states(*graphs, nodes=[airport("h", "HUB")], key=["code"])


def test_under_a_key_an_edit_follows_an_entity_whose_key_was_edited():
    def graph(code, elev, *more):
        return [airport("1", code, elev=elev), edge("e1", "1h"), *more]

    later = edge("e2", "h1")
    *merging, wanted = keyed(
        graph("LGW", 1), graph("XXX", 1), graph("XXX", 2, later), graph("LGW", 2, later)
    )
    assert_holds(reverted(*merging), wanted)
    *merging, wanted = keyed(graph("LGW", 1), graph("LGW", 2), graph("XXX", 2), graph("XXX", 1))
    assert_holds(reverted(*merging), wanted)


def test_under_a_key_namesakes_get_and_lose_their_ids():
    first, second, third = (airport(id, "LGW") for id in "123")
    link = edge("e1", "1h")
    *merging, wanted = keyed(
        [first],
        [first, second],
        [airport("1", "LGW", elev=2), second, link],
        [airport("1", "LGW", elev=2), link],
    )
    assert_holds(reverted(*merging), wanted)
    *merging, wanted = keyed(
        [first, second], [first], [first, third, link], [first, second, third, link]
    )
    assert_holds(reverted(*merging), wanted)


def test_under_a_key_a_returning_entity_gets_a_free_id():
    old, newcomer = airport("1", "LGW"), airport("1", "JFK", elev=2, city="another")
    result = reverted(*keyed([old], [], [newcomer]))
    ids = {it.key: it.local_id[0] for it in all_records(result.reader)}
    assert (ids["JFK"], len(set(ids.values()))) == ("1", 3)


def test_under_a_key_an_end_that_is_no_entity_goes_by_its_id():
    whole, dangling, neither = keyed(
        [airport("1", "LGW"), edge("e1", "1h")], [edge("e1", "1h")], []
    )
    assert_holds(restored(neither, whole, only="entities:LGW"), dangling)
    assert_holds(restored(whole, dangling, only="entities:LGW"), whole)


def masked_revert(tmp_path, name, texts):
    """The states of a masked file's versions, and the third with the second reverted."""
    file = tmp_path / name
    masking = stillframe.Masking(patterns=["email"], key="k" * 32)
    with stillframe.open(tmp_path / ".stillframe") as repo:
        found = []
        for index, text in enumerate(texts):
            file.write_text(text)
            repo.capture(file, name=f"v{index}", mask=masking)
            found.append(repo.at().state)
        repo.restore("v2", head_only=True)
        repo.revert("v1", head_only=True)
        return found, repo.at().state


def test_masked_parallel_edges_merge(tmp_path):
    def text(mail, state):
        rows = ((mail, state), ("m@x.org", "open"))
        links = [
            {"source": "a", "target": "a", "mail": it, "state": s, "n": n}
            for n, (it, s) in enumerate(rows)
        ]
        return json.dumps({"multigraph": True, "nodes": [{"id": "a"}], "links": links})

    versions = (("a@x.org", "open"), ("z@x.org", "open"), ("z@x.org", "paid"), ("a@x.org", "paid"))
    found, result = masked_revert(tmp_path, "g.json", [text(*it) for it in versions])
    assert result == found[3]


def test_a_masked_blank_node_gets_its_old_label_back(tmp_path):
    versions = (("a", 1), ("z", 1), ("z", 2), ("a", 2))
    texts = [f'<a:a> <a:p> [ <a:mail> "{it}@x.org"; <a:q> [] ]; <a:n> {n} .' for it, n in versions]
    found, result = masked_revert(tmp_path, "g.ttl", texts)
    assert result == found[3]


def test_under_a_key_a_relationship_that_returns_alone_needs_its_end():
    whole, neither = keyed([airport("1", "LGW"), edge("e1", "1h")], [])
    with pytest.raises(Conflict, match="its source was removed"):
        restored(whole, neither, only="relationships")
    assert_holds(reverted(whole, neither, neither, "take", only="relationships"), whole)


def test_under_a_key_a_namesake_with_another_id_is_another_entity():
    first, second, third = (airport(id, "LGW") for id in "123")
    before, after = keyed([first, second], [airport("1", "XXX"), second, third])
    assert_holds(reverted(before, after, after), before)
