"""The examples in the docs run, and their links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.outside import PROJECT, missing

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
# The pages whose transcripts need nothing but the folder `examples`.
GUIDES = [
    PROJECT / "README.md",
    *sorted((PROJECT / "docs" / "guides").glob("*.md")),
    *(PROJECT / "docs" / name for name in ("check.md", "git.md", "sources.md", "undo.md")),
    *(PROJECT / "docs" / name for name in ("databases.md", "forget.md", "merge-rules.md")),
    PROJECT / "docs" / "timelines.md",
    *(it for it in PAGES if it.parent.name == "formats" and "```console" in it.read_text("utf-8")),
]
EXAMPLE = re.compile(r"^(<!-- no-run: [^\n]*\n)?```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
TRANSCRIPT = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples_of(page):
    return [code for excuse, code in EXAMPLE.findall(text_of(page)) if not excuse]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_python_examples_run_in_order(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(examples_of(page)), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def newcomers_environment():
    """Return an environment with this Python's commands, and no settings of Stillframe or git."""
    own = ("STILLFRAME_", "GIT_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "Ada", f"GIT_{role}_EMAIL": "ada@example.com"}

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return environment | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def is_printed(line, output):
    pattern = ".*".join(map(re.escape, line.split("…")))
    return any(re.fullmatch(pattern, printed) for printed in output.splitlines())


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_shows_what_its_commands_print(page, tmp_path):
    """A transcript may leave out lines, and `…` stands for an id or a time."""
    transcript = "".join(TRANSCRIPT.findall(text_of(page)))
    for program in ("git", "sqlite3"):
        if f"$ {program} " in transcript and not shutil.which(program):
            missing(program)

    # The commands would use a repository above their folder, and one guide erases.
    assert not any((folder / ".stillframe").exists() for folder in tmp_path.parents)
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    environment = newcomers_environment()
    steps = re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]
    assert steps

    for step in steps:
        command, *shown = step.splitlines()
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        for line in shown:
            assert is_printed(line, done.stdout), done.stdout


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
