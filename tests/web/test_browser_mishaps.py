"""The web view when logins end, replies are lost, and others write meanwhile."""

import pytest

from tests.web.browsing import button, log_in
from tests.web.served import serving

pytestmark = pytest.mark.long


@pytest.fixture
def view(site, page):
    log_in(page, site)
    return page


def commit(repo, message):
    with repo.edit(message) as tx:
        tx.graph.put_entity(message)


def preview_a_restore(page, site, expect):
    page.goto(f"{site.url}/#new=v1")
    expect(page.locator("h1")).to_have_text("Empty to v1")
    button(page, "Restore…").click()
    expect(button(page, "Restore")).to_be_enabled()


def test_a_form_returns_after_its_token_is_revoked(view, site, expect):
    button(view, "New snapshot").click()
    view.get_by_label("Description").fill("Long thought")
    site.repo.tokens.revoke("the-admin")
    view.keyboard.press("Enter")
    expect(view.get_by_role("alert")).to_contain_text("revoked")

    view.get_by_label("Token").fill(site.tokens["writer"])
    view.keyboard.press("Enter")
    button(view, "Create snapshot").click()
    expect(view.locator(".toast")).to_contain_text("Saved")
    (newest,) = site.repo.snapshots.list(take=1).snapshots
    assert (newest.description, newest.created_by) == ("Long thought", "the-writer")


def test_after_a_restart_the_owner_is_sent_to_the_new_link(repo, page, expect):
    with serving(repo, owner_token="first") as site:
        page.goto(f"{site.url}/#token=first")
        button(page, "New snapshot").click()
        page.get_by_label("Description").fill("Long thought")
    for token in repo.tokens.list():
        repo.tokens.revoke(token.name)

    with serving(repo, port=site.client.base_url.port, owner_token="second"):
        expect(page.locator(".login")).to_contain_text("Open the new one")
        expect(page.locator(".login")).not_to_contain_text("admin")
        page.context.new_page().goto(f"{site.url}/#token=second")
        expect(page.get_by_label("Description")).to_have_value("Long thought")


def test_a_tab_follows_the_login_and_logout_of_another(view, site, expect):
    other = view.context.new_page()
    log_in(other, site, "reader")
    expect(view.locator(".me")).to_contain_text("the-reader")
    expect(button(view, "New snapshot")).to_have_count(0)

    button(other, "Log out").click()
    expect(view.get_by_label("Token")).to_be_visible()


def test_an_admins_form_waits_while_a_reader_is_logged_in(view, site, expect):
    preview_a_restore(view, site, expect)
    other = view.context.new_page()
    log_in(other, site, "reader")
    expect(view.locator(".me")).to_contain_text("the-reader")
    assert view.locator("dialog").count() == 0

    log_in(other, site)
    expect(button(view, "Restore")).to_be_enabled()
    assert site.repo.audit(outcome="refused") == []


def test_a_retry_after_a_lost_reply_tells_what_happened(view, site, expect):
    preview_a_restore(view, site, expect)
    view.route("**/view/apply?*", lambda route: (route.fetch(), route.abort()), times=1)
    button(view, "Restore").click()
    expect(view.get_by_role("alert")).to_contain_text("It is not known whether this was done")

    button(view, "Restore").click()
    expect(view.locator(".banners")).to_contain_text("already done this: Restored from")
    expect(button(view, "Undo")).to_be_visible()
    assert len(site.repo.log()) == 3


def test_a_restore_under_way_offers_no_cancel_and_still_reports(view, site, expect):
    preview_a_restore(view, site, expect)
    held = []
    view.route("**/view/apply?*", lambda route: held.append(route))
    button(view, "Restore").click()
    expect(view.get_by_role("dialog")).to_contain_text("cannot be cancelled")
    expect(button(view, "Cancel")).to_have_count(0)

    button(view, "Close").click()
    held[0].continue_()
    expect(view.locator(".banners")).to_contain_text("Restored from snapshot: v1")


def test_when_head_moves_during_a_preview_the_new_plan_is_shown(view, site, expect):
    preview_a_restore(view, site, expect)
    commit(site.repo, "Meanwhile")
    button(view, "Restore").click()
    expect(view.get_by_role("dialog")).to_contain_text("7 records would change")

    button(view, "Restore").click()
    expect(view.get_by_role("dialog")).to_have_count(0)
    assert site.repo.at().state == site.repo.at("v1").state


def test_one_can_stop_waiting_for_a_server_that_hangs(site, page, expect):
    page.clock.install()
    log_in(page, site)
    page.route("**/view/plan?*", lambda route: None, times=1)
    button(page, "Revert…").click()
    page.clock.fast_forward(10_000)
    button(page, "Stop waiting").click()

    button(page.get_by_role("dialog"), "Try again").click()
    expect(button(page, "Revert")).to_be_enabled()


def test_an_unknown_timeline_is_an_error_and_a_new_commit_appears(view, site, expect):
    view.goto(f"{site.url}/#timeline=mian")
    expect(view.get_by_role("alert")).to_have_text("There is no timeline mian.")
    view.get_by_role("link", name="main").click()
    expect(view.locator("h1")).to_have_text("v1 to v2")

    commit(site.repo, "Meanwhile")
    expect(view.locator(".entries .name").first).to_have_text("Meanwhile")
    button(view, "Show it").click()
    expect(view.locator(".card .title")).to_have_text(["Meanwhile"])
