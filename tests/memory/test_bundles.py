import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stillframe


def write(repo, **contents):
    """One version. None removes an atom."""
    with repo.edit() as tx:
        for id, content in contents.items():
            if content is None:
                tx.memory.remove(id)
            else:
                tx.memory.add(content, id=id, replace=True)
    return tx.version


def id_of(*atoms):
    with stillframe.open(":memory:") as repo:
        for fields in atoms:
            with repo.edit() as tx:
                tx.memory.add(**fields)
        return repo.snapshots.create().id


@given(st.lists(st.text(), max_size=6), st.randoms())
def test_the_same_atoms_in_any_order_and_repository_give_the_same_id(texts, rng):
    atoms = [{"content": text, "tags": ["a", "b"]} for text in texts]
    shuffled = [it | {"tags": {"b": 1, "a": 1}} for it in rng.sample(atoms, len(atoms))]
    assert id_of(*atoms) == id_of(*shuffled)


def test_any_change_gives_another_id():
    a, b = {"id": "a", "content": "x"}, {"id": "b", "content": "y"}
    changes = [
        {},
        {"id": "c"},
        {"content": b"x"},
        {"tags": {"t": 0.5}},
        {"tags": {"t": 0.6}},
        {"modality": "code"},
        {"media_type": "text/html"},
        {"embedding": [0.1]},
        {"embedding": [0.1 + 1e-12]},
        {"embedding": [0.1], "embedding_model": "m"},
        {"namespace": ["a/b"]},
        {"namespace": ["a", "b"]},
        {"provenance": {"k": 1}},
        {"metadata": {"k": 1}},
    ]
    ids = {id_of(a | change, b) for change in changes}
    ids.add(id_of(a | {"content": "y"}, b | {"content": "x"}))
    assert len(ids) == len(changes) + 1


def test_a_snapshot_has_notes_and_a_parent_and_replays_whatever_came_later(repo):
    write(repo, b="2", a="1")
    first = repo.snapshots.create(description="clean")
    view = repo.at(first.id)
    view.memory.atom("a").tags["scribble"] = 1
    write(repo, a=None, b="changed", c="3")

    assert (repo.snapshots.create().parent, first.description) == (first.id, "clean")
    for replay in (view, repo.at(first.id)):
        assert [(it.content, it.tags) for it in replay.memory.atoms()] == [("1", {}), ("2", {})]
    assert not hasattr(view.memory, "add")
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.state = ""


def test_a_diff_gives_added_removed_modified_and_common_atoms(repo):
    write(repo, **{f"k{number:02}": "same" for number in range(43)})
    write(repo, k00=None, k01=None, k02="other", x="1", y="2", z="3")

    diff = repo.diff("head~1")
    assert str(diff) == "+3 -2 ~1 =40"
    assert [it.key for it in diff.changes(change="removed")] == ["k00", "k01"]
    assert list(diff.common("atoms")) == [f"k{number:02}" for number in range(3, 43)]


def test_a_rollback_gives_the_id_again_and_is_in_the_log(repo):
    write(repo, a="1")
    first = repo.snapshots.create()
    write(repo, b="2")
    repo.restore(first.id)

    assert repo.snapshots.create().id == first.id
    assert len(repo.log()) == 3
    assert repo.log()[0].message == f"Restored from snapshot: {first.id}"


def test_add_remove_roll_back_leaves_two_intervals_and_the_gap(repo):
    added = write(repo, a="1")
    first = repo.snapshots.create("first")
    write(repo, a="edited")
    edited = repo.snapshots.create("edited")
    removed = write(repo, a=None)
    repo.snapshots.create("without")
    restored = repo.restore("first").version

    spans = [(it.valid_from, it.valid_to, it.gap) for it in repo.validity("a")]
    assert spans == [(added.time, removed.time, False), (restored.time, None, False)]
    assert [it.valid_to for it in repo.validity("a", at="edited")] == [None]
    assert repo.validity("never") == []

    assert repo.snapshots.containing("a") == [edited, first]
    repo.snapshots.delete("edited")
    assert repo.snapshots.containing("a") == [first]


def test_an_interval_says_when_expired_versions_may_hide_a_break(repo):
    write(repo, a="1")
    repo.snapshots.create("kept")
    hidden = write(repo, a=None)
    write(repo, a="1", b="2")
    with repo._context.store.database.transaction():
        repo._context.store.versions.set_expired(bytes.fromhex(hidden.id), True)

    assert [(it.valid_to, it.gap) for it in repo.validity("a")] == [(None, True)]
