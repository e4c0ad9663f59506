import pytest

from tests.cli.conftest import shell as shell
from tests.loose_files.git_repository import Git


@pytest.fixture
def git(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    return Git(tmp_path / "work", monkeypatch)
