"""A real git repository, which no setting of this machine's reaches."""

import os
import shutil
import subprocess
from contextlib import chdir

import pytest

from stillframe._cli.app import run
from tests.support.outside import PROJECT


class Git:
    def __init__(self, folder, monkeypatch):
        if not shutil.which("git"):
            pytest.skip("needs git")
        for name in [it for it in os.environ if it.startswith("GIT_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        monkeypatch.setenv("PYTHONPATH", str(PROJECT / "src"))
        self.folder = folder
        self("init", "-b", "main")
        self("config", "user.name", "Ada")
        self("config", "user.email", "ada@example.org")

    def __call__(self, *arguments, status=0):
        done = subprocess.run(
            ["git", *arguments], cwd=self.folder, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def install(self, *patterns):
        with chdir(self.folder):
            assert run(["git", "install", *patterns]) == 0

    def commit(self, name, data):
        if data is not None:
            (self.folder / name).write_bytes(data)
        self("add", "-A")
        self("commit", "-q", "--allow-empty", "-m", "A change")

    def merge(self, name, base, ours, theirs, status=0):
        """Commit the three versions and merge them. Return the file, and what git said."""
        self.commit(name, base)
        self("checkout", "-b", "other")
        self.commit(name, theirs)
        self("checkout", "main")
        self.commit(name, ours)
        said = self("merge", "--no-edit", "other", status=status)
        return (self.folder / name).read_bytes(), said
