"""Making the new files under temporary names: from originals if they suit, else from records."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from stillframe._core import recorded_locations
from stillframe._errors import InvalidInput
from stillframe._operations.capture import members
from stillframe._operations.capture.capture import file_name
from stillframe._operations.write_back.existing_files import ExistingFiles
from stillframe._operations.write_back.job import Job
from stillframe._operations.write_back.reading_back import read_back
from stillframe._operations.write_back.workspace import Workspace
from stillframe._operations.write_back.writing import Draft, is_gzipped
from stillframe._records.reader import StateReader
from stillframe._records.roots import OriginalFile
from stillframe._storage.file_names import is_respelling, require_distinct
from stillframe._storage.rows import Holding


class Drafted(NamedTuple):
    """`result` is what the target will hold, once the draft is in place and `removals` are gone.

    `unread` is the part of it that drafting did not itself read from storage and rehash.
    """

    draft: Draft
    result: Holding
    unread: Holding
    removals: list[Path]


def make_draft(
    job: Job, workspace: Workspace, present: ExistingFiles, wanted: StateReader
) -> Drafted:
    """The workspace is left with only those files that differ from what is there."""
    draft = Draft(job, job.source, workspace.replacement)
    originals = _originals_to_write(job, draft, wanted)
    workspace.prepare(_folders(job, draft, originals))

    if job.replaces_members and any("/" in name for name in originals):
        # Even where it stood alone, what the subfolder holds must not mix with what is written.
        folder = recorded_locations.path_of(job.context, job.source.locations[0])
        below = members.files_below(folder, job.format.subfolder)
        present.look_at({file.name: file.path for file in below})

    if originals:
        stays = {name for name, it in originals.items() if present.digests.get(name) == it.sha256}
        for member in sorted(originals.keys() - stays):
            draft.write_original(wanted, originals[member], member)
        result = wanted.holding
    else:
        result, stays = _from_records(job, draft, present, wanted)

    present.look_at(draft.paths)
    kept = {*draft.paths, *stays}
    if job.source.kind == "folder" and draft.paths:
        require_distinct(kept, beside=next(iter(workspace.replacement.temporaries.values())))

    for name, file in draft.files().items():
        if name in present.files:
            digest = originals[name].sha256 if originals else members.digest_of(file.path)
            if digest == present.digests[name]:
                workspace.replacement.drop(draft.paths[name])

    removals = [file.path for name, file in present.files.items() if name not in kept]
    unread = result._replace(originals=None) if originals and not stays else result
    return Drafted(draft, result, unread, removals)


def _folders(job: Job, draft: Draft, names: Iterable[str]) -> list[Path]:
    paths = [recorded_locations.path_of(job.context, it) for it in job.source.locations]
    if job.source.kind != "folder":
        return [path.resolve().parent for path in paths]
    return sorted({*paths, *(draft.path_for(name).parent for name in names)})


def _from_records(
    job: Job, draft: Draft, present: ExistingFiles, wanted: StateReader
) -> tuple[Holding, set[str]]:
    """What the target will hold, and the members that stay."""
    draft.write_records(wanted)
    paths = draft.paths
    others = {
        name: file
        for name, file in present.files.items()
        if name not in paths and not any(is_respelling(file.path, it) for it in paths.values())
    }
    stays = others if job.is_unit else {}
    return read_back(job, wanted, draft.files() | stays, draft.losses), set(stays)


def _originals_to_write(job: Job, draft: Draft, wanted: StateReader) -> dict[str, OriginalFile]:
    """The originals by the member that each becomes, if they suit the destination."""
    originals, source = wanted.originals, job.source
    if originals is None or originals.format not in (None, source.format):
        return {}

    files = originals.files
    origin = job.origin.version
    own_name = file_name(origin.source if origin else None)
    if source.kind != "file":
        return {file.name or own_name: file for file in files}

    name = draft.file_name or ""
    if len(files) == 1:
        is_renamed = name != (files[0].name or own_name) and originals.format is not None
        if not is_renamed or is_gzipped(wanted, files[0]) == name.lower().endswith(".gz"):
            return {"": files[0]}
    if originals.format is None:
        raise InvalidInput("This snapshot is several files kept as bytes. Name a folder.")
    return {}
