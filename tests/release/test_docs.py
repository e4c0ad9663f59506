"""The examples in the docs run, and their links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.transcripts import GUIDES, follow
from tests.support.outside import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
# The other pages whose transcripts need nothing but the folder `examples`.
REFERENCE = [
    *(PROJECT / "docs" / name for name in ("check.md", "git.md", "sources.md", "undo.md")),
    *(PROJECT / "docs" / name for name in ("databases.md", "forget.md", "merge-rules.md")),
    PROJECT / "docs" / "timelines.md",
    *(it for it in PAGES if it.parent.name == "formats" and "```console" in it.read_text("utf-8")),
]
EXAMPLE = re.compile(r"^(<!-- no-run: [^\n]*\n)?```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples_of(page):
    return [code for excuse, code in EXAMPLE.findall(text_of(page)) if not excuse]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.long
@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_python_examples_run_in_order(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(examples_of(page)), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.long
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_shows_what_its_commands_print(page, tmp_path):
    follow(page, tmp_path, Path(sys.executable).parent)


@pytest.mark.long
@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_a_page_of_reference_shows_what_its_commands_print(page, tmp_path):
    follow(page, tmp_path, Path(sys.executable).parent)


def test_the_guide_to_checks_shows_the_rules_that_it_runs():
    guide = PROJECT / "docs" / "guides" / "gate-a-pipeline.md"
    assert text_of(PROJECT / "examples" / "rules.toml") in text_of(guide)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in LINK.findall(CODE.sub("", text_of(page))):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors_of(target), link


def test_the_sources_page_lists_every_format():
    from stillframe._sources.registry import _LIVE_MODULES, formats

    text = text_of(PROJECT / "docs" / "sources.md")
    assert [name for name in formats() | _LIVE_MODULES if f"`{name}`" not in text] == []
