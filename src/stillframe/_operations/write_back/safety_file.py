"""Overwriting real data when masking is in use.

Two things differ from any other restore. Placeholders may replace real values, which the user must
allow. And the repository must not hold the safety copy, so it goes to a file that they name.
"""

import os
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from stillframe._core import recorded_locations
from stillframe._core.access import require
from stillframe._core.context import Context
from stillframe._errors import InvalidInput, with_hint
from stillframe._operations.write_back.draft_files import Draft
from stillframe._operations.write_back.job import Job, Restore, with_warnings
from stillframe._operations.write_back.targets import OWN_FORMAT
from stillframe._records.reader import StateReader
from stillframe._storage.atomic_files import Replacement
from stillframe._storage.durability import sync_file, sync_folder
from stillframe._storage.rows import SourceRow

_OWNER_ONLY = 0o600


def checked_plan(job: Job, plan: Restore, wanted: StateReader) -> Restore:
    """Return the plan with a warning, after checking `allow_masked` and `safety_file`.

    If one is missing, this raises an error. A dry run only names it in the warning.
    """
    context, request, source = job.context, job.request, job.source
    require(context, "create")
    is_masked = wanted.extras.masking is not None
    target = ", ".join(plan.target)
    if is_masked:
        problem = f"Placeholders would replace the real values in {target}."
    else:
        problem = f"{target} is captured with masking, so the repository may not keep a copy."

    needs = [] if request.allow_masked or not is_masked else ["`allow_masked=True`"]
    if request.safety_file is None:
        needs.append("`safety_file=FILE`, a new file for a copy of what is there now")
    else:
        _require_usable(context, Path(request.safety_file), source)

    advice = f"To go ahead, give {' and '.join(needs)}."
    if needs and not request.dry_run:
        raise InvalidInput(f"{problem} Nothing was changed.", hint=advice)
    return with_warnings(plan, with_hint(problem, advice) if needs else problem)


def keep_files(job: Job, plan: Restore, files: Sequence[tuple[str, Path]]) -> Restore:
    """Save the target's files in the safety file: a plain copy of one, or a zip of several."""
    with _safety_file(job) as copy:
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
    return _saved(job, plan, f"{way_back} to undo this.")


def keep_records(job: Job, plan: Restore, present: StateReader) -> Restore:
    """Save a database's records in the safety file, in Stillframe's own format."""
    with _safety_file(job) as copy:
        location = recorded_locations.record_path(job.context, job.request.safety_file or "")
        source = SourceRow("file", (location,), OWN_FORMAT)
        Draft(job, source, _DirectWrite(copy)).write_records(present)
    return _saved(job, plan, "To undo this, snap it in another repository and export it back.")


class _DirectWrite(Replacement):
    """A `Replacement` that writes straight to the safety file.

    No temporary file may hold clear values.
    """

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        self._file = file

    def create(self, path: Path, mode: int | None = None) -> IO[bytes]:
        return os.fdopen(os.dup(self._file.fileno()), "wb")


def _require_usable(context: Context, path: Path, source: SourceRow) -> None:
    recorded_locations.record_path(context, path)
    if os.path.lexists(path):
        raise InvalidInput(f"The safety file {path} exists already. Nothing was changed.")
    if not path.absolute().parent.is_dir():
        raise InvalidInput(f"There is no folder {path.parent}. Nothing was changed.")

    targets = (it.resolve() for it in recorded_locations.paths_of(context, source))
    if any(map(path.resolve().is_relative_to, targets)):
        raise InvalidInput(f"The safety file {path} is part of the target. Nothing was changed.")


@contextmanager
def _safety_file(job: Job) -> Iterator[IO[bytes]]:
    """Yield a new file that only its owner can read. Sync it, or remove it after an error."""
    assert job.request.safety_file is not None
    path = Path(job.request.safety_file)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, _OWNER_ONLY)) as file:
        try:
            yield file
            sync_file(file)
        except BaseException:
            file.close()
            path.unlink()
            raise
    sync_folder(path.absolute().parent)


def _saved(job: Job, plan: Restore, advice: str) -> Restore:
    """Say where the copy is, in place of the last warning, which `checked_plan` added."""
    note = f"What was there is saved, unmasked, in {job.request.safety_file}. {advice}"
    return replace(plan, warnings=(*plan.warnings[:-1], note))
