import pytest

import stillframe
from tests.support.outside import missing, service
from tests.web.served import fill, serving

_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe", author="owner") as repo:
        fill(repo)
        yield repo


@pytest.fixture
def site(repo):
    with serving(repo) as site:
        yield site


# Playwright keeps an event loop running in this thread, so it must end before other tests start.
@pytest.fixture(scope="module")
def browser():
    program = service("STILLFRAME_TEST_CHROMIUM", "Chromium")
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        missing("playwright")

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def page(browser):
    """A page that fails its test on any script error or breach of the content security policy."""
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        yield page
    assert faults == []
