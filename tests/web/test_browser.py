"""The web view and the diff file, in Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import permutations

import pytest

import stillframe
from stillframe._cli.app import run
from stillframe._web import diff_file
from tests.web.browsing import button, log_in
from tests.web.served import serving

pytestmark = pytest.mark.long

MARKUP = "</script></title><img src=x onerror=alert(1)><b>&amp;"


@pytest.fixture
def view(site, page):
    log_in(page, site)
    return page


def tab_to(page, target):
    target.wait_for()
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("it => it === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


def test_the_link_logs_in_and_leaves_no_token_in_the_address(view, site, expect):
    expect(view.locator("h1")).to_have_text("v1 to v2")
    expect(view.locator(".entries .size")).to_have_text(["+2−2~2", "+5"])
    assert site.tokens["admin"] not in view.url
    assert view.context.cookies() == []

    button(view, "Log out").click()
    view.reload()
    expect(view.get_by_label("Token")).to_be_visible()


def test_a_reader_logs_in_by_form_and_is_offered_only_what_it_may_do(site, page, expect):
    page.goto(f"{site.url}/#new=v1")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")

    page.get_by_label("Token").fill(site.tokens["reader"])
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Empty to v1")
    expect(page.locator(".actions button")).to_have_text(["Download"])
    expect(button(page, "New snapshot")).to_have_count(0)


def test_the_timeline_is_searched_by_message_name_and_tag(view, expect):
    for text, name in (("the YEAR", "v2"), ("release", "v1"), ("v2", "v2")):
        view.get_by_label("Search the timeline").fill(text)
        expect(view.locator(".entries .name")).to_have_text([name])

    view.get_by_label("Search the timeline").fill("")
    button(view, "release").click()
    expect(view.locator(".entries .name")).to_have_text(["v1"])


def test_any_two_are_compared_side_by_side_and_filtered(view, expect):
    titles = view.locator(".card .title")
    button(view, "Swap the sides").click()
    expect(view.locator("h1")).to_have_text("v2 to v1")
    expect(view.locator(".card").first.locator("td")).to_have_text(["1815", "1816"])

    view.locator(".tile", has_text="Entities").click()
    expect(titles).to_have_text(["Ada", "Engine", "Notes"])
    view.get_by_label("Ignore fields").fill("born")
    expect(titles).to_have_text(["Engine", "Notes"])
    view.locator(".segments button", has_text="Added").click()
    expect(titles).to_have_text(["Engine"])
    view.get_by_label("Filter changes").fill("nowhere")
    expect(view.get_by_text("No change matches")).to_be_visible()


def test_kinds_of_change_differ_in_shape_line_and_sign(view):
    def looks(selector, describe):
        kinds = ("added", "removed", "modified")
        return {view.locator(selector.format(kind)).evaluate(describe) for kind in kinds}

    assert looks(".graph .node.{} .sign", "it => it.textContent") == {"+", "−", "~"}
    assert len(looks(".graph .node.{} .shape", "it => it.tagName")) == 3
    assert len(looks(".graph .edge.{} .line", "it => getComputedStyle(it).strokeDasharray")) == 3


def test_a_long_diff_comes_a_page_at_a_time(site, page, expect):
    with site.repo.edit() as tx:
        for number in range(70):
            tx.graph.put_entity(f"n{number}")
    log_in(page, site)

    expect(page.locator(".card")).to_have_count(50)
    page.route("**/view/changes?*", lambda route: route.abort(), times=1)
    button(page, "Show more").click()
    button(page, "Try again").click()
    expect(page.locator(".card")).to_have_count(70)
    expect(button(page, "Show more")).to_have_count(0)


def test_a_download_is_a_sound_archive(view, site):
    with view.expect_download() as download:
        button(view, "Download").click()

    assert download.value.suggested_filename == "v2.stillframe"
    with stillframe.open(":memory:") as other:
        snapshot = other.snapshots.upload(download.value.path())
    assert (snapshot.name, snapshot.state) == ("v2", site.repo.at("v2").state)


def test_a_restore_needs_confirming_on_the_head_that_was_previewed(view, site, expect):
    view.goto(f"{site.url}/#new=v1")
    expect(view.locator("h1")).to_have_text("Empty to v1")
    button(view, "Restore…").click()
    expect(view.get_by_role("dialog")).to_contain_text("6 records would change")
    view.keyboard.press("Escape")
    assert len(site.repo.log()) == 2

    button(view, "Restore…").click()
    expect(button(view, "Restore")).to_be_enabled()
    with site.repo.edit("Meanwhile") as tx:
        tx.graph.put_entity("late")
    button(view, "Restore").click()
    expect(view.get_by_role("alert")).to_contain_text("Head has moved")
    assert site.repo.log()[0].message == "Meanwhile"


def test_everything_is_done_by_keyboard(view, site, expect):
    keys = view.keyboard
    tab_to(view, view.locator(".graph .node.modified"))
    keys.press("ArrowRight")
    keys.press("Enter")
    expect(view.locator(".card .title")).to_have_text(["Engine"])
    tab_to(view, view.get_by_label("History of Engine"))
    keys.press("Enter")
    expect(view.locator(".story .badge")).to_have_text(["− Removed", "+ Added"])

    keys.press("/")
    expect(view.get_by_label("Search the timeline")).to_be_focused()
    tab_to(view, view.locator(".open").first)
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(view.locator("h1")).to_have_text("Empty to v1")

    tab_to(view, button(view, "Restore…"))
    keys.press("Enter")
    expect(button(view, "Restore")).to_be_enabled()
    tab_to(view, button(view, "Restore"))
    keys.press("Enter")
    expect(view.locator(".banners")).to_contain_text("Restored from snapshot: v1")
    assert site.repo.at().state == site.repo.at("v1").state

    tab_to(view, button(view, "New snapshot"))
    keys.press("Enter")
    keys.type("typed")
    keys.press("Tab")
    keys.type("one, two")
    keys.press("Enter")
    expect(view.locator(".entries .name").first).to_have_text("typed")
    assert site.repo.snapshots.get("typed").tags == ("one", "two")


def test_light_and_dark_follow_the_system_until_chosen(view):
    def brightness():
        colour = view.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness() > 200
    view.emulate_media(color_scheme="dark")
    assert brightness() < 50
    button(view, "Switch between light and dark").click()
    view.reload()
    assert brightness() > 200


def test_an_empty_repository_says_how_to_start(page, expect):
    with stillframe.open(":memory:") as repo, serving(repo) as site:
        page.goto(f"{site.url}/#token={site.tokens['admin']}")
        expect(page.locator("main")).to_contain_text("its first snapshot")


def add_markup(repo):
    with repo.edit(MARKUP, author=MARKUP) as tx:
        tx.graph.put_entity(MARKUP, type=MARKUP, name=MARKUP, properties={MARKUP: MARKUP})
        tx.graph.put_relationship(MARKUP, MARKUP, MARKUP)
        tx.records.put(MARKUP, MARKUP, {"constructor": MARKUP})
    repo.snapshots.create(MARKUP, description=MARKUP, tags=[f"tag {MARKUP}"])


def test_markup_stays_text_and_nothing_is_loaded_from_elsewhere(site, page, expect):
    add_markup(site.repo)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    injected = page.locator("b, img[src=x]")

    log_in(page, site)
    expect(page.locator(".card .title").first).to_have_text(MARKUP)
    expect(page.locator(".card td.value").first).to_have_text(MARKUP)
    expect(page.locator(".entries .name").first).to_have_text(MARKUP)
    button(page, "Restore…").click()
    expect(page.locator("dialog h2")).to_have_text(f"Restore {MARKUP}?")
    expect(injected).to_have_count(0)

    page.keyboard.press("Escape")
    page.locator(".history").first.click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(injected).to_have_count(0)
    assert requests
    assert [url for url in requests if not url.startswith(f"{site.url}/")] == []


def test_a_page_of_another_site_can_do_nothing_for_a_logged_in_admin(view, site, tmp_path, expect):
    restore = f"{site.url}/api/v1/snapshots/v1/restore"
    (tmp_path / "index.html").write_text(
        f'<form method="post" action="{restore}"><button>Go</button></form>'
        f'<iframe src="{site.url}/"></iframe>'
    )
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        visitor = view.context.new_page()
        visitor.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()

    assert visitor.frames[1].locator("#app").count() == 0
    attempt = "([url, headers]) => fetch(url, {method: 'POST', headers}).then(() => 1, () => 0)"
    header = {"Authorization": f"Bearer {site.tokens['admin']}"}
    assert visitor.evaluate(attempt, [restore, header]) == 0
    button(visitor, "Go").click()
    expect(visitor.locator("body")).to_contain_text("cross_site")
    assert len(site.repo.log()) == 2


def test_the_diff_file_works_alone_and_keeps_markup_as_text(repo, page, tmp_path, expect):
    add_markup(repo)
    path, requests = tmp_path / "diff.html", []
    assert diff_file.write_diff_file(repo, "v1", "head", path)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    expect(page).to_have_title(f"v1 → {MARKUP}")
    expect(page.locator(".card")).to_have_count(len([*repo.diff("v1")]))
    expect(page.locator("b, img")).to_have_count(0)
    page.get_by_label("Filter changes").fill("1815")
    expect(page.locator(".card td")).to_have_text(["1816", "1815"])
    page.locator(".graph .node.removed .shape").click()
    expect(page.locator(".card .title")).to_have_text(["Engine"])
    assert requests == [path.as_uri()]


def test_a_diff_file_that_is_cut_short_says_so(repo, page, tmp_path, expect, monkeypatch):
    monkeypatch.setattr(diff_file, "MAX_CHANGES", 2)
    monkeypatch.setattr(diff_file, "picture_of", lambda diff: {"nodes": [], "edges": []})
    assert not diff_file.write_diff_file(repo, "v1", "v2", tmp_path / "diff.html")
    page.goto((tmp_path / "diff.html").as_uri())

    expect(page.locator(".notice")).to_contain_text("of the changes, with some of every kind")
    expect(page.locator(".segments .count").first).to_have_text("6")


def test_on_a_phone_the_old_value_is_above_the_new_and_nothing_scrolls_sideways(view, expect):
    view.set_viewport_size({"width": 360, "height": 740})
    row = view.locator("tr", has_text="born")
    old, new = (row.locator(it).bounding_box() for it in ("td.removed", "td.added"))

    assert old["x"] == new["x"] and old["y"] < new["y"] and old["width"] > 300
    assert view.evaluate("document.documentElement.scrollWidth") == 360
    expect(view.locator(".tile .name")).to_have_text(["Entities", "Relationships"])


def test_a_hint_names_a_button_and_never_a_command(view, site, expect):
    view.goto(f"{site.url}/#old=unheard-of")
    expect(view.get_by_role("alert")).to_have_text("There is no snapshot or version 'unheard-of'.")

    site.repo.snapshots.delete("v1")
    view.goto(f"{site.url}/#old=v1")
    expect(view.get_by_role("alert")).to_contain_text("“Undelete”, under Manage, brings it back.")


def test_an_edge_gives_up_its_words_where_they_would_cover_others(site, page, expect):
    with site.repo.edit() as tx:
        for source, target in permutations("abcde", 2):
            tx.graph.put_relationship(source, "HAS_A_LONG_NAME_FOR", target)
    log_in(page, site)

    labels = page.locator(".graph .edge .label")
    expect(labels.get_by_text("+", exact=True).first).to_be_attached()
    assert "+ HAS_A_LONG_NAME_FOR" in labels.all_text_contents()


def test_the_story_is_above_the_changes_and_leads_to_a_card(site, page, expect):
    for elev in (1, 0):
        with site.repo.edit() as tx:
            for number in range(60):
                tx.graph.put_entity(f"a{number}", type=MARKUP, properties={"elev": elev})
            tx.graph.put_entity("odd", properties={"note": MARKUP * elev})
    log_in(page, site)

    expect(page.locator(".story h2")).to_have_text(["Rare changes", "Patterns"])
    expect(page.locator(".story li").last).to_contain_text(f"60 {MARKUP} entities: elev became 0")
    expect(page.locator(".diff :is(b, img)")).to_have_count(0)
    button(page, "odd").click()
    expect(page.locator(".card .title")).to_have_text(["odd"])


def test_the_page_for_two_files_shows_blank_nodes_inside_their_terms(page, tmp_path, expect):
    old, new, path = (tmp_path / it for it in ("a.ttl", "b.ttl", "diff.html"))
    for file, cheese in ((old, "Mozzarella"), (new, "Cheddar")):
        file.write_text(f"@prefix : <http://example.org/> . :Pizza :has [ :cheese :{cheese} ] .")
    assert run(["diff", str(old), str(new), "--html", str(path)]) == 0
    page.goto(path.as_uri())

    expect(page.locator(".card .title")).to_have_text([":Pizza"])
    expect(page.locator(".card :is(del, ins)")).to_have_text(["Mozzarella", "Cheddar"])
