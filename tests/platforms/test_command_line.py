import errno
import os

import pytest

from stillframe._cli.windows_compatibility import is_closed_pipe
from tests.cli.conftest import memory, shell
from tests.cli.running import program

__all__ = ["memory", "shell"]


def test_on_windows_only_sources_and_homes_are_expanded(shell, windows, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "nodes[1].csv").write_text("id\na\n")
    (tmp_path / "nodes[1]b.csv").write_text("id\nb\n")

    shell("snap", "~/nodes[1]*.csv", "--name", "*.csv")
    (snapshot,) = shell.json("list")["snapshots"]
    assert snapshot["name"] == "*.csv"
    assert "2 entities" in shell("show", "*.csv").out


def test_on_windows_a_closed_pipe_is_an_invalid_argument(windows):
    assert is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.csv"))


@pytest.mark.parametrize("command", ["diff v1 v2", "restore --help"])
def test_output_survives_a_narrow_code_page(memory, command):
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert program(*command.split(), env=narrow).out.isascii()
