"""Running a job in a process whose time and memory are capped."""

import os
import sys
from pathlib import Path

import pytest

import stillframe
from stillframe import StillframeError
from tests.faults.children import in_child

resource = pytest.importorskip("resource")

_CPU_SECONDS = 20
MEMORY_BYTES = 256 * 1024 * 1024


def capped(job, folder, memory_bytes=MEMORY_BYTES):
    """Give the job an empty repository. Return the kind and the words of the error it raises."""
    return in_child(_attempt, job, folder, memory_bytes)


def _attempt(job, folder, memory_bytes):
    """Past the caps the process dies, or raises MemoryError."""
    os.chdir(folder)
    with stillframe.open(":memory:") as repo:
        resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
        if sys.platform == "linux":
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            cap = pages * resource.getpagesize() + memory_bytes
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

        try:
            job(repo)
        except StillframeError as error:
            assert repo.verify().blocks_checked == 0
            return type(error), str(error)
    return None, ""
