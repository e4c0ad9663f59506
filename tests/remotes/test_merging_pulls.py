"""Joining the histories of clones that worked apart."""

import random

import pytest

import stillframe
from tests.support.backends import new_postgres_database
from tests.support.timelines import head, put, values


@pytest.fixture
def pair(machine, folder):
    ann, bob = machine("ann"), machine("bob")
    put(ann, a=0, b=0)
    ann.push(folder)
    bob.pull(folder)
    return ann, bob


def test_a_pull_merges_only_when_asked_and_then_a_push_works(pair, folder):
    ann, bob = pair
    theirs, ours = put(ann, a=1), put(bob, b=2)
    ann.push(folder)
    with pytest.raises(stillframe.Conflict) as caught:
        bob.pull(folder)
    assert "merge=True" in caught.value.hint

    (merge,) = bob.pull(folder, merge=True).merged
    assert merge.parents == (ours.id, theirs.id)
    assert bob.pull(folder, merge=True).merged == ()
    bob.push(folder)
    ann.pull(folder)
    for repo in pair:
        assert (head(repo).id, values(repo)) == (merge.id, {"a": 1, "b": 2})
        assert repo.verify(expect=theirs.id).ok


def test_an_undecided_conflict_changes_nothing(pair, folder):
    ann, bob = pair
    put(ann, a=1)
    ann.push(folder)
    ours = put(bob, a=2)
    with pytest.raises(stillframe.Conflict) as caught:
        bob.pull(folder, merge=True)
    assert head(bob) == ours
    assert bob.verify().ok

    answers = [it.to_json() | {"choice": "take"} for it in caught.value.details]
    assert len(bob.pull(folder, merge=True, resolve=answers).conflicts) == 1
    assert values(bob)["a"] == 1
    with pytest.raises(stillframe.InvalidInput):
        bob.pull(folder, on_conflict="keep")


def test_a_base_that_expired_here_comes_back_from_the_remote(pair, folder):
    ann, bob = pair
    put(ann, a=1)
    ann.push(folder)
    put(bob, b=2)
    bob.snapshots.create("mine")
    assert bob.prune(stillframe.Retention(keep_last=1, expire_versions=True)).expired_versions
    bob.gc()
    bob.pull(folder, merge=True)
    assert values(bob) == {"a": 1, "b": 2}


def test_a_time_names_a_version_of_our_own_line(machine, tmp_path, folder):
    with stillframe.open(tmp_path / "a") as ann, stillframe.open(tmp_path / "b") as bob:
        put(ann, a=0)
        ann.push(folder)
        bob.pull(folder)
        ours, theirs = put(bob, b=1), put(ann, a=1)
        ann.push(folder)
        bob.pull(folder, merge=True)
        assert bob.at(f"@{theirs.time.isoformat()}").version == ours == bob.at("head~1").version


@pytest.fixture(params=["sqlite", "postgres"])
def clones(request, machine, clock):
    if request.param == "sqlite":
        yield [machine(name) for name in "abc"]
        return
    with new_postgres_database() as url, stillframe.open(url, author="a", clock=clock) as first:
        yield [first, machine("b"), machine("c")]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("remote", ["folder", "repository", "postgres"], indirect=True)
def test_three_clones_end_equal(clones, remote, seed):
    chance = random.Random(seed)
    made = {put(clones[0], shared=0).id}
    clones[0].push(remote)
    expected = {}

    for step in range(30):
        repo = chance.choice(clones)
        action = chance.choice(["own", "shared", "pull", "share", "push"])
        if action == "own":
            key = f"{repo.author}{chance.randrange(2)}"
            expected[key] = step
            made.add(put(repo, **{key: step}).id)
        elif action == "shared":
            made.add(put(repo, shared=step + 1).id)
        if action in ("pull", "share"):
            repo.pull(remote, merge=True, on_conflict=chance.choice(["keep", "take"]))
        if action in ("push", "share"):
            try:
                repo.push(remote)
            except stillframe.Conflict:
                assert action == "push"

    for repo in clones * 2:
        repo.pull(remote, merge=True, on_conflict="keep")
        repo.push(remote)

    assert len({head(repo).id for repo in clones}) == 1
    for repo in clones:
        repo.gc()
        log = repo.log()
        assert sorted(it.id for it in log if len(it.parents) < 2) == sorted(made)
        assert values(repo).items() >= expected.items()
        assert repo.verify().ok
        for key in expected:
            assert {it.version.author for it in repo.history(key)} == {key[0]}


@pytest.mark.parametrize("their_note", ["notes", "their notes"])
def test_writing_a_pulled_merge_keeps_comments_and_layout(machine, folder, tmp_path, their_note):
    text = "# {}\n@prefix e: <http://e/> .\n\ne:a  e:v {} . # first\n\ne:b  e:v {} .\n".format
    ann, bob = machine("ann"), machine("bob")

    def capture(repo, content):
        file = tmp_path / repo.author / "graph.ttl"
        file.write_text(content)
        repo.capture(file)
        return file

    capture(ann, text("notes", 0, 0))
    ann.push(folder)
    bob.pull(folder)
    capture(ann, text(their_note, 1, 0))
    ann.push(folder)
    file = capture(bob, text("notes", 0, 2))

    assert "was not written" in bob.pull(folder, merge=True).warnings[0]
    assert file.read_text() == text("notes", 0, 2)
    bob.restore("head", to=file)
    assert file.read_text() == text(their_note, 1, 2)
    assert list(bob.status().changes()) == []

    file.unlink()
    bob.restore("head", to=file)
    assert list(bob.status().changes()) == []
