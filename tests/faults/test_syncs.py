"""What is acknowledged has been synced. No kill can show that, so the calls are watched."""

import errno
import os
import stat
import sys
from pathlib import Path

import pytest

from stillframe import StorageError
from tests.faults import operations
from tests.support.inside import store_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="a folder cannot be synced")

_FULL = 2


class _Watch:
    """Files and folders go by their inodes, which a rename keeps."""

    def __init__(self, patch, database):
        self.synced, self.unsynced_folders, self.published, self.faults = set(), set(), [], []
        self._before(patch, os, "fsync", self._sync)
        self._before(patch, os, "replace", self._publish)
        self._before(patch, os, "link", self._publish)
        self._before(patch, database, "execute", self._execute)

    def _before(self, patch, owner, name, note):
        real = getattr(owner, name)

        def noting(*arguments):
            note(*arguments)
            return real(*arguments)

        patch.setattr(owner, name, noting)

    def _sync(self, descriptor):
        inode = os.fstat(descriptor).st_ino
        self.synced.add(inode)
        self.unsynced_folders.discard(inode)

    def _publish(self, temporary, path):
        if Path(temporary).stat().st_ino not in self.synced:
            self.faults.append(f"{path} appeared before its content was synced")
        self.published.append(path)
        self.unsynced_folders.add(Path(path).parent.stat().st_ino)

    def _execute(self, sql, values=()):
        if sql == "COMMIT" and self.unsynced_folders:
            self.faults.append("a commit came before the renames were synced")


def _restore(operation, repo):
    repo.restore("first")


def _export(operation, repo):
    repo.export("first", operation.folder / "out.jsonl")


def _download(operation, repo):
    repo.snapshots.download("first", operation.folder / "archive")


def _push(operation, repo):
    repo.push(operation.folder / "remote")


@pytest.mark.parametrize("job", [_restore, _export, _download, _push])
def test_a_file_is_synced_then_renamed_then_its_folder_is_synced(job, tmp_path, monkeypatch):
    operation = operations.RestoreFolder(tmp_path / ".stillframe", tmp_path)
    with operation.open() as repo:
        operation.prepare(repo)
        watch = _Watch(monkeypatch, store_of(repo).database)
        job(operation, repo)

    assert watch.published
    assert not watch.faults and not watch.unsynced_folders


@pytest.mark.parametrize("job", [_restore, _export, _download, _push])
@pytest.mark.parametrize("code", [errno.EIO, errno.ENOSPC, errno.EINVAL, errno.ENOTSUP])
def test_a_folder_that_fails_to_sync_is_an_error_unless_it_never_can(
    job, code, tmp_path, monkeypatch
):
    def fsync(descriptor, real=os.fsync):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))
        real(descriptor)

    operation = operations.RestoreFolder(tmp_path / ".stillframe", tmp_path)
    with operation.open() as repo:
        operation.prepare(repo)
        monkeypatch.setattr(os, "fsync", fsync)
        if code in (errno.EINVAL, errno.ENOTSUP):
            job(operation, repo)
        else:
            with pytest.raises(StorageError, match=os.strerror(code)):
                job(operation, repo)


def test_sqlite_syncs_each_commit(tmp_path):
    with operations.Edit(tmp_path / ".stillframe", tmp_path).open() as repo:
        query = store_of(repo).database.query
        assert query("PRAGMA synchronous") == [(_FULL,)]
        assert query("PRAGMA fullfsync") == [(1,)]
