"""The JSON files in which conflicts are handed to a user, and come back with choices."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._merge.conflicts import DecidedConflict, MergeConflict
from stillframe._storage.atomic_files import atomically_written

Resolutions = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


def read_resolutions(given: Resolutions | None) -> list[Any]:
    """Return the entries of a file or a list. Each is a conflict, perhaps with a choice added."""
    entries: Any = given
    if isinstance(given, str | os.PathLike):
        try:
            entries = json.loads(Path(given).read_bytes())
        except FileNotFoundError:
            raise InvalidInput(f"{given}: there is no such file. Nothing was changed.") from None
        except (ValueError, RecursionError) as error:
            raise InvalidInput(
                f"{given} is not valid JSON: {error}. Nothing was changed."
            ) from None

    if isinstance(entries, Mapping):
        entries = entries.get("conflicts", [entries])
    if entries is not None and (isinstance(entries, str) or not isinstance(entries, Iterable)):
        raise InvalidInput("`resolve` takes a list of conflicts, or a JSON file that holds one.")
    return list(entries or ())


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """A file of conflicts replaces another such file, and nothing else."""
    if not os.path.lexists(path) or (Path(path).is_file() and not Path(path).stat().st_size):
        return
    try:
        entries = read_resolutions(path) if Path(path).is_file() else [None]
    except InvalidInput:
        entries = [None]
    if not all(
        isinstance(it, Mapping) and {"kind", "ours", "theirs"} <= it.keys() for it in entries
    ):
        raise InvalidInput(f"{path} exists and is no file of conflicts. Nothing was changed.")


def write_conflicts(
    path: str | os.PathLike[str] | None,
    answered: list[Any],
    conflicts: Iterable[MergeConflict | DecidedConflict],
) -> None:
    """Write conflicts after the `answered` entries, so that one file can be resolved in rounds.

    Without a path, nothing is written.
    """
    if path is None:
        return

    entries = [it for it in answered if it.get("choice") is not None or "value" in it]
    places = set(map(_place, entries))
    as_json = (it.to_json() for it in conflicts)
    entries += (it for it in as_json if _place(it) not in places)
    with atomically_written(Path(path)) as stream:
        stream.write(json.dumps(entries, indent=2, ensure_ascii=False).encode() + b"\n")


def _place(conflict: Mapping[str, Any]) -> str:
    names = ("collection", "key", "path", "kind", "base", "ours", "theirs")
    return json.dumps([conflict.get(name) for name in names], sort_keys=True)
