"""What the page is given to show."""

from datetime import timedelta

import pytest

import stillframe
from stillframe._storage.sqlite import SqliteDatabase
from stillframe._web.cards import card_of
from stillframe._web.picture import picture_of
from tests.web.served import serving


def field_of(old, new):
    with stillframe.open(":memory:") as repo:
        for value in (old, new):
            with repo.edit() as tx:
                tx.graph.put_entity("a", properties={"value": value})
        (change,) = repo.diff("head~1")
    return card_of(change)["fields"][0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (1, 1.0),
        (1, "1"),
        (0.0, -0.0),
        (None, "null"),
        ("a", "a "),
        ("ab", "a\u200bb"),
        (2**60, 2**60 + 1),
        pytest.param("x" * 50_000 + "a", "x" * 50_000 + "b", id="long"),
    ],
)
def test_values_that_differ_look_different(old, new):
    field = field_of(old, new)
    before, after = "".join(field["old"]), "".join(field["new"])

    assert before.strip() != after.strip()
    assert after.isprintable()
    assert len(after) < 5000


def test_only_the_words_that_changed_are_marked():
    field = field_of("likes green tea", "likes black tea")

    assert field["old"] == ["likes ", "green", " tea"]
    assert field["new"] == ["likes ", "black", " tea"]


def test_the_picture_holds_the_changes_and_their_ends(site):
    picture = site.get("/view/picture", old="v1", new="v2")

    nodes = {it["key"]: it["change"] for it in picture["nodes"]}
    assert nodes == {
        "ada": "modified",
        "engine": "removed",
        "notes": "added",
        "london": "unchanged",
    }
    edges = {it["target"]: it["change"] for it in picture["edges"]}
    assert edges == {"engine": "removed", "notes": "added", "london": "modified"}
    assert not picture["is_partial"]


def put_ring(repo, size, mark):
    with repo.edit() as tx:
        for number in range(size):
            tx.graph.put_entity(f"n{number}", properties={"mark": mark})
        for number in range(size):
            ends = f"n{number}", "NEXT", f"n{(number + 1) % size}"
            tx.graph.put_relationship(*ends, properties={"mark": mark})


def test_a_partial_picture_says_so_and_calls_nothing_unchanged_that_changed():
    with stillframe.open(":memory:") as repo:
        for mark in (1, 2):
            put_ring(repo, 300, mark)
        picture = picture_of(repo.diff("head~1"))

    assert picture["is_partial"]
    assert {it["change"] for it in picture["nodes"] + picture["edges"]} == {"modified"}


@pytest.mark.long
def test_the_first_screen_of_a_large_diff_reads_few_blocks(tmp_path, monkeypatch):
    with stillframe.open(tmp_path) as repo:
        for mark in (1, 2):
            put_ring(repo, 10_000, mark)

    read, fetch = set(), SqliteDatabase.fetch_blocks
    monkeypatch.setattr(
        SqliteDatabase, "fetch_blocks", lambda self, them: read.update(them) or fetch(self, them)
    )
    with stillframe.open(tmp_path) as repo, serving(repo) as site:
        site.get("/view/timeline")
        site.get("/view/picture", old="head~1", new="head")
        assert len(site.get("/view/changes", old="head~1", new="head")["cards"]) == 50
        site.get("/view/counts", old="head~1", new="head")
        first_screen = len(read)

        site.get("/diff", old="head~1", stat=True)
        assert 0 < first_screen < len(read) / 4


@pytest.mark.long
@pytest.mark.parametrize("old", ["head~1", "head~2", "head"])
def test_counts_that_a_version_kept_equal_those_of_a_diff(site, old):
    with site.repo.edit() as tx:
        tx.graph.delete_entity("london")
        tx.graph.put_entity("ada", name="Countess")
        tx.records.put("settings", "theme", {"is_dark": True})

    for _ in range(2):
        counted = site.get("/diff", old=old, stat=True)["summary"]
        assert site.get("/view/counts", old=old, new="head")["summary"] == counted
        site.repo.restore("v1")


def test_a_long_search_is_continued_by_its_cursor(site, monkeypatch):
    monkeypatch.setattr("stillframe._web.change_list._MAX_SEARCHED_CHANGES", 2)
    query = {"old": "v1", "new": "v2", "search": "PAPER"}
    first = site.get("/view/changes", **query)
    second = site.get("/view/changes", cursor=first["cursor"], **query)

    assert first["cards"] == []
    assert [it["key"] for it in second["cards"]] == ["notes"]


def test_a_snapshot_is_compared_with_the_one_before_when_versions_have_expired(site):
    for mark in (1, 2):
        put_ring(site.repo, 2, mark)
    site.repo.snapshots.create("v3")
    site.repo.prune(stillframe.Retention(keep_last=9, expire_versions=True))
    site.repo.gc(grace=timedelta())

    assert site.repo.log()[1].expired
    assert site.get("/view/sides", new="v3")["old"]["label"] == "v2"


def test_a_long_list_of_texts_in_a_new_record_gets_a_line_for_each():
    facts = ["Was born in London in December 1815", "Wrote the first published program"]
    value = {"properties": {"facts": facts, "tags": ["a", "b"], "mixed": [*facts, 1]}}
    card = card_of(stillframe.Change("entities", "ada", "added", None, value))

    assert [len(it["new"][0].splitlines()) for it in card["fields"]] == [2, 1, 1]


def test_a_card_shows_an_embedding_as_one_field_and_both_ends_of_a_long_text():
    assert "cosine similarity -1.000" in "".join(field_of([0.5] * 999, [-0.5] * 999)["new"])

    text = " ".join(map(str, range(20_000)))
    runs = field_of(f"Hi {text}", f"Ho {text} Mallory")["new"]
    assert runs[1::2] == ["Ho", " Mallory"]
    assert len("".join(runs)) < 1000


def test_the_api_explains_on_request(site):
    for mark in (1, 2):
        put_ring(site.repo, 6, mark)

    assert "patterns" not in site.get("/diff", old="head~1")
    found = site.get("/diff", old="head~1", explain=True, take=1)
    assert [(it["count"], it["new"]) for it in found["patterns"]] == [(6, 2), (6, 2)]
