"""Keeping old versions true when a format's reader has learned to read more.

A version that was read without an `Addition` does not say that those records were absent. It says
nothing about them. So before it meets a version that has them, they are read from its originals.
Where that cannot be done, they are left out on both sides.
"""

import copy
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from stillframe._errors import FeatureNotAvailable, InvalidInput
from stillframe._records.bulk import build_state
from stillframe._records.reader import StateReader
from stillframe._records.record import MODULE_GLOBALS, VARIABLES
from stillframe._sources.corrections import is_corrected, later_formats, read_alike
from stillframe._sources.files.interface import ADDITIONS_NOTE, Addition, Reading
from stillframe._sources.registry import format_named
from stillframe._sources.rereading import original_files, with_trees
from stillframe._storage.blocks import BlockReader, Blocks
from stillframe._storage.staging import Staging

# A saved frame has no format, so it has no note of what it was read with.
_GLOBALS = Addition("module globals", MODULE_GLOBALS.__eq__)


def held_by(state: StateReader) -> list[Addition]:
    """Return the additions that a state was read with."""
    noted = _noted(state)
    return [it for it in _of_format(state) if it.name in noted] if noted else []


def missing_from(state: StateReader) -> list[Addition]:
    """Return the additions of a state's format that it was read without."""
    return [it for it in _of_format(state) if it.name not in _noted(state)]


def could_hold_file(state: StateReader, name: str) -> bool:
    """Return whether a state would have this member, had the file been there when it was read."""
    return not any(it.has_file and it.has_file(name) for it in missing_from(state))


def without(state: StateReader, additions: Sequence[Addition]) -> StateReader:
    """Return a view of a state that lacks the collections of some additions."""
    if not additions:
        return state
    view = copy.copy(state)
    view.state = {name: it for name, it in state.state.items() if not _covers(additions, name)}
    return view


def without_any(state: StateReader) -> StateReader:
    """Return a view with only what the format has always read."""
    return without(state, held_by(state))


def completed(blocks: Blocks, state: StateReader) -> StateReader:
    """Return a state with the additions that its originals hold, or the same one if it has those.

    The new records go to `blocks`, which must be able to read the state.
    """
    wanted = [it for it in missing_from(state) if it.has_file is None]
    extras, originals = state.extras, state.originals if wanted else None
    if originals is None or extras.key or not all(it.name for it in originals.files):
        return state

    names = {*_noted(state), *(it.name for it in wanted)}
    reading = Reading(options=extras.options, salvage=True, additions=names)
    with original_files(blocks, state) as files:
        try:
            records = format_named(extras.format or "").read(files, reading)
            built = build_state(blocks, (it for it in records if _covers(wanted, it[0])), None)
        except (InvalidInput, FeatureNotAvailable):
            return state

    extras = replace(extras, layout=reading.layout, local_ids=extras.local_ids | built.local_ids)
    return with_trees(blocks, state, state.state | built.state, extras)


def comparable(
    old: StateReader, new: StateReader
) -> tuple[StateReader, StateReader, list[Addition]]:
    """Return two states as they can be compared, and the additions that had to be left out.

    Nothing is stored. `new.blocks` must be able to read both states.
    """
    if _only_one_has_globals(old, new):
        return without(old, [_GLOBALS]), without(new, [_GLOBALS]), [_GLOBALS]

    is_read_alike = (_noted(old), is_corrected(old)) == (_noted(new), is_corrected(new))
    is_one_format = old.extras.format == new.extras.format
    if is_read_alike if is_one_format else not later_formats((old, new)):
        return old, new, []

    # A masked reader gives no access to blocks, and shows no addition.
    stored = new.blocks.reader() if isinstance(new.blocks, Staging) else new.blocks
    if type(new) is StateReader and isinstance(stored, BlockReader):
        scratch = Staging(stored, locked=False)
        old, new = (completed(scratch, StateReader(scratch, it.holding)) for it in (old, new))
        old, new = read_alike(scratch, (old, new))

    unknown = [it for it in _of_format(new) if (it.name in _noted(old)) != (it.name in _noted(new))]
    return without(old, unknown), without(new, unknown), unknown


def _only_one_has_globals(old: StateReader, new: StateReader) -> bool:
    """Return whether two states are saved frames, of which one was captured without globals."""
    are_frames = VARIABLES in old.state and VARIABLES in new.state
    return are_frames and (MODULE_GLOBALS in old.state) != (MODULE_GLOBALS in new.state)


def _noted(state: StateReader) -> list[str]:
    noted: list[str] = state.extras.layout.get(ADDITIONS_NOTE, [])
    return noted


def _of_format(state: StateReader) -> Sequence[Addition]:
    if name := state.extras.format:
        with suppress(InvalidInput):
            return format_named(name).additions
    return ()


def _covers(additions: Iterable[Addition], collection: str) -> bool:
    return any(it.has_collection(collection) for it in additions)
