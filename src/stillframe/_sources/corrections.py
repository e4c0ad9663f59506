"""Keeping old versions true when a format's reader has been corrected.

Some files give other records today than they gave in the first release. The layout of today's
reading says so. Before a version without that note meets one that has it, it is read again from its
originals, so that the correction is never taken for an edit. So is a folder that the first release
read in another format, before it meets a version in its own.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from stillframe._errors import FeatureNotAvailable, InvalidInput
from stillframe._records.bulk import build_state
from stillframe._records.reader import StateReader
from stillframe._records.rekey import rekeyed
from stillframe._sources.files.interface import CORRECTED_NOTE, FileFormat, InputFile, Reading
from stillframe._sources.registry import format_named, formats, members_of
from stillframe._sources.rereading import original_files, with_trees
from stillframe._storage.blocks import Blocks


def is_corrected(state: StateReader) -> bool:
    return CORRECTED_NOTE in state.extras.layout


def read_alike(blocks: Blocks, states: Sequence[StateReader]) -> list[StateReader]:
    """Return the states, all with today's reading if any has it. New records go to `blocks`."""
    corrected = {state.extras.format for state in states if is_corrected(state)}
    states = [_corrected(blocks, it) if it.extras.format in corrected else it for it in states]
    for later in later_formats(states):
        states = [_as_later(blocks, it, later) for it in states]
    return list(states)


def later_formats(states: Sequence[StateReader]) -> list[FileFormat]:
    """Return those of the states' formats that were once read as another of them."""
    names = {state.extras.format for state in states}
    known = formats().values() if len(names - {None}) > 1 else ()
    return [it for it in known if it.once_read_as and names >= {it.name, it.once_read_as}]


def _as_later(blocks: Blocks, state: StateReader, later: FileFormat) -> StateReader:
    extras = state.extras
    if extras.format != later.once_read_as or extras.masking or not state.originals:
        return state

    with original_files(blocks, state) as files, suppress(InvalidInput, FeatureNotAvailable):
        if found := members_of(later, files):
            reading = Reading(key=extras.key, salvage=True)
            return _read_again(blocks, state, later, found, reading)
    return state


def _corrected(blocks: Blocks, state: StateReader) -> StateReader:
    extras, originals = state.extras, state.originals
    if is_corrected(state) or extras.masking or not (originals and originals.format):
        return state

    file_format = format_named(originals.format)
    reading = Reading(
        options=extras.options, key=extras.key, salvage=True, layout={CORRECTED_NOTE: True}
    )
    with original_files(blocks, state) as files, suppress(InvalidInput, FeatureNotAvailable):
        if file_format.was_misread(files, extras.options):
            return _read_again(blocks, state, file_format, files, reading)
    return state


def _read_again(
    blocks: Blocks,
    state: StateReader,
    file_format: FileFormat,
    files: Sequence[InputFile],
    reading: Reading,
) -> StateReader:
    records = file_format.read(files, reading)
    if state.extras.key:
        records = rekeyed(records, state.extras.key, reading.warn)
    built = build_state(blocks, records, None)
    extras = replace(
        state.extras,
        format=file_format.name,
        layout=reading.layout,
        incoming=built.incoming,
        local_ids=built.local_ids,
    )
    return with_trees(blocks, state, built.state, extras)
