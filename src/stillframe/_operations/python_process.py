"""Running one of Stillframe's modules in a new interpreter."""

import os
import sys
from pathlib import Path

import stillframe


def python_command(module: str, *, with_site: bool = True) -> list[str]:
    """Return the command that calls a module's `main`.

    It finds packages where this process does, except in the working folder.
    """
    paths = [*filter(None, map(str, sys.path)), str(Path(stillframe.__file__).parents[1])]
    flags = ["-P", "-X", f"int_max_str_digits={sys.get_int_max_str_digits()}"]
    start = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import main; main()"
    return [sys.executable, *flags, *([] if with_site else ["-S"]), "-c", start, *paths]


def spare_cores() -> int:
    """Return how many interpreters could work beside this one, with its open files.

    In a frozen program, or one that embeds Python, `sys.executable` may be the program itself.
    """
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if os.name != "posix" or not is_python or getattr(sys, "frozen", False):
        return 0
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0)) - 1
    return (os.cpu_count() or 1) - 1
