"""Writing over real data where masking is involved.

Two things differ from any other restore. Placeholders may replace real values, which the user
must allow. And the repository may not keep the safety copy, so it goes to a file that they name.
"""

import os
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from stillframe._errors import InvalidInput
from stillframe._records.reader import StateReader
from stillframe._records.walk import intact, roots_of, walk
from stillframe._repository.capturing import places
from stillframe._repository.handle import Handle
from stillframe._repository.masking import capturing
from stillframe._repository.restoring.intent import Destination, Intent, Restore
from stillframe._repository.restoring.replacing import Replacement
from stillframe._repository.restoring.writing import Draft
from stillframe._repository.staged import Staged
from stillframe._storage.durability import sync_file, sync_folder
from stillframe._storage.rows import Holding, Source

_OWNER_ONLY = 0o600
_LOSSLESS_FORMAT = "stillframe"


def guarded(handle: Handle, intent: Intent, destination: Destination) -> Destination:
    """The destination, with the masking under which what it holds now may be read."""
    source, timeline = destination.source, destination.timeline
    head = handle.store.versions.head(timeline) if timeline else None
    record = (
        (head.source.masking if head and head.source else None)
        or source.masking
        or capturing.of_place(handle, source)
        or handle.reader(intent.origin.holding).extras.masking
    )
    if record and timeline:
        capturing.rules_of(handle, record)
    return replace(destination, source=source._replace(masking=record))


def checked_plan(
    handle: Handle, intent: Intent, source: Source, plan: Restore, wanted: StateReader
) -> Restore:
    """Refuse unless the user has given all that it takes. A dry run only says what that is."""
    handle.require("create")
    is_masked = wanted.extras.masking is not None
    target = ", ".join(plan.target)
    if is_masked:
        problem = f"Placeholders would replace the real values in {target}."
    else:
        problem = f"{target} is captured with masking, so the repository may not keep a copy."

    needs = [] if intent.allow_masked or not is_masked else ["--allow-masked"]
    if intent.safety_file is None:
        needs.append("--safety-file FILE, a new file for a copy of what is there now")
    else:
        _require_usable(handle, Path(intent.safety_file), source)

    advice = f"To go ahead, give {' and '.join(needs)}."
    if needs and not intent.dry_run:
        raise InvalidInput(f"{problem} Nothing was changed.", hint=advice)
    return replace(plan, warnings=(*plan.warnings, f"{problem} {advice}" if needs else problem))


def keep_files(intent: Intent, plan: Restore, files: Sequence[tuple[str, Path]]) -> Restore:
    """One file is copied as it is, and several go into a zip archive."""
    with _safety_file(intent) as copy:
        if len(files) == 1:
            with files[0][1].open("rb") as original:
                shutil.copyfileobj(original, copy)
        else:
            with zipfile.ZipFile(
                copy, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
            ) as zipped:
                for name, path in files:
                    zipped.write(path, name)

    way_back = "Copy it back" if len(files) == 1 else "Unzip it in their place"
    return _saved(intent, plan, f"{way_back} to undo this.")


def keep_records(handle: Handle, intent: Intent, plan: Restore, present: StateReader) -> Restore:
    with _safety_file(intent) as copy:
        location = places.record_path(handle, intent.safety_file or "")
        source = Source("file", (location,), _LOSSLESS_FORMAT)
        Draft(handle, source, _Into(copy)).write_records(present)
    return _saved(intent, plan, "To undo this, snap it in another repository and export it back.")


def as_captured(handle: Handle, source: Source, staged: Staged, clear: StateReader) -> Holding:
    """What a capture would have made of content that was read in the clear."""
    if source.masking is None:
        return clear.holding

    from stillframe._repository.masking.states import StateMasker

    return StateMasker(capturing.rules_of(handle, source.masking)).holding(staged.blocks, clear)


def only(handle: Handle, staged: Staged, holding: Holding) -> Staged:
    """A staging of one holding, without the clear blocks that were staged beside it."""
    kept = Staged(handle)
    for _, block in intact(walk(staged.blocks.reader(), roots_of([holding]), set())):
        kept.blocks.put(block.data)
    return kept


class _Into(Replacement):
    """Writes straight to the safety file, so that no temporary file holds clear values."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        self._file = file

    def create(self, path: Path) -> IO[bytes]:
        return os.fdopen(os.dup(self._file.fileno()), "wb")


def _require_usable(handle: Handle, path: Path, source: Source) -> None:
    places.record_path(handle, path)
    if os.path.lexists(path):
        raise InvalidInput(f"The safety file {path} exists already. Nothing was changed.")
    if not path.absolute().parent.is_dir():
        raise InvalidInput(f"There is no folder {path.parent}. Nothing was changed.")

    targets = (places.path_of(handle, it).resolve() for it in source.locations)
    if source.kind != "database" and any(map(path.resolve().is_relative_to, targets)):
        raise InvalidInput(f"The safety file {path} is part of the target. Nothing was changed.")


@contextmanager
def _safety_file(intent: Intent) -> Iterator[IO[bytes]]:
    """A new file that only its owner can read. It ends up whole and durable, or not at all."""
    assert intent.safety_file is not None
    path = Path(intent.safety_file)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, _OWNER_ONLY)) as file:
        try:
            yield file
            sync_file(file)
        except BaseException:
            file.close()
            path.unlink()
            raise
    sync_folder(path.absolute().parent)


def _saved(intent: Intent, plan: Restore, advice: str) -> Restore:
    note = f"What was there is saved, unmasked, in {intent.safety_file}. {advice}"
    return replace(plan, warnings=(*plan.warnings[:-1], note))
