"""An entity whose id the reverted version changed, and a later one changed again."""

import pytest

import stillframe
from tests.sources.files import contents, save


def tables(id, later_edge=""):
    return {
        "nodes.csv": f"id,name,born\n{id},Ann,1815\nz,Zed,1900\n",
        "edges.csv": f"source,target,w\n{id},z,1\n{later_edge}",
    }


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def repo(tmp_path, folder):
    with stillframe.open(tmp_path / ".stillframe") as opened:
        for number, files in enumerate([tables("a"), tables("b"), tables("c", "z,c,2\n")]):
            opened.capture([save(folder, files)])
            opened.snapshots.create(f"v{number}")
        yield opened


def texts(folder):
    return {name: content.decode() for name, content in contents(folder).items()}


def test_it_is_a_conflict_and_not_two_entities(repo):
    with pytest.raises(stillframe.Conflict) as raised:
        repo.revert("v1")
    (conflict,) = raised.value.details
    assert (conflict.path, conflict.theirs, conflict.base, conflict.ours) == ("id", "a", "b", "c")


@pytest.mark.parametrize(("choice", "id"), [("keep", "c"), ("take", "a")])
def test_all_relationships_follow_the_chosen_id(repo, folder, choice, id):
    repo.revert("v1", on_conflict=choice)
    assert texts(folder) == tables(id, f"z,{id},2\n")


def test_it_is_no_conflict_if_it_is_not_chosen(repo, folder):
    repo.revert("v1", only=["entities:z"])
    assert texts(folder) == tables("c", "z,c,2\n")


def test_a_name_that_repeats_the_id_does_not_hide_it(tmp_path, folder):
    with stillframe.open(tmp_path / "other") as repo:
        for id in "abc":
            repo.capture([save(folder, {"nodes.csv": f"id,name,born\n{id},{id},1815\n"})])
        repo.revert("head~1", on_conflict="take")
    assert texts(folder) == {"nodes.csv": "id,name,born\na,a,1815\n"}
