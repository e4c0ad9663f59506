"""A request as text: in a version's message, and in the command that would finish it."""

import os
from collections.abc import Iterator
from pathlib import Path

from stillframe._operations.write_back.job import Request
from stillframe._records.selection import Selection
from stillframe._storage.rows import VersionRow

_MAX_NAMED_SCOPES = 10


def describe(selection: Selection) -> str:
    """Return words for what a selection chooses, such as `elev in records of type airport`."""
    records = ", ".join(selection.only)
    if len(selection.only) > _MAX_NAMED_SCOPES:
        first = selection.only[: _MAX_NAMED_SCOPES // 2]
        records = f"{', '.join(first)} and {len(selection.only) - len(first):,} more"
    limits = [f"of type {' or '.join(selection.types)}"] if selection.types else []
    if selection.where:
        # A value might be one that masking keeps out of the repository.
        fields = dict.fromkeys(it.field for conditions in selection.where for it in conditions)
        limits.append(f"chosen by {', '.join(fields)}")
    if limits:
        records = " ".join([records or "records", *limits])
    return " in ".join(filter(None, [", ".join(selection.fields), records]))


def revert_message(
    request: Request, label: str, version: VersionRow | None, derived_count: int
) -> str:
    """Return the message for a revert of `label`. That is `version`, or else a range."""
    part = f"{describe(request.selection)} of " if request.selection else ""
    message = f"Reverted {part}{label}"
    if request.by:
        message += f" by {request.by}"
    if request.thread:
        message += f" from thread {request.thread}"
    if derived_count:
        message += f", with {derived_count:,} derived version{'s' * (derived_count > 1)}"

    # A capture's default message says nothing about the change, and would read as this one's.
    default = version.source.capture_message if version and version.source else None
    if version and version.message not in ("", default):
        message += f": {version.message}"
    return message


def flags_of(request: Request) -> Iterator[str]:
    """Yield the arguments that choose the same records and decide the same conflicts."""
    selection = request.selection
    is_file = isinstance(request.resolve, str | os.PathLike)
    flags = {
        "--only": selection.only,
        "--type": selection.types,
        "--field": selection.fields,
        "--where": selection.where_texts(),
        "--by": [request.by] if request.by else [],
        "--thread": [request.thread] if request.thread else [],
        "--on-conflict": [it for it in request.on_conflict if it != "stop"],
        "--resolve": [str(Path(str(request.resolve)).absolute())] if is_file else [],
    }
    for flag, values in flags.items():
        for value in values:
            yield from (flag, value)
    if request.with_derived:
        yield "--with-derived"
    if request.follow_renames:
        yield "--follow-renames"
