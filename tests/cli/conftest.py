import os

import pytest

from tests.cli.running import Shell, write_memory

_NOT_INHERITED = ("STILLFRAME_REPO", "STILLFRAME_AUTHOR", "FORCE_COLOR", "NO_COLOR", "TTY_")


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Runs commands in an empty working folder."""
    for name in list(os.environ):
        if name.startswith(_NOT_INHERITED):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)


@pytest.fixture
def memory(shell, tmp_path):
    """A memory file with the snapshots v1 and v2. It holds v2."""
    path = tmp_path / "memory.jsonl"
    write_memory(path, {"Ada": ["born 1815"], "Charles": []}, [("Ada", "knows", "Charles")])
    shell("snap", "memory.jsonl", "--name", "v1", "--tag", "good")
    write_memory(path, {"Ada": ["born 1851"], "Charles": [], "Luigi": []})
    shell("snap", "--name", "v2", "-m", "Bad import")
    return path
