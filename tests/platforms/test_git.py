"""git does not see a repository, and still sees everything of the user's."""

import os
import shutil
import subprocess

import pytest

import stillframe
from tests.support.graphs import put
from tests.support.outside import missing


@pytest.fixture
def untracked(tmp_path):
    """Makes `tmp_path` a git work tree, and lists what git would add from it."""
    if not shutil.which("git"):
        missing("git")
    plain = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, env=plain, text=True)

    git("init", "--quiet")
    return lambda: set(git("ls-files", "--others", "--exclude-standard").split())


@pytest.mark.parametrize("name", [".stillframe", "history"])
def test_git_sees_nothing_of_a_new_or_an_older_repository(untracked, tmp_path, name):
    with stillframe.open(tmp_path / name) as repo:
        put(repo, a={})
        assert untracked() == set()

    (tmp_path / name / ".gitignore").unlink()
    assert untracked() == {f"{name}/repository.sqlite"}
    stillframe.open(tmp_path / name, create=False).close()
    assert untracked() == set()


def test_files_that_a_user_adds_to_a_chosen_folder_stay_visible(untracked, tmp_path):
    stillframe.open(tmp_path / "data").close()
    (tmp_path / "data" / "notes.txt").write_text("mine")
    assert untracked() == {"data/notes.txt"}


def test_a_folder_with_a_users_files_gets_no_ignore_file(untracked, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    stillframe.open(tmp_path).close()
    assert untracked() == {"notes.txt", "repository.sqlite"}


def test_a_users_ignore_file_is_left_as_it_is(tmp_path):
    (tmp_path / ".stillframe").mkdir()
    (tmp_path / ".stillframe" / ".gitignore").write_text("")
    stillframe.open(tmp_path / ".stillframe").close()
    assert (tmp_path / ".stillframe" / ".gitignore").read_text() == ""
