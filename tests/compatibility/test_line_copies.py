"""A repository that stores a file as line copies opens, whole. Never edit these expectations."""

import shutil
from pathlib import Path

import stillframe
from tests.compatibility.line_copies import FILES
from tests.support.inside import store_of
from tests.support.reordered import exported

HEAD = "0e1c894bf1b346072c00f58b52920fd6ec57be644a2c5c7c36c4268963879654"


def test_each_version_returns_as_it_was(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("line-copies"), tmp_path / "project")
    with stillframe.open(project / ".stillframe") as repo:
        rows = store_of(repo).database.query("SELECT hash, base, data FROM blocks")
        copies = {hash for hash, _, data in rows if data[0] == 4}
        assert copies and any(base in copies for _, base, _ in rows)

        assert repo.verify(expect=HEAD).ok
        assert {name: exported(repo, name, tmp_path) for name in FILES} == FILES
