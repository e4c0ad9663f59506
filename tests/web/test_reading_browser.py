"""Finding the damage, in Chromium."""

import pytest

import stillframe
from stillframe._web import diff_file
from tests.support.backends import new_location
from tests.web.browsing import button, log_in
from tests.web.served import fill

pytestmark = pytest.mark.long

on_both_backends = pytest.mark.parametrize("repo", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def repo(request, tmp_path):
    backend = getattr(request, "param", "sqlite")
    with new_location(backend, tmp_path) as location, stillframe.open(location) as repo:
        fill(repo)
        yield repo


def damage(repo):
    for elev in (1, 0):
        with repo.edit(f"Import {elev}") as tx:
            for number in range(20):
                tx.graph.put_entity(f"a{number}", type="airport", properties={"elev": elev})
            tx.graph.put_entity("odd", name="Odd", properties={"note": f"n{elev}", "size": 1})
            if not elev:
                tx.graph.delete_entity("notes")


@on_both_backends
def test_filters_are_counted_and_survive_a_reload_and_back(site, page, expect):
    damage(site.repo)
    log_in(page, site)
    page.get_by_role("button", name="elev became 0").click()
    expect(page.locator(".card")).to_have_count(20)
    page.get_by_label("Filter changes").fill("a1")
    expect(page.locator(".card")).to_have_count(11)

    for leave in (page.reload, page.go_back):
        leave()
        expect(page.locator(".chosen")).to_contain_text("20 airport entities")
        expect(page.get_by_label("Filter changes")).to_have_value("a1")
        expect(page.locator(".filters .count")).to_have_text(["11", "0", "0", "11"])
        if leave == page.reload:
            page.get_by_label("History of a1", exact=True).click()
            expect(page.locator("h1")).to_have_text("a1")


@on_both_backends
def test_one_box_finds_a_record_by_name_or_any_text(site, page, expect):
    damage(site.repo)
    log_in(page, site)
    box = page.get_by_label("Find a record, or any text")

    box.fill("Odd")
    box.press("Enter")
    expect(page.locator("h1")).to_have_text("Odd")
    page.get_by_label("Field", exact=True).select_option("size")
    expect(page.locator(".card tbody th")).to_have_text(["size"])

    box.fill("1816")
    box.press("Enter")
    expect(page.locator(".hits .badge")).to_have_text(["− Removed", "+ Added"])
    page.locator(".hits").get_by_role("link", name="Correct the year").click()
    expect(page.locator(".diff .card td")).to_have_text(["1816", "1815"])


@on_both_backends
def test_a_rule_about_dangling_links_narrows_to_their_cause(site, page, tmp_path, expect):
    (folder := tmp_path / "graph").mkdir()
    for nodes, edges in (("a,1\nb,1\nc,1\n", "a,b\n"), ("a,2\n", "a,b\na,z\n")):
        (folder / "nodes.csv").write_text(f"id,size\n{nodes}")
        (folder / "edges.csv").write_text(f"source,target\n{edges}")
        rule = {"name": "No edge dangles", "collection": "relationships", "max_dangling": 0}
        site.repo.using(timeline="graph").capture(folder, rules=[rule])
    log_in(page, site)
    page.goto(f"{site.url}/#timeline=graph")

    button(page, "No edge dangles").click()
    expect(page.locator(".card .title")).to_have_text(["b", "a → z"])


def test_on_a_phone_a_relationship_shows_its_type_and_points_at_its_target(site, page, expect):
    with site.repo.edit() as tx:
        tx.graph.put_relationship("שרה", "KNOWS", "דוד")
    page.set_viewport_size({"width": 360, "height": 740})
    log_in(page, site)

    card = page.locator(".card", has_text="KNOWS")
    expect(card.locator(".tag")).to_be_visible()
    source, target = (
        card.locator(".title").get_by_text(it).bounding_box() for it in ("שרה", "דוד")
    )
    assert source["x"] < target["x"]


def test_a_file_that_is_cut_short_has_every_change_of_a_rare_kind(
    repo, page, tmp_path, expect, monkeypatch
):
    with repo.edit() as tx:
        for number in range(200):
            tx.graph.put_entity(f"a{number}")
        tx.graph.delete_entity("notes")
    monkeypatch.setattr(diff_file, "MAX_CHANGES", 20)
    assert not diff_file.write_diff_file(repo, "v2", "head", tmp_path / "diff.html")
    page.goto((tmp_path / "diff.html").as_uri())

    button(page, "− Removed 2").click()
    page.reload()
    expect(page.locator(".card .title")).to_have_text(["Notes", "Ada → Notes"])
