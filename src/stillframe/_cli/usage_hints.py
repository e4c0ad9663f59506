"""Hints for the mistakes of people who are new here, or used to another tool."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from stillframe._errors import InvalidInput, SnapshotNotFound, verbatim

_MIN_LIKENESS = 0.8
_UNDO = "`stillframe restore REF` goes back to a snapshot; `stillframe revert REF` undoes a change."
_SNAP = "`stillframe snap SOURCE` takes a snapshot, and starts a repository if there is none."
_HINTS_FOR_COMMANDS = {
    **dict.fromkeys(("init", "add", "commit", "save", "create", "backup", "import"), _SNAP),
    **dict.fromkeys(("undo", "rollback", "checkout", "reset"), _UNDO),
    **dict.fromkeys(("ls", "snapshots"), "`stillframe list` lists the snapshots."),
    **dict.fromkeys(("rm", "remove"), "`stillframe delete REF` deletes a snapshot."),
    **dict.fromkeys(("branch", "fork"), "`stillframe timeline` lists and forks timelines."),
    "tag": "`stillframe snap --at REF --tag TAG` tags a version.",
    "clone": "`stillframe pull REMOTE` copies a repository.",
    "version": "`stillframe --version` shows it.",
}


def refuse_unknown_command(name: str, known: Iterable[str]) -> None:
    """Raise an error if the name is another tool's word for a command, or is close to one."""
    from difflib import get_close_matches

    if hint := _HINTS_FOR_COMMANDS.get(name):
        raise InvalidInput(f"No such command {name!r}.", hint=hint)
    for close in get_close_matches(name, known, n=1):
        raise InvalidInput(f"No such command {name!r}.", hint=f"Did you mean {close!r}?")


def hint_for_absent_source(sources: Sequence[str]) -> str | None:
    """Return a hint about the first source that does not exist, or None if all do."""
    from difflib import get_close_matches

    absent = next((it for it in sources if "://" not in it and not path_exists(it)), None)
    if absent is None:
        return None

    path = Path(absent)
    with suppress(OSError, ValueError):
        neighbours = {it.name.lower(): it for it in path.parent.iterdir()}
        for close in get_close_matches(path.name.lower(), neighbours, n=1, cutoff=_MIN_LIKENESS):
            return f"Did you mean {neighbours[close]}?"
    if absent != sources[0] and path.stem == absent:
        return f"To name the snapshot, write --name {absent}."
    return f"Check the path. The working folder is {Path.cwd()}."


@contextmanager
def hint_if_ref_is_a_path(refs: Sequence[str], hint: str) -> Iterator[None]:
    """Give a hint if a REF in the block names no snapshot, but does name a file."""
    try:
        yield
    except SnapshotNotFound as error:
        for ref in refs:
            if repr(ref) in str(error) and path_exists(ref):
                error.hint = verbatim(f"{ref} is a path, and a snapshot is wanted here. {hint}")
        raise


def path_exists(path: str) -> bool:
    with suppress(OSError):
        return bool(path) and Path(path).exists()
    return False
