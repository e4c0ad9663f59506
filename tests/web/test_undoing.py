import pytest

import stillframe
from tests.support.graphs import entities, put


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", author="owner") as repo:
        put(repo, a={"n": 1, "m": 1}, b={"n": 1})
        put(repo, a={"n": 0, "m": 0}, b={"n": 0})
        repo.snapshots.create("bad")
        put(repo, b={"n": 2})
        yield repo


def test_a_preview_lists_the_chosen_records(site):
    preview = site.post("/versions/bad/revert", dry_run=True, field=["m"])
    (record,) = preview["records"]
    assert [(it["path"], it["new"]) for it in record["fields"]] == [("properties.m", 1)]
    assert not preview["has_more"]
    assert len(site.repo.log()) == 3

    diff = site.call("GET", "/diff", params={"old": "head~2", "where": "n=2"}).json()
    assert [it["key"] for it in diff["changes"]] == ["b"]


def test_conflicts_come_as_data_and_go_back_with_a_value(site):
    response = site.call("POST", "/versions/bad/revert")
    error = response.json()["error"]
    (conflict,) = error["conflicts"]
    assert response.status_code == 409
    assert (conflict["base"], conflict["ours"], conflict["theirs"]) == (0, 2, 1)
    assert '"on_conflict": "keep"' in error["hint"]

    done = site.post("/versions/bad/revert", resolve=[conflict | {"value": 3}])
    assert [it["result"] for it in done["conflicts"]] == [3]
    assert entities(site.repo) == {"a": {"n": 1, "m": 1}, "b": {"n": 3}}


def test_a_policy_decides_conflicts(site):
    site.post("/versions/bad/revert", on_conflict="keep", by="owner")
    assert entities(site.repo) == {"a": {"n": 1, "m": 1}, "b": {"n": 2}}


@pytest.mark.parametrize("field", ["conflicts", "resolve"])
def test_a_request_never_names_a_file(site, tmp_path, field):
    response = site.call("POST", "/versions/bad/revert", json={field: str(tmp_path / "c.json")})
    assert response.status_code == 400
    assert not (tmp_path / "c.json").exists()


@pytest.mark.long
def test_a_timeline_is_merged_once_its_conflicts_are_decided(site):
    site.repo.timelines.fork("other", at="bad")
    put(site.repo.using(timeline="other"), b={"n": 5}, c={"n": 6})

    response = site.call("POST", "/versions/other/merge")
    (conflict,) = response.json()["error"]["conflicts"]
    assert response.status_code == 409
    assert (conflict["base"], conflict["ours"], conflict["theirs"]) == (0, 2, 5)

    done = site.post("/versions/other/merge", on_conflict="keep")
    assert len(done["version"]["parents"]) == 2
    assert entities(site.repo) == {"a": {"n": 0, "m": 0}, "b": {"n": 2}, "c": {"n": 6}}
    assert not site.post("/versions/other/merge")["applied"]
