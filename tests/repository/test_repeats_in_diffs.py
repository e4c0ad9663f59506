"""Diff, log and history pair a repeated record with what it truly became."""

import json
import random

import pytest

import stillframe
from stillframe import Masking
from stillframe._merge.alignment import aligned_changes
from stillframe._operations.explain.all_changes import all_changes
from tests.support.graphs import counts
from tests.team.people import KEY, login

EDGE = "a -[paid]-> b"


@pytest.fixture
def repo():
    with stillframe.open(":memory:", mask_key=KEY) as repo:
        yield repo


@pytest.fixture
def edges(repo, tmp_path):
    """Capture parallel edges, each given as `id,amount,state`."""

    def capture(*rows):
        lines = ["source,type,target,id,amount,state", *(f"a,paid,b,{row}" for row in rows)]
        (tmp_path / "edges.csv").write_text("\n".join(lines) + "\n")
        return repo.capture(tmp_path / "edges.csv").version

    return capture


@pytest.fixture
def rows(repo, tmp_path):
    """Capture entities that all have one id, each given as `name,age`."""

    def capture(*rows):
        lines = ["id,name,age", *(f"x,{row}" for row in rows)]
        (tmp_path / "nodes.csv").write_text("\n".join(lines) + "\n")
        return repo.capture(tmp_path / "nodes.csv").version

    return capture


def stored_counts(version, collection):
    found = version.changes[collection]
    return found.added, found.removed, found.modified


def story(entries, field):
    """The old and the new value of a field in each entry, oldest first."""
    sides = ((it.change.old, it.change.new) for it in reversed(entries))
    return [tuple(side and side["properties"][field] for side in pair) for pair in sides]


def test_one_edit_among_parallel_edges_is_one_edit(repo, edges):
    edges("e1,10,open", "e2,20,open")
    version = edges("e1,30,open", "e2,20,open")
    diff = repo.diff("head~1")
    (change,) = diff

    assert [(it.path, it.old, it.new) for it in change.fields] == [
        ("properties.amount", "10", "30")
    ]
    assert repo.at().records.get("relationships", change.key) == change.new
    assert counts(diff, "relationships") == stored_counts(version, "relationships") == (0, 0, 1)
    assert list(diff.common("relationships")) == [f"{EDGE} [##2]"]
    assert list(repo.diff("head~1", only=change.key)) == [change]
    assert list(repo.diff("head~1", only=EDGE)) == [change]
    assert not repo.diff("head~1", where="amount=20")


def test_each_listed_key_leads_to_its_own_change_when_a_removal_gives_way(repo, edges):
    edges("e1,1,u", "e2,2,v", "e3,3,w")
    edges("e2,0,v", "e3,3,w")
    changes = list(repo.diff("head~1"))

    assert [it.change for it in changes] == ["modified", "removed"]
    for change in changes:
        assert list(repo.diff("head~1", only=change.key)) == [change]
        assert repo.history(change.key)[0].change.old == change.old


def test_four_rows_with_one_id_less_the_first_is_one_removal(repo, rows, tmp_path):
    rows("Ann,1", "Bob,2", "Cat,3", "Dan,4")
    (tmp_path / "nodes.csv").write_text("id,name,age\nx,Bob,2\nx,Cat,3\nx,Dan,4\n")
    assert str(repo.status()) == "+0 -1 ~0 =3"

    rows("Bob,2", "Cat,3", "Dan,4")
    assert [it.old["name"] for it in repo.diff("head~1")] == ["Ann"]
    assert [it.old["name"] for it in repo.diff("head~1", only="Ann")] == ["Ann"]
    assert stored_counts(repo.log()[0], "entities") == (0, 1, 0)

    restore = repo.restore("head~1")
    assert counts(restore.changes) == stored_counts(restore.version, "entities") == (1, 0, 0)
    assert repo.log()[0] == restore.version


def test_a_restore_on_a_fork_is_counted_truly(tmp_path):
    with stillframe.open(tmp_path / "repo") as repo:
        for rows in ("x,1\nx,2\nx,3\n", "x,2\nx,3\n"):
            (tmp_path / "nodes.csv").write_text(f"id,age\n{rows}")
            repo.capture(tmp_path / "nodes.csv")
        repo.timelines.fork("trial")

    with stillframe.open(tmp_path / "repo", timeline="trial") as fork:
        fork.restore("head~1")
        assert [stored_counts(it, "entities") for it in fork.log(take=2)] == [(1, 0, 0), (0, 1, 0)]


def test_many_renumbered_rows_are_counted_truly_for_a_masked_reader_too(repo, rows):
    people = [f"N{number:03},{number}" for number in range(400)]
    rows(*people)
    rows(*people[1:])
    repo.masking.set_for_readers(Masking(fields=["age"]))

    for who in (repo, login(repo, "reader")):
        assert counts(who.diff("head~1")) == stored_counts(who.log()[0], "entities") == (0, 1, 0)
        assert [it.change.change for it in who.history("N000")] == ["removed", "added"]


