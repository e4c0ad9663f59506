"""Telling whether two readings were made by the same code."""

import os
import time
from functools import cache
from hashlib import sha256
from pathlib import Path

_READING_CODE = ("_operations/capture", "_records", "_sources/files", "_tree", "_values")
_LOADED_AT = time.time()


@cache
def code_digest() -> bytes | None:
    """Hash the code that turns bytes into a state. Unlike a version number, this cannot go stale.

    Return None if there is no source, or if it was replaced while this process ran.
    """
    package = Path(__file__).parents[2]
    paths = [it for folder in _READING_CODE for it in (package / folder).rglob("*.py")]
    digest = sha256()
    for path in sorted(paths, key=str):
        with path.open("rb", buffering=0) as stream:
            if _LOADED_AT < os.fstat(stream.fileno()).st_ctime <= time.time():
                return None
            digest.update(stream.read())
    return digest.digest() if paths else None
