"""Repairing a real source from the web view, in Chromium."""

import pytest

import stillframe
from stillframe._core import restore_journal
from stillframe._web import plans
from tests.support.backends import new_location
from tests.support.outside import alone_with, service
from tests.web.browsing import button, log_in
from tests.web.served import BAD, GOOD, capture_a_bad_import, serving

pytestmark = pytest.mark.long

on_both_backends = pytest.mark.parametrize("backend", ["sqlite", "postgres"])


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "airports.csv"


@pytest.fixture
def site(backend, tmp_path, file):
    with new_location(backend, tmp_path) as location, stillframe.open(location) as repo:
        capture_a_bad_import(repo, file)
        with serving(repo, sources_for="everyone") as site:
            yield site


@pytest.fixture
def confirm(page, expect):
    def press(name):
        button(page.get_by_role("dialog"), name).click()
        expect(page.get_by_role("dialog")).to_have_count(0)

    return press


@on_both_backends
def test_damage_is_seen_repaired_and_the_repair_undone(site, page, file, confirm, expect):
    file.write_bytes(damaged := BAD.replace(b"2,ATL,0\r\n", b""))
    log_in(page, site)
    expect(page.locator(".source")).to_contain_text("differs from head, in 1 record")
    page.get_by_text("See the differences").click()
    expect(page.locator(".card .title")).to_have_text(["ATL"])

    button(page, "Restore from head…").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"This writes to {file}")
    assert file.read_bytes() == damaged
    confirm("Restore")
    assert file.read_bytes() == BAD
    expect(page.locator(".source")).to_contain_text("matches head")

    page.reload()
    button(page, "Undo").click()
    confirm("Revert")
    assert file.read_bytes() == damaged


@on_both_backends
def test_a_revert_has_its_conflicts_settled_side_by_side(site, page, file, confirm, expect):
    file.write_bytes(BAD.replace(b"LGW,0", b"LGW,203").replace(b"ATL,0", b"ATL,9"))
    log_in(page, site)
    button(page, "Revert…").click()
    expect(page.locator(".conflicts td")).to_have_text(["203", "202", "9", "1026"])
    button(page, "Keep all as now").click()
    page.get_by_label("Your value").last.fill("1027")
    button(page, "Show the plan").click()
    expect(page.get_by_role("dialog")).to_contain_text("2 conflicts settled")

    confirm("Revert")
    assert file.read_bytes() == GOOD.replace(b"202", b"203").replace(b"1026", b"1027")


def test_chosen_records_are_reverted_or_restored(site, page, file, confirm):
    log_in(page, site)
    page.get_by_label("Choose ATL").check()
    button(page, "Revert these…").click()
    confirm("Revert")
    assert file.read_bytes() == BAD.replace(b"ATL,0", b"ATL,1026")

    page.goto(f"{site.url}/#new=bad")
    page.get_by_label("Choose OSL").check()
    button(page, "Restore as in good…").click()
    confirm("Restore")
    assert file.read_bytes() == GOOD.replace(b"202", b"0")


def test_all_that_a_filter_leaves_is_chosen_and_reverted(site, page, file, confirm, expect):
    def table(elev, last):
        rows = (f"{it},A{it},{elev}\n" for it in range(60))
        return f"id,code,elev\n{''.join(rows)}60,{last},1\n"

    for name, content in (("right", table(5, "OLD")), ("wrong", table(0, "NEW"))):
        file.write_text(content)
        site.repo.capture(file, name=name)
    log_in(page, site)
    page.get_by_role("button", name="60 entities").click()
    button(page, "Revert…").click()
    expect(page.get_by_role("dialog")).to_contain_text("that your filters hide, too")
    confirm("Cancel")

    button(page, "Choose all").click()
    expect(page.get_by_label("Choose A0", exact=True)).to_be_checked()
    button(page, "Revert these…").click()
    confirm("Revert")
    assert file.read_text() == table(5, "NEW")
    expect(page.locator(".banners")).to_contain_text("and 55 more of wrong")
    # That version now has a safety snapshot too.
    expect(page.get_by_label("From", exact=True)).to_have_value("wrong")


def test_the_choice_for_conflicts_that_are_not_shown_can_be_seen_and_taken_back(
    site, page, file, confirm, expect, monkeypatch
):
    monkeypatch.setattr(plans, "_MAX_CONFLICTS", 2)
    file.write_bytes(BAD.replace(b",0", b",7"))
    log_in(page, site)
    button(page, "Revert…").click()
    button(page, "Take the old for all").click()
    expect(rest := page.get_by_label("For the other 1")).to_have_value("take")
    rest.select_option("stop")
    button(page, "Show the plan").click()

    expect(page.locator(".conflicts .title")).to_have_text(["OSL"])
    page.get_by_label("Keep as now").check()
    button(page, "Show the plan").click()
    confirm("Revert")
    assert file.read_bytes() == GOOD.replace(b"681", b"7")


def test_a_lossy_merge_is_accepted_undone_and_said_to_be_undone(site, page, file, confirm, expect):
    site.repo.timelines.fork("draft")
    with site.repo.using(timeline="draft").edit("Add a route") as tx:
        tx.graph.delete_entity("3")
        tx.graph.put_relationship("1", "ROUTE", "2")
    log_in(page, site)
    button(page, "Merge…").click()
    button(page, "Merge").click()
    expect(page.get_by_role("dialog")).to_contain_text("relationships: 1 would be lost")
    assert file.read_bytes() == BAD

    page.get_by_label("Accept this loss").check()
    confirm("Merge")
    assert b"OSL" not in file.read_bytes()
    button(page, "Undo").click()
    confirm("Revert")
    button(page, "Merge…").click()
    expect(page.get_by_role("dialog")).to_contain_text("undid the earlier merge")