def test_history_follows_a_record_as_its_number_changes(repo, edges):
    edges("e1,10,open", "e2,20,open")
    edges("e1,30,open", "e2,20,open")
    edges("e0,05,open", "e1,30,open", "e2,20,open")
    edges("e0,05,open", "e1,31,open", "e2,20,open")

    assert story(repo.history(EDGE), "amount") == [(None, "05")]
    assert story(repo.history(f"{EDGE} [##2]"), "amount") == [(None, "20")]
    e1 = [(None, "10"), ("10", "30"), ("30", "31")]
    assert story(repo.history(f"{EDGE} [##3]"), "amount") == e1

    edges("e1,31,open")
    assert story(repo.history(EDGE), "amount") == e1
    assert story(repo.history(f"{EDGE} [##3]"), "amount") == e1
    assert story(repo.history(f"{EDGE} [##2]"), "amount") == [(None, "20"), ("20", None)]


def test_history_finds_a_removed_repeat_by_name_and_sees_it_return(repo, rows):
    rows("Ann,1", "Bob,2", "Cat,3")
    rows("Ann,1", "Bob,2", "Cat,4")
    rows("Bob,2", "Cat,4")
    rows("Bob,2")

    assert story(repo.history("Ann"), "age") == [(None, "1"), ("1", None)]
    assert story(repo.history("Cat"), "age") == [(None, "3"), ("3", "4"), ("4", None)]
    assert story(repo.history("x"), "age") == [(None, "2")]

    rows("Ann,1", "Bob,2")
    assert story(repo.history("Ann"), "age") == [(None, "1"), ("1", None), (None, "1")]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("collection", ["relationships", "entities"])
def test_random_edits_are_listed_counted_paged_and_followed_truly(
    repo, edges, rows, seed, collection
):
    """The oracle knows each record by a tag that never changes."""
    chance = random.Random(seed)
    amounts, stories = {}, {}
    for step in range(5):
        before = dict(amounts)
        for tag in chance.sample(sorted(amounts), min(len(amounts), 3)):
            amounts[tag] = str(chance.randrange(1000 * step, 1000 * step + 999))
        if step % 2:
            del amounts[chance.choice(sorted(amounts))]
        else:
            for number in range(12 if step == 0 else 2):
                amounts[f"t{chance.randrange(10**6)}"] = f"{chance.randrange(10)}.{step}.{number}"

        if collection == "entities":
            field, version = "age", rows(*(f"{tag},{it}" for tag, it in amounts.items()))
        else:
            field, version = "amount", edges(*(f"{tag},{it},{tag}" for tag, it in amounts.items()))
        pairs = {tag: (before.get(tag), amounts.get(tag)) for tag in before | amounts}
        truth = {tag: pair for tag, pair in pairs.items() if pair[0] != pair[1]}
        for tag, pair in truth.items():
            stories.setdefault(tag, []).append(pair)
        if not step:
            continue

        diff = repo.diff("head~1", only=collection)
        listed = [tuple(it and it["properties"][field] for it in (c.old, c.new)) for c in diff]
        assert sorted(listed, key=repr) == sorted(truth.values(), key=repr)
        assert stored_counts(version, collection) == counts(diff, collection)
        assert len(list(diff.common(collection))) == diff.summary[collection].unchanged

        paged, after = [], None
        while change := next(repo.diff("head~1", only=collection).changes(after=after), None):
            paged.append(change)
            after = change.collection, change.key
        assert paged == list(diff)

    for key, value in repo.at().records.items(collection):
        tag = value.get("name") or value["properties"]["state"]
        assert story(repo.history(key), field) == stories[tag]


def test_the_quick_path_gives_the_changes_of_the_alignment(repo, tmp_path):
    """The ids sort before, between and after the keys of one another's repeats."""
    chance = random.Random(1)
    ids = ['"q"', "!", 1, 10, "New", "New A", "New B", "New C", "New Z", "x#2", "z"]
    for _ in range(30):
        chosen = chance.sample(ids, 9)
        chosen += chance.choices(chosen, k=chance.randrange(2))
        graph = {
            "nodes": [{"id": id, "n": chance.randrange(9)} for id in chosen],
            "links": [{"source": "z", "target": id, "n": chance.randrange(9)} for id in chosen],
        }
        (tmp_path / "g.json").write_text(json.dumps(graph))
        old = repo.at()._reader
        repo.capture(tmp_path / "g.json")

        for collection in ("entities", "relationships"):
            sides = old, repo.at()._reader, collection
            assert list(all_changes(*sides)) == list(aligned_changes(*sides))


def test_an_edited_blank_node_is_replaced_in_a_diff_and_followed_in_history(repo, tmp_path):
    for dose in (5, 500):
        (tmp_path / "g.ttl").write_text(
            f'@prefix : <http://e.org/> . [] :dose {dose} ; :note "x" .'
        )
        repo.capture(tmp_path / "g.ttl")
    assert counts(repo.diff("head~1")) == (1, 1, 0)

    for change in repo.diff("head~1"):
        edit, addition = (entry.change for entry in repo.history(change.key))
        assert [it.path for it in edit.fields] == ["properties['http://e.org/dose'][0]"]
        assert addition.new == edit.old
