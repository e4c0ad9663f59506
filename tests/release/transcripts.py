"""Run the `console` transcripts of a page, as a newcomer who types them would."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.outside import PROJECT, missing

GUIDES = [PROJECT / "README.md", *sorted((PROJECT / "docs" / "guides").glob("*.md"))]
_TRANSCRIPT = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)


def follow(page, folder, commands):
    """Run each command in `folder`, with the programs in `commands`, and compare what it prints.

    A transcript may leave out lines, and `…` stands for an id or a time.
    """
    if not shutil.which("sh"):
        pytest.skip("needs a POSIX shell")
    transcript = "".join(_TRANSCRIPT.findall(page.read_text(encoding="utf-8")))
    for program in ("git", "sqlite3"):
        if f"$ {program} " in transcript and not shutil.which(program):
            missing(program)

    # The commands would use a repository above their folder, and one guide erases.
    assert not any((above / ".stillframe").exists() for above in folder.parents)
    shutil.copytree(PROJECT / "examples", folder / "examples")
    environment = _newcomers_environment(commands)
    steps = re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]
    assert steps

    for step in steps:
        command, *shown = step.splitlines()
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{page.name}: {command}\n{done.stderr}"
        for line in shown:
            assert _is_printed(line, done.stdout), f"{page.name}: {command}\n{done.stdout}"


def _newcomers_environment(commands):
    """Return an environment with no settings of Stillframe or git, and no path to the checkout."""
    own = ("STILLFRAME_", "GIT_", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "Ada", f"GIT_{role}_EMAIL": "ada@example.com"}

    path = f"{commands}{os.pathsep}{os.environ['PATH']}"
    return environment | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def _is_printed(line, output):
    pattern = ".*".join(map(re.escape, line.split("…")))
    return any(re.fullmatch(pattern, printed) for printed in output.splitlines())
