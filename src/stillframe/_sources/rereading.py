"""What it takes to read a stored version again: its files, and a state for the new records."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stillframe._records.reader import StateReader
from stillframe._records.roots import Extras, State, put_extras, put_state
from stillframe._sources.files.interface import InputFile
from stillframe._storage.blocks import Blocks
from stillframe._storage.file_names import system_name
from stillframe._tree.chunks import read_bytes


@contextmanager
def original_files(blocks: Blocks, state: StateReader) -> Iterator[list[InputFile]]:
    """Give copies of a state's original files. A lone file, whose name is not kept, is `file`."""
    with tempfile.TemporaryDirectory(prefix="stillframe-") as folder:
        files = []
        for original in state.originals.files if state.originals else ():
            name = original.name or "file"
            files.append(file := InputFile(name, Path(folder, system_name(name))))
            file.path.parent.mkdir(parents=True, exist_ok=True)
            with file.path.open("wb") as stream:
                stream.writelines(read_bytes(blocks, original.root, original.size_bytes))
        yield files


def with_trees(blocks: Blocks, state: StateReader, trees: State, extras: Extras) -> StateReader:
    """Return a state with the same originals, but other records and extras."""
    holding = state.holding._replace(
        state=put_state(blocks, trees), extras=put_extras(blocks, extras)
    )
    return StateReader(blocks, holding)
