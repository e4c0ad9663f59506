import json
import os
import sqlite3
from contextlib import closing
from urllib.parse import quote

import httpx
import pytest

import stillframe
from stillframe._api.json_forms import to_json
from tests.web.served import serving


def test_a_snapshot_is_created_once_under_the_tokens_name(site):
    body = {"name": "v3", "tags": ["nightly"], "at": "v1"}
    first, again = (site.call("POST", "/snapshots", role="writer", json=body) for _ in range(2))

    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json() == again.json() == to_json(site.repo.snapshots.get("v3"))
    assert first.json()["created_by"] == "the-writer"
    assert site.call("POST", "/snapshots", json={"name": "v3"}).status_code == 409


def test_a_list_is_filtered_sorted_and_paged(site):
    page = site.get("/snapshots", sort="name", ascending=True, take=1)

    assert [it["name"] for it in page["snapshots"]] == ["v1"]
    assert (page["total"], page["has_more"]) == (2, True)
    assert site.get("/snapshots", tag="release")["total"] == 1
    assert [it["name"] for it in site.get("/snapshots/v2/lineage")["snapshots"]] == ["v2", "v1"]


@pytest.mark.long
@pytest.mark.parametrize("name", ["a/b", "v1/lineage", "100%25", "é ?#+", '"q"; x=y'])
def test_any_name_can_be_put_in_a_path(site, name):
    site.post("/snapshots", name=name)
    path = f"/snapshots/{quote(name, safe='')}"

    assert site.get(path)["name"] == name
    disposition = site.call("GET", f"{path}/download").headers["content-disposition"]
    assert disposition.endswith(f"''{quote(name, safe='')}.stillframe")
    assert site.call("DELETE", path).json()["deleted_at"]


def test_the_pages_of_a_diff_add_up_to_the_whole(site):
    pages = [site.get("/diff", old="v1", take=2)]
    while pages[-1]["cursor"]:
        pages.append(site.get("/diff", old="v1", take=2, cursor=pages[-1]["cursor"]))

    assert len(pages) == 3
    assert [it for page in pages for it in page["changes"]] == to_json([*site.repo.diff("v1")])
    counts = {"added": 1, "removed": 1, "modified": 1, "unchanged": 1}
    assert pages[0]["summary"]["entities"] == counts
    assert "changes" not in site.get("/diff", old="v1", stat=True)


@pytest.mark.long
def test_a_diff_can_be_narrowed(site):
    def keys(**query):
        return [it["key"] for it in site.get("/diff", old="v1", **query)["changes"]]

    assert keys(only="entities", change="removed") == ["engine"]
    assert keys(only="entities", ignore="born") == ["engine", "notes"]


def test_records_and_their_history_are_read(site):
    page = site.get("/records", collection="entities", at="v1", take=2)
    assert ([it["key"] for it in page["records"]], page["next"]) == (["ada", "engine"], "london")

    record = site.get("/record", collection="entities", key="ada", at="v1")
    assert record["value"]["properties"] == {"born": 1816}
    history = site.get("/history", key="ada")["history"]
    assert [it["change"]["change"] for it in history] == ["modified", "added"]


def test_restore_and_revert_move_head_and_leave_the_source_alone(tmp_path):
    source = tmp_path / "graph.json"
    with stillframe.open(tmp_path / ".stillframe") as repo, serving(repo) as site:
        for name in ("old", "new"):
            source.write_text(json.dumps({"nodes": [{"id": name}], "links": []}))
            repo.capture(source, name=name)
        written = source.read_bytes()

        assert not site.post("/snapshots/old/restore", dry_run=True)["applied"]
        assert repo.at().graph.entity("new")
        assert "not written" in site.post("/snapshots/old/restore")["warnings"][0]
        assert repo.at().graph.entity("old")
        assert source.read_bytes() == written

        source.write_text("edited meanwhile")
        site.post("/versions/head/revert")
        assert site.post("/snapshots")["state"] == repo.at("new").state
        assert source.read_text() == "edited meanwhile"


@pytest.mark.long
@pytest.mark.parametrize("field", ["to", "target", "source", "file", "head_only", "dryrun"])
def test_an_unknown_field_stops_a_request(site, tmp_path, field):
    for path in ("/snapshots", "/snapshots/v1/restore", "/versions/v2/revert"):
        assert site.call("POST", path, json={field: str(tmp_path / "x")}).status_code == 400
    assert len(site.repo.log()) == 2


