"""Telling whether two readings were made by the same code."""

import os
import time
from functools import cache
from hashlib import sha256
from io import FileIO
from pathlib import Path

_READING_CODE = ("_operations/capture", "_records", "_sources/files", "_tree", "_values")
_LOADED_AT = time.time()


@cache
def code_digest() -> bytes | None:
    """Hash the code that turns bytes into a state. Unlike a version number, this cannot go stale.

    Return None if there is no source, or if it was replaced while this process ran.
    """
    package = Path(__file__).parents[2]
    folders = (it for top in _READING_CODE for it in os.walk(package / top))
    paths = [f"{folder}/{it}" for folder, _, names in folders for it in names if it.endswith(".py")]
    digest = sha256()
    for path in sorted(paths):
        with FileIO(path) as stream:
            if _LOADED_AT < os.fstat(stream.fileno()).st_ctime <= time.time():
                return None
            digest.update(stream.readall())
    return digest.digest() if paths else None
