"""Asking a format's splicer for edits, as a revert, a merge of loose files and an erasure all do.

A splicer only does its best. So each caller reads the edited text back before it uses it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stillframe._operations.capture.members import Members
from stillframe._records.file_ids import under_file_ids
from stillframe._records.reader import StateReader
from stillframe._records.record import RecordChange
from stillframe._sources.files.interface import FileFormat
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit

# The edits of each member that changes. A new member's apply to no bytes, and None removes one.
Edits = Mapping[str, Sequence[TextEdit] | None]

WRONG_RECORDS = "the edited text did not give the wanted records"


class Spliced(NamedTuple):
    """Some edits, and what the user must be told if they are made."""

    edits: Edits
    warnings: list[str]
    losses: list[str]


def splice(
    file_format: FileFormat,
    files: Members,
    changes: Sequence[RecordChange],
    *,
    present: StateReader,
    wanted: StateReader,
    likeliest: StateReader | None = None,
    **details: Any,
) -> Spliced:
    """Return the edits that make `changes` in `files`, or raise `CannotSplice`.

    The files hold `present`, and are to hold `wanted`. `details` are further fields of the
    `SpliceRequest`. Under `key=`, `likeliest` is the state of the first of its `earlier` versions.
    """
    if file_format.splice is None:
        raise CannotSplice("the format cannot be edited in place")

    former_ids: dict[str, Any] = {}
    if present.extras.key:
        changes, former_ids = under_file_ids(changes, present, wanted, likeliest)
    request = SpliceRequest(
        files=sorted(files.values(), key=lambda file: file.name),
        changes=changes,
        layout=present.extras.layout,
        former_ids=former_ids,
        **details,
    )

    members = {file.name: name for name, file in files.items()}
    edits = {members.get(name, name): it for name, it in file_format.splice(request).items()}
    return Spliced(edits, request.warnings, request.losses)


def has_local_ids(written: StateReader, changes: Iterable[RecordChange]) -> bool:
    """Return whether each changed record was read back with the local id that it is to have.

    A merge by line needs this check: it knows nothing of ids that both sides may have given out.
    """
    records = (change.new for change in changes if change.new)
    return all(written.local_id(it.collection, it.key) == it.local_id for it in records)
