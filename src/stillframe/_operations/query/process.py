"""Running an engine in a process of its own.

Not every engine can be interrupted or held to an amount of memory, but a process can. An engine
that crashes then takes nothing else with it.
"""

import json
import subprocess
import threading
from pathlib import Path
from typing import Any

from stillframe._errors import InvalidInput, LimitExceeded, StorageError
from stillframe._operations.python_process import python_command
from stillframe._operations.query.cache import EntryLost
from stillframe._operations.query.results import MAX_ROWS, Limits, QueryResult
from stillframe._values.tagged import from_tagged

_MAX_ANSWER_MB = 128
_MAX_PROCESSES = 4
# The worker keeps the time limit itself. This allows for its start, should it fail to.
_GRACE_SECONDS = 60
_WORKER = "stillframe._operations.query.running.worker"
_MEMORY_WORDS = ("memory allocation of", "bad_alloc", "MemoryError", "out of memory")

_turns = threading.BoundedSemaphore(_MAX_PROCESSES)


def prepare(language: str, folder: Path) -> None:
    """Have an engine build its database from the files in a folder."""
    ended = _work({"language": language, "folder": str(folder)}, None)
    if ended.returncode:
        raise StorageError(
            f"The version could not be loaded for a query: {_cause(ended)}. Nothing was changed."
        )


def answer(language: str, folder: Path, text: str, limits: Limits) -> QueryResult:
    request = {
        "language": language,
        "folder": str(folder),
        "text": text,
        "seconds": limits.timeout_seconds,
        "memory_mb": limits.max_memory_mb,
        "rows": MAX_ROWS if limits.take is None else min(limits.take, MAX_ROWS),
        "answer_mb": _MAX_ANSWER_MB,
    }
    try:
        ended = _work(request, limits.timeout_seconds + _GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        raise _too_slow(limits) from None
    if ended.returncode:
        raise _error_of_exit(ended, limits)

    match json.loads(ended.stdout):
        case {"has_more": True} if limits.take is None:
            raise LimitExceeded(
                f"The answer has over {MAX_ROWS:,} rows or {_MAX_ANSWER_MB} MB.",
                hint="Add a LIMIT to the query, or ask for its first rows with `take=N`.",
            )
        case {"columns": columns, "rows": rows, "has_more": has_more}:
            return QueryResult(columns, from_tagged(rows), has_more)
        case {"failure": "refused", "message": message, "hint": hint}:
            raise InvalidInput(message, hint=hint)
        case {"failure": "memory"}:
            raise _too_large(limits)
        case reply:
            raise EntryLost(reply["message"])


def _work(request: dict[str, Any], seconds: float | None) -> subprocess.CompletedProcess[bytes]:
    command = python_command(_WORKER)
    with _turns:
        data = json.dumps(request).encode()
        return subprocess.run(command, input=data, capture_output=True, timeout=seconds)


def _error_of_exit(ended: subprocess.CompletedProcess[bytes], limits: Limits) -> Exception:
    said = ended.stderr.decode(errors="replace")
    if "Timeout (" in said:
        return _too_slow(limits)
    if any(words in said for words in _MEMORY_WORDS):
        return _too_large(limits)
    return InvalidInput(
        f"The engine crashed on this query: {_cause(ended)}. Nothing was changed.",
        hint="Simplify the query, or allow it more memory with `max_memory_mb=N`.",
    )


def _cause(ended: subprocess.CompletedProcess[bytes]) -> str:
    lines = ended.stderr.decode(errors="replace").strip().splitlines()
    return lines[-1].rstrip(".") if lines else f"its exit status was {ended.returncode}"


def _too_slow(limits: Limits) -> LimitExceeded:
    return LimitExceeded(
        f"The query was stopped at its time limit of {limits.timeout_seconds:g} s.",
        hint="Narrow it, or allow more time with `timeout_seconds=N`.",
    )


def _too_large(limits: Limits) -> LimitExceeded:
    return LimitExceeded(
        f"The query was stopped at its memory limit of {limits.max_memory_mb:,} MB.",
        hint="Narrow it, or allow more memory with `max_memory_mb=N`.",
    )
