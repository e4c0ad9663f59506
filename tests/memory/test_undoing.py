"""`history`, `revert` and `only`, for atoms, graphs and files."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stillframe
from stillframe import Reference
from tests.support.inside import forget_cache, store_of


def contents(repo):
    return {atom.id: atom.content for atom in repo.at().memory.atoms()}


def updates(repo, first, *later):
    """Add atom `a`, then update it once a version."""
    with repo.edit() as tx:
        tx.memory.add(**{"content": "x", "id": "a"} | first)
    for fields in later:
        with repo.edit() as tx:
            tx.memory.update("a", **fields)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([None, "x", "y", "rollback"]))))
def test_history_and_validity_agree_with_comparing_every_version(steps):
    with stillframe.open(":memory:") as repo:
        for id, content in steps:
            if content == "rollback":
                repo.restore(repo.log()[:3][-1]) if repo.log() else None
                continue
            with repo.edit() as tx:
                if content:
                    tx.memory.add(content, id=id, replace=True)
                elif tx.memory.atom(id):
                    tx.memory.remove(id)

        versions = repo.log()[::-1]
        atoms = [None, *(repo.at(it).memory.atom("a") for it in versions)]
        moves = list(zip(versions, atoms, atoms[1:], strict=False))
        assert [it.version for it in repo.history("a")][::-1] == [v for v, a, b in moves if a != b]

        ends = [end for it in repo.validity("a") for end in (it.added, it.removed) if end]
        assert ends == [v for v, a, b in moves if bool(a) != bool(b)]


def test_a_long_history_is_whole_and_is_read_in_batches(repo, monkeypatch):
    with repo.edit() as tx:
        for number in range(3000):
            tx.memory.add("other", id=f"m{number}")
    expected = []
    for step in range(300):
        with repo.edit() as tx:
            if step % 50 == 49:
                tx.memory.remove("m5!")
                tx.graph.put_entity("m5!", name=str(step))
                expected += [("atoms", None), ("entities", {"name": str(step), "properties": {}})]
            else:
                tx.memory.add(str(step), id="m5!", replace=True)
                expected.append(("atoms", {"content": str(step)}))

    blocks, fetches = store_of(repo).blocks, []
    fetch = blocks.fetch
    monkeypatch.setattr(blocks, "fetch", lambda hashes: fetches.append(hashes) or fetch(hashes))
    forget_cache(repo)

    history = repo.history("m5!")
    assert [(it.change.collection, it.change.new) for it in history] == expected[::-1]
    assert 0 < len(fetches) < 300


@pytest.mark.parametrize("id", [7, "#general", ["a", 1]])
def test_an_id_that_cannot_be_a_key_finds_its_record(repo, id):
    with repo.edit() as tx:
        tx.memory.add("wanted", id=id)
        tx.memory.add("another", id="7")
    snapshot = repo.snapshots.create()

    assert [it.change.new for it in repo.history(id)] == [{"content": "wanted"}]
    assert [it.added for it in repo.validity(id)] == [tx.version]
    assert repo.snapshots.containing(id) == [snapshot]
    assert repo.at().prove(id).check(snapshot.state) == {"content": "wanted"}


def test_any_text_is_a_key_in_a_collection_of_ones_own(repo):
    with repo.edit() as tx:
        tx.records.put("channels", "#general", {"topic": "all"})
    assert [it.change.new for it in repo.history("#general")] == [{"topic": "all"}]


def test_history_says_when_who_and_why_even_inside_a_large_import(repo):
    with repo.edit("Import", author="crawler") as tx:
        for number in range(1000):
            tx.graph.put_relationship("a", "KNOWS", f"n{number}")
    with repo.edit("Unfriend") as tx:
        tx.graph.delete_relationship("a", "KNOWS", "n7")

    removal, addition = repo.history("a -[KNOWS]-> n7")
    assert (addition.version.author, addition.version.message) == ("crawler", "Import")
    assert (removal.change.change, removal.version) == ("removed", tx.version)


@pytest.mark.parametrize("field", ["tags", "metadata", "provenance"])
def test_reverting_the_first_entry_of_a_map_keeps_a_later_one(repo, field):
    updates(repo, {}, {field: {"wrong": 1}}, {field: {"wrong": 1, "right": 1}, "content": "y"})
    repo.revert("head~1")

    atom = repo.at().memory.atom("a")
    assert (getattr(atom, field), atom.content) == ({"right": 1}, "y")


def test_a_merged_atom_has_the_id_of_the_same_atom_written_directly(repo):
    updates(repo, {}, {"tags": "wrong"}, {"content": "y" * 5000})
    repo.revert("head~1")
    with stillframe.open(":memory:") as other:
        updates(other, {"content": "y" * 5000})
        assert other.at().state == repo.at().state


def test_reverting_the_first_evidence_of_a_claim_keeps_a_later_piece(repo):
    for evidence in ([], ["wrong"], ["wrong", "right"]):
        with repo.edit() as tx:
            tx.graph.put_claim("c", subject="a", predicate="p", object=1, evidence=evidence)
    repo.revert("head~1")
    assert repo.at().graph.claim("c").evidence == ("right",)


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ([{}, {"content": "y"}, {"content": "z"}], "content"),
        ([{}, {"tags": {"t": 0.1}}, {"tags": {"t": 0.2}}], "tags.t"),
        ([{"namespace": "u/ann"}, {"namespace": "t/ann"}, {"namespace": "t/ann/x"}], "namespace"),
        ([{}, {"content": Reference("a:b")}, {"content": Reference("a:b", size_bytes=1)}], "uri"),
        (
            [
                {"content": Reference("a:old")},
                {"content": Reference("a:new")},
                {"content": Reference("a:new", sha256="0" * 64)},
            ],
            "uri",
        ),
        ([{}, {"embedding": [1.0]}, {"embedding_model": "m"}], "it"),
    ],
)
def test_a_conflict_is_named_and_changes_nothing(repo, steps, named):
    updates(repo, *steps)
    log = repo.log()
    with pytest.raises(stillframe.Conflict) as caught:
        repo.revert("head~1")

    assert caught.value.conflicts == (f"atoms a: {named} was changed later",)
    assert repo.log() == log


def test_a_range_is_reverted_as_one(repo):
    for id in "abcd":
        with repo.edit() as tx:
            tx.memory.add(id, id=id)
    repo.revert("head~3..head~1")
    assert list(contents(repo)) == ["a", "d"]


def test_restoring_anns_scope_leaves_bob_and_similar_namespaces_untouched(repo):
    spaces = {"ann": "u/a_b", "below": "u/a_b/x", "bob": "u/a-b", "bob2": "u/a_b2"}
    for content in ("old", "new"):
        with repo.edit() as tx:
            tx.graph.put_entity("e", name=content)
            for id, namespace in spaces.items():
                tx.memory.add(content, id=id, namespace=namespace, replace=True)
    with repo.edit() as tx:
        tx.memory.add("new", id="later", namespace="u/a_b")
        tx.memory.remove("below")

    assert str(repo.diff("head~2", only="namespace:u/a_b")) == "+1 -1 ~1 =0"
    repo.restore("head~2", only="namespace:u/a_b")
    assert contents(repo) == {"ann": "old", "below": "old", "bob": "new", "bob2": "new"}
    assert repo.at().graph.entity("e").name == "new"

    repo.restore("head~3", only=["entities", "atoms:bob"])
    assert (contents(repo)["bob"], contents(repo)["bob2"]) == ("old", "new")
    assert repo.at().graph.entity("e").name == "old"


def test_a_file_has_history_and_is_reverted_and_partly_restored_in_place(tmp_path):
    file = tmp_path / "memory.jsonl"

    def save(**facts):
        common = {"type": "entity", "entityType": "person"}
        lines = [common | {"name": name, "observations": it} for name, it in facts.items()]
        file.write_text("\n".join(map(json.dumps, lines)))

    def load():
        lines = map(json.loads, file.read_text().splitlines())
        return {line["name"]: line["observations"] for line in lines}

    with stillframe.open(tmp_path / ".stillframe") as repo:
        save(ann=["tea"], bob=[])
        repo.capture(file, name="first")
        save(ann=["tea", "false"], bob=[])
        repo.capture(file, name="poisoned")
        save(ann=["tea", "false", "cat"], bob=["never captured"])

        repo.revert(repo.history("ann")[0].version)
        assert load() == {"ann": ["tea", "cat"], "bob": ["never captured"]}
        repo.restore("first", only="bob")
        assert load() == {"ann": ["tea", "cat"], "bob": []}

        before = file.read_bytes()
        with pytest.raises(stillframe.Conflict, match="ann"):
            repo.revert("first")
        assert file.read_bytes() == before


_ITEMS = st.lists(st.integers(0, 30), unique=True, max_size=8)


@given(_ITEMS, st.integers(1, 3), st.sets(st.integers(0, 30)), st.integers(0, 3))
def test_appended_items_are_taken_back_whatever_else_came_and_went(first, bad, dropped, more):
    wrong = [f"wrong {number}" for number in range(bad)]
    kept = [it for it in first if it not in dropped]
    later = [f"later {number}" for number in range(more)]
    lists = (first, first + wrong, kept + wrong + later)

    with stillframe.open(":memory:") as repo:
        updates(repo, *({"metadata": {"items": it}} for it in lists))
        repo.revert(repo.log()[-2])
        assert repo.at().memory.atom("a").metadata["items"] == kept + later


@given(_ITEMS, st.sets(st.integers(0, 30), min_size=1), st.sets(st.integers(0, 30)))
def test_removed_items_are_put_back_whatever_else_came_and_went(first, lost, dropped):
    first = list(dict.fromkeys([*first, *lost, "last"]))
    second = [it for it in first if it not in lost]
    third = [*(it for it in second if it not in dropped), "later"]

    with stillframe.open(":memory:") as repo:
        updates(repo, *({"metadata": {"items": it}} for it in (first, second, third)))
        repo.revert("head~1")
        items = repo.at().memory.atom("a").metadata["items"]
        assert sorted(items, key=str) == sorted([*third, *lost], key=str)