def test_an_option_in_the_wrong_place_stops_a_request(site):
    response = site.call("POST", "/snapshots/v1/restore", params={"dry_run": True})

    assert "dry_run" in response.json()["error"]["message"]
    assert len(site.repo.log()) == 2


def test_a_restore_is_refused_if_head_moved_since_its_preview(site):
    newest, older = site.repo.log()

    assert site.call("POST", "/snapshots/v1/restore", json={"if_head": older.id}).status_code == 409
    assert site.post("/snapshots/v1/restore", if_head=newest.id)["version"]["author"] == "the-admin"


@pytest.mark.long
@pytest.mark.parametrize("path", ["/snapshots/v1/restore", "/versions/v2/revert"])
def test_a_commit_that_lands_just_before_the_lock_is_taken_is_not_undone(site, monkeypatch, path):
    previewed, database = site.repo.log()[0], site.repo._context.store.database

    def after_another_commit():
        monkeypatch.undo()
        with site.repo.edit("Just in time") as tx:
            tx.graph.put_entity("late")
        return database.transaction()

    monkeypatch.setattr(database, "transaction", after_another_commit)

    assert site.call("POST", path, json={"if_head": previewed.id}).status_code == 409
    assert site.repo.log()[0].message == "Just in time"


def test_a_preview_is_refused_too_if_head_has_moved(site):
    body = {"if_head": site.repo.log()[1].id, "dry_run": True}

    assert site.call("POST", "/snapshots/v1/restore", json=body).status_code == 409


def test_a_timeline_is_chosen_but_never_made_by_a_typing_error(site):
    site.post("/timelines", name="fork", at="v1")

    assert len(site.get("/versions", timeline="fork")["versions"]) == 1
    assert site.call("POST", "/snapshots", params={"timeline": "frok"}).status_code == 404


@pytest.mark.long
def test_an_archive_is_streamed_out_and_into_another_server(site):
    with site.repo.edit() as tx:
        tx.graph.put_entity("large", properties={"noise": os.urandom(700_000)})
    sent = site.post("/snapshots", name="large")
    response = site.call("GET", "/snapshots/large/download", role="reader")

    assert response.headers["transfer-encoding"] == "chunked"
    assert site.repo.audit(action="download")[0].actor == "the-reader"
    with stillframe.open(":memory:") as other, serving(other) as far:
        torn = far.call("POST", "/archives", content=response.content[:-100])
        assert (torn.status_code, torn.json()["error"]["code"]) == (400, "corrupted")

        received = far.call("POST", "/archives", content=response.content).json()
        assert (received["id"], received["checksum"]) == (sent["id"], sent["checksum"])
        assert other.verify().ok


def test_a_download_that_meets_damage_is_cut_off_and_audited(site, tmp_path):
    with closing(sqlite3.connect(tmp_path / ".stillframe/repository.sqlite")) as database, database:
        database.execute("UPDATE blocks SET data = x'00'")

    with pytest.raises(httpx.TransportError):
        site.call("GET", "/snapshots/v1/download")
    assert site.repo.audit(outcome="damaged")[0].action == "download"
    assert site.post("/verify")["ok"] is False


def test_prune_gc_and_audit_do_their_work(site):
    assert [it["name"] for it in site.post("/prune", keep_last=1)["deleted"]] == ["v1"]
    assert site.post("/gc")["snapshots_purged"] == 0
    assert site.post("/gc", grace="0")["snapshots_purged"] == 1
    assert site.get("/audit", action="prune", since="1h")["entries"][0]["actor"] == "the-admin"


def test_a_plan_without_snapshots_says_so_and_still_shows_history(repo, tmp_path):
    policy = stillframe.Policy(snapshots_enabled=False)
    with stillframe.open(tmp_path / ".stillframe", policy=policy) as plan, serving(plan) as site:
        assert site.call("GET", "/snapshots").json()["error"]["code"] == "feature_not_available"
        assert len(site.get("/view/timeline")["entries"]) == 2
        assert site.get("/view/sides")["old"]["version"] == repo.log()[1].id
    assert len(repo.audit(outcome="refused")) == 1


def test_health_fails_with_the_storage(site):
    assert site.client.get("/health").json() == {"status": "ok"}
    site.repo.close()
    assert site.client.get("/health").status_code == 503
