"""The routes by which the web view reads and repairs a source."""

import platform
from concurrent.futures import ThreadPoolExecutor

import pytest

import stillframe
from stillframe._errors import verbatim, with_hint
from stillframe._web.page_wording import error_for_page, for_page
from tests.web.served import BAD, GOOD, capture_a_bad_import, serving

RESTORE = {"action": "restore", "ref": "good"}
REVERT = {"action": "revert", "ref": "bad"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "airports.csv"


@pytest.fixture
def repo(tmp_path, file):
    with stillframe.open(tmp_path / ".stillframe", author="owner", mask_key="k" * 32) as repo:
        capture_a_bad_import(repo, file)
        yield repo


@pytest.fixture
def site(repo):
    with serving(repo, sources_for="everyone") as site:
        yield site


def approved(site, intent, role="admin"):
    """Make a plan, and return a function that sends the request to apply it."""
    basis = site.call("POST", "/view/plan", role=role, json=intent).json()["basis"]
    return lambda: site.call("POST", "/view/apply", role=role, json=intent | {"basis": basis})


def apply(site, intent, role="admin"):
    return approved(site, intent, role)().raise_for_status().json()


def test_without_the_flag_only_the_owner_reaches_the_source(repo, file):
    with serving(repo, owner_token="mine", sources_for="owner") as site:
        site.tokens["owner"] = "mine"
        assert site.call("GET", "/view/source").status_code == 403
        assert site.call("POST", "/view/snapshots", json={"of_source": True}).status_code == 403
        refused = repo.audit(actor="the-admin", outcome="refused")
        assert [it.action for it in refused] == ["create", "status"]

        assert apply(site, RESTORE)["target"] == []
        assert file.read_bytes() == BAD
        assert apply(site, RESTORE, "owner")["target"] == [str(file)]
        assert file.read_bytes() == GOOD


def test_the_released_routes_still_move_only_head(site, file):
    site.post("/snapshots/good/restore")
    assert site.post("/snapshots")["state"] == site.repo.at("good").state
    assert file.read_bytes() == BAD


@pytest.mark.long
@pytest.mark.parametrize("field", ["to", "source", "safety_file", "conflicts", "resolve"])
def test_a_request_cannot_name_a_file(site, tmp_path, field):
    named = {field: str(tmp_path / "other.csv")}
    assert site.call("POST", "/view/plan", json=RESTORE | named).status_code == 400
    assert site.call("POST", "/view/snapshots", json=named).status_code == 400


def test_a_source_that_another_machine_named_is_left_alone(tmp_path, file, monkeypatch):
    with stillframe.open(tmp_path / "project" / ".stillframe") as repo:
        capture_a_bad_import(repo, file)
        monkeypatch.setattr(platform, "node", lambda: "another-machine")
        with serving(repo, sources_for="everyone") as site:
            assert site.call("GET", "/view/source").status_code == 403
            assert "another machine" in apply(site, RESTORE)["source"]["limit"]
    assert file.read_bytes() == BAD


def test_a_masked_source_is_shown_masked_and_never_written(site, file):
    file.write_text("id,code\n1,ada@example.com\n")
    site.repo.capture(name="masked", mask=stillframe.Masking(patterns=["email"]))
    file.write_text("id,code\n1,bob@example.com\n")

    status = site.call("GET", "/view/source")
    assert status.json()["changes"]["cards"] and "@example.com" not in status.text
    assert apply(site, {"action": "restore", "ref": "masked"})["target"] == []
    assert "bob@" in file.read_text()


def test_a_plan_is_refused_once_the_source_has_changed(site, file):
    send = approved(site, RESTORE)
    file.write_bytes(edited := BAD + b"4,CDG,392\r\n")

    assert send().json()["error"]["message"].startswith("The data has changed")
    assert file.read_bytes() == edited


def test_a_repeated_request_reports_what_the_first_one_did(site):
    send = approved(site, RESTORE)
    with ThreadPoolExecutor() as pool:
        results = [it.json() for it in pool.map(lambda _: send(), range(3))]

    assert {it["version"] for it in results} == {site.repo.log()[0].id}
    assert sum("was_done_before" in it for it in results) == 2
    assert len(site.repo.audit(actor="the-admin", action="restore")) == 1


def test_a_move_of_head_alone_does_not_pass_for_the_write_that_was_asked_for(site, file):
    send = approved(site, RESTORE)
    site.post("/snapshots/good/restore")
    assert send().json()["error"]["message"].startswith("Head has moved")
    assert file.read_bytes() == BAD


def test_a_masked_reader_gets_neither_the_source_nor_its_clear_name(site, file):
    named = file.rename(file.with_name("ada@example.com.csv"))
    site.repo.capture(named)
    site.repo.masking.set_for_readers(stillframe.Masking(patterns=["email"]))

    assert "ada@example" not in str(site.get("/view/state", "reader"))
    assert site.call("GET", "/view/source", role="reader").status_code == 403
    assert site.repo.audit(actor="the-reader", action="status", outcome="refused")


def test_a_chosen_record_that_is_gone_already_does_not_stop_the_others(site, file):
    def restoring(*keys):
        return RESTORE | {"records": [{"collection": "entities", "key": it} for it in keys]}

    file.write_bytes(BAD + b"4,CDG,392\r\n")
    assert site.call("POST", "/view/plan", json=restoring("5")).status_code == 400
    apply(site, restoring("1", "4", "5"))
    assert file.read_bytes() == BAD.replace(b"LGW,0", b"LGW,202")


def test_undo_keeps_later_edits_and_brings_back_what_was_never_captured(site, file):
    file.write_bytes(before := BAD + b"4,CDG,392\r\n")
    undo = apply(site, RESTORE)["undo"]
    file.write_bytes(GOOD.replace(b"LGW", b"LHR"))

    apply(site, undo)
    assert file.read_bytes() == before.replace(b"LGW", b"LHR")


def test_a_file_that_cannot_be_read_is_restored_and_that_is_undone(site, file):
    file.write_bytes(broken := b'id,code,elev\r\n1,"LG')
    assert "cut short" in site.get("/view/source")["problem"]["hint"]

    undo = apply(site, {"action": "restore", "ref": "head"})["undo"]
    assert file.read_bytes() == BAD
    apply(site, undo)
    assert file.read_bytes() == broken


def test_a_choice_holds_only_for_the_values_that_were_shown(site, file):
    file.write_bytes(BAD.replace(b"LGW,0", b"LGW,203"))
    (conflict,) = site.post("/view/plan", **REVERT)["conflicts"]
    chosen = REVERT | {"choices": {conflict["id"]: {"choice": "take"}}}
    assert site.post("/view/plan", **chosen)["settled"] == 1

    file.write_bytes(BAD.replace(b"LGW,0", b"LGW,204"))
    assert site.post("/view/plan", **chosen)["conflict_count"] == 1
    apply(site, chosen | {"on_conflict": "keep"})
    assert file.read_bytes() == GOOD.replace(b"202", b"204")


def test_rdf_conflicts_are_told_in_the_terms_of_the_file(site, tmp_path):
    ontology = tmp_path / "pizza.ttl"
    for name, items in (("A", ":a :b :c"), ("B", ":c :b :a"), ("C", ":b :c :a :d")):
        ontology.write_text(
            "@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> ."
            f" :Pizza :is [ a owl:Restriction; owl:onProperty :top; owl:someValuesFrom :{name} ] ."
            f" :Menu owl:unionOf ({items}) ."
        )
        site.repo.capture(ontology, name=name)

    conflicts = site.post("/view/plan", action="revert", ref="B")["conflicts"]
    assert [
        (it["card"]["title"], row["path"], "".join(row["new"]), it["base"])
        for it in conflicts
        for row in it["card"]["fields"]
    ] == [
        (
            ":Menu",
            "owl:unionOf",
            ":Menu owl:unionOf ( :a :b :c )",
            ":Menu owl:unionOf ( :c :b :a )",
        ),
        ("Part of :Pizza", "owl:someValuesFrom", ":A", ":B"),
    ]


@pytest.mark.long
def test_a_revert_of_swapped_sides_says_what_to_do(site):
    reply = site.call(
        "POST", "/view/plan", json={"action": "revert", "ref": "good", "since": "bad"}
    )
    assert reply.json()["error"]["hint"].startswith("Put the earlier one first")


def test_taking_a_deleted_snapshot_again_is_audited_as_the_writers_undelete(site):
    def outcome():
        reply = site.call("POST", "/view/snapshots", role="writer", json={"name": "bad"})
        return reply.json()["outcome"]

    assert outcome() == "existed"
    assert site.repo.audit(action="undelete") == []
    site.call("DELETE", "/snapshots/bad").raise_for_status()
    assert outcome() == "revived"
    assert [it.actor for it in site.repo.audit(action="undelete")] == ["the-writer"]


def test_the_page_is_given_no_code_to_run_and_users_text_stays():
    warning = with_hint("`a. b` is gone.", "`repo.status()` lists them. Look again.")
    assert for_page(warning) == "`a. b` is gone. Look again."
    quoting = stillframe.NotFound("No such.", hint=verbatim("Did you mean `x=1`?"))
    assert error_for_page(quoting) == ("No such.", "Did you mean `x=1`?")