def test_after_an_interrupted_write_what_head_lacked_is_put_back(
    site, page, tmp_path, confirm, expect, monkeypatch
):
    def write(size):
        (folder / "nodes.csv").write_text(f"id,size\na,{size}\n")
        (folder / "edges.csv").write_text(f"source,target,size\na,a,{size}\n")

    def crash(*arguments):
        raise KeyboardInterrupt

    (folder := tmp_path / "graph").mkdir()
    repo = site.repo.using(timeline="graph")
    write(1)
    repo.capture(folder, name="first")
    write(2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(restore_journal, "end", crash)
        repo.restore("first")

    log_in(page, site)
    page.goto(f"{site.url}/#timeline=graph")
    expect(page.locator(".source")).to_contain_text("was interrupted")
    button(page, "Put back what it held…").click()
    confirm("Restore")
    assert (folder / "nodes.csv").read_text() == "id,size\na,2\n"
    expect(page.locator(".source")).to_contain_text("matches head")


def test_a_writer_snapshots_the_source_and_is_told_if_that_exists(site, page, file, expect):
    file.write_bytes(GOOD)
    log_in(page, site, "writer")
    expect(page.locator(".source button")).to_have_text(["Snapshot it…"])
    button(page, "Snapshot it…").click()
    page.get_by_label("Name", exact=True).fill("good")
    page.get_by_label("Description").fill("By hand")
    button(page, "Create snapshot").click()
    expect(page.get_by_role("alert")).to_contain_text("Already there")

    page.get_by_label("Name", exact=True).fill("mended")
    button(page, "Create snapshot").click()
    expect(page.locator(".toast")).to_contain_text("Saved snapshot mended")
    assert site.repo.snapshots.get("mended").description == "By hand"
    assert not site.repo.status()


def test_a_timeline_is_merged_into_the_source(site, page, file, confirm):
    site.repo.timelines.fork("draft")
    with site.repo.using(timeline="draft").edit("Remove Oslo") as tx:
        tx.graph.delete_entity("3")
    log_in(page, site)
    button(page, "Merge…").click()
    confirm("Merge")
    assert file.read_bytes() == BAD.replace(b"3,OSL,0\r\n", b"")


def test_where_only_head_can_move_the_page_says_so_twice(tmp_path, page, file, confirm, expect):
    with stillframe.open(tmp_path / ".stillframe") as repo, serving(repo) as site:
        capture_a_bad_import(repo, file)
        log_in(page, site)
        button(page, "Revert…").click()
        expect(page.get_by_role("dialog")).to_contain_text("Only head will move. airports.csv is")
        confirm("Revert")
        expect(page.locator(".banners")).to_contain_text("Only head moved. airports.csv is")
    assert file.read_bytes() == BAD


def test_an_admin_pins_deletes_undeletes_and_reads_the_trail(site, page, confirm, expect):
    log_in(page, site)
    button(page, "Pin").click()
    button(page, "Unpin").click()
    button(page, "Delete…").click()
    confirm("Delete")
    expect(button(page, "Undo")).to_be_visible()
    assert site.repo.snapshots.get("bad") is None

    page.get_by_role("link", name="Manage").click()
    button(page, "Undelete").click()
    expect(page.get_by_text("No snapshot is deleted.")).to_be_visible()
    page.get_by_role("link", name="Audit trail").click()
    page.get_by_label("Who").fill("the-admin")
    actions = ("undelete", "delete", "unpin", "pin")
    expect(page.locator(".rows strong")).to_have_text([f"the-admin: {it}" for it in actions])


@pytest.fixture
def neo4j():
    uri = service("STILLFRAME_TEST_NEO4J_URI", "a Neo4j server")
    from tests.neo4j.server import Server

    server = Server(uri, service("STILLFRAME_TEST_NEO4J_PASSWORD", "a Neo4j server"))
    with server.driver, alone_with(uri):
        server.wipe()
        yield server


@on_both_backends
def test_neo4j_is_snapshotted_and_repaired(backend, neo4j, tmp_path, page, confirm, expect):
    neo4j.run("CREATE (:Person {id: 1, name: 'Ada'})-[:KNOWS]->(:Person {id: 2, name: 'Bob'})")
    with (
        new_location(backend, tmp_path) as location,
        stillframe.open(location, credentials=neo4j.credentials) as repo,
        serving(repo, sources_for="everyone") as site,
    ):
        repo.capture(neo4j.uri, name="good")
        neo4j.run("MATCH (it {name: 'Bob'}) DETACH DELETE it")
        log_in(page, site)
        button(page, "Snapshot it…").click()
        confirm("Create snapshot")

        neo4j.run("CREATE (:Person {id: 3, name: 'Cy'})")
        page.get_by_label("Choose Bob", exact=True).check()
        button(page, "Revert these…").click()
        expect(page.get_by_role("dialog")).to_contain_text("2 records would change")
        confirm("Revert")
        assert neo4j.run("MATCH (a)-->(b) RETURN a.name, b.name") == [["Ada", "Bob"]]

        button(page, "Undo").click()
        confirm("Revert")
        assert neo4j.run("MATCH (it) RETURN it.name ORDER BY it.name") == [["Ada"], ["Cy"]]
