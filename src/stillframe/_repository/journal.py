"""Notes on writes to the outside that have begun and not finished."""

from dataclasses import dataclass

from stillframe._repository.capturing import places
from stillframe._repository.handle import Handle
from stillframe._storage.rows import Source

_INTERRUPTED = "interrupted"


@dataclass(frozen=True, slots=True)
class InterruptedRestore:
    """A target that may be partly restored, and the arguments of the commands that settle it."""

    target: tuple[str, ...]
    finish: tuple[str, ...]
    undo: tuple[str, ...] | None


def begin(
    handle: Handle, source: Source, finish: tuple[str, ...], undo: tuple[str, ...] | None
) -> None:
    """Commit this before the first of several writes. A second attempt keeps the first's undo."""
    earlier = handle.store.notes.get(_INTERRUPTED, _name(source))
    entry = {
        "source": source.facts(),
        "finish": finish,
        "undo": earlier["undo"] if earlier else undo,
    }
    handle.store.notes.set(_INTERRUPTED, _name(source), entry)


def end(handle: Handle, source: Source) -> None:
    handle.store.notes.remove(_INTERRUPTED, _name(source))


def is_interrupted(handle: Handle, source: Source) -> bool:
    return handle.store.notes.get(_INTERRUPTED, _name(source)) is not None


def interrupted(handle: Handle) -> list[InterruptedRestore]:
    found = []
    for name, entry in handle.store.notes.all(_INTERRUPTED).items():
        source = Source.load(entry["source"])
        if source and name == _name(source):
            undo = tuple(entry["undo"]) if entry["undo"] else None
            found.append(
                InterruptedRestore(places.shown(handle, source), tuple(entry["finish"]), undo)
            )
    return found


def _name(source: Source) -> str:
    return places.owned_name(source.locations[0])
