"""Imitations of other systems' rules for files. They show our logic, not those systems."""

import errno
import io
import os
import stat
import sys
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

import stillframe

_ASKING_MODULES = ("_storage.durability", "_storage.file_names", "_cli.windows_compatibility")


@pytest.fixture
def repo(tmp_path):
    with stillframe.open(tmp_path / ".stillframe") as repo:
        yield repo


@pytest.fixture
def windows(monkeypatch):
    """No file that is open in this process, or read-only, can be renamed, replaced or removed."""
    if sys.platform == "win32":
        return

    psutil = pytest.importorskip("psutil")
    for module in _ASKING_MODULES:
        monkeypatch.setattr(f"stillframe.{module}.sys", SimpleNamespace(platform="win32"))

    def guarded(real):
        def call(*paths, **options):
            held = {it.path for it in psutil.Process().open_files()}
            lost = Path(paths[-1])
            is_locked = lost.exists() and not lost.stat().st_mode & stat.S_IWRITE
            if is_locked or held & set(map(os.path.realpath, paths)):
                raise PermissionError(errno.EACCES, "Access is denied", os.fspath(paths[0]))
            return real(*paths, **options)

        return call

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


@pytest.fixture
def caseless(monkeypatch, tmp_path):
    """A folder that, as on macOS, keeps a name's spelling and finds it under any other."""
    folder = tmp_path / "tables"
    folder.mkdir()

    def folded(name):
        return unicodedata.normalize("NFD", name).casefold()

    def found(path):
        if isinstance(path, int) or Path(os.fsdecode(path)).parent != folder:
            return path
        same = (it for it in folder.iterdir() if folded(it.name) == folded(Path(path).name))
        return next(same, path)

    def finding(real):
        return lambda path, *rest, **options: real(found(path), *rest, **options)

    def replace(old, new, real=os.replace):
        return real(found(old), new if found(old) == found(new) else found(new))

    for name in ("stat", "lstat", "unlink"):
        monkeypatch.setattr(os, name, finding(getattr(os, name)))
    monkeypatch.setattr(io, "open", finding(io.open))
    monkeypatch.setattr(os, "replace", replace)
    return folder
