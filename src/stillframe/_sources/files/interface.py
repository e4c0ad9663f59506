"""What a file format implements, and what it is handed.

A format only translates between bytes and records. The repository sorts records, numbers those
that share a key, applies `key`, warns of dangling edges, keeps the original bytes and replaces
files atomically. It also reads back whatever a writer wrote and reports each difference as a
loss, so a writer does its best and never needs to predict what it cannot carry.
"""

import gzip
import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol, cast

from stillframe._errors import SourceError
from stillframe._merge.rules import DEFAULT_RULES, MergeRules
from stillframe._records.record import Record
from stillframe._sources.files.gzipped import is_gzip, require_bounded
from stillframe._sources.files.splicing import Splicer
from stillframe._storage.file_names import stored_name

_HEAD_BYTES = 64 * 1024


def plain_name(name: str) -> PurePosixPath:
    """A file's name as formats compare it: in lower case, and without a final `.gz`."""
    return PurePosixPath(name.lower().removesuffix(".gz"))


@dataclass(frozen=True)
class InputFile:
    """A file to read. `name` is its path below the source's folder, with forward slashes."""

    name: str
    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", stored_name(self.name))

    @property
    def suffix(self) -> str:
        return plain_name(self.name).suffix

    def open(self) -> IO[bytes]:
        """The content, unzipped if it is gzipped."""
        return self._open(is_gzipped=self._is_bounded_gzip)

    def _open(self, *, is_gzipped: bool) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(self.path)) if is_gzipped else self.path.open("rb")

    @cached_property
    def _is_bounded_gzip(self) -> bool:
        if is_gzipped := is_gzip(self.path):
            require_bounded(self.name, self.path)
        return is_gzipped

    @cached_property
    def head(self) -> bytes:
        """The start of the content, for recognising a format."""
        with self._open(is_gzipped=is_gzip(self.path)) as stream:
            return stream.read(_HEAD_BYTES)

    def error(self, cause: str, *, line: int | None = None, hint: str | None = None) -> SourceError:
        if self.path.is_file() and not self.path.stat().st_size:
            # Whatever a parser missed first, this is the cause.
            cause, line = "the file is empty", None
        place = self.name if line is None else f"{self.name}, line {line}"
        return SourceError(f"{place}: {cause}.", hint=hint)


@dataclass
class Reading:
    """What a reader is told, and what it reports besides records.

    `options` are those that the user gave. `layout` is the reader's note to the same
    format's writer (column order, dialect, prefixes, member names). It is small, and is stored
    outside the state's hash. `keyed_by` says how entities are identified, if not by their ids.
    """

    options: Mapping[str, str] = field(default_factory=dict)
    salvage: bool = False
    layout: dict[str, Any] = field(default_factory=dict)
    keyed_by: str | None = None
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


class Content(Protocol):
    """The records to write."""

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of records in each collection that has any."""

    @property
    def layout(self) -> Mapping[str, Any]:
        """What this format's reader noted. Empty if the records came from elsewhere."""

    @property
    def options(self) -> Mapping[str, str]:
        """The options that the output will be read with."""

    def records(self, collection: str) -> Iterator[Record]:
        """A fresh stream, in no promised order. `keys.id_of(record.key)` is a record's id.

        `local_id` is set only if this format's reader set it. After a merge it may be missing
        from some records or repeated.
        """


class Output(Protocol):
    """Where a writer writes. Nothing reaches the target until it has been read back."""

    @property
    def file_name(self) -> str | None:
        """The target's name if it is a single file, or None if it is a folder."""

    def create(self, name: str) -> IO[bytes]:
        """A stream for one file, which the writer closes. A name ending in `.gz` is zipped.

        For a single file, `name` is `file_name`. In a folder that is being updated, members
        that the writer does not create stay as they are.
        """

    def report_loss(self, description: str) -> None:
        """Declare harm that reading the records back would not show."""


def on_use(module: str, function: str) -> Callable[..., Any]:
    """A reader or writer that is imported when it is called. Recognising a file needs neither."""

    def call(*arguments: Any) -> Any:
        return getattr(importlib.import_module(module), function)(*arguments)

    return call


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """One format. Its module exposes it as `FORMAT`, and `registry.py` lists the module.

    `recognises` looks at a file's name and head: 0 is no, 1 is by name or as a last resort,
    2 is by content, 3 is a more particular format than another that says 2. In a folder, the
    files that it recognises are the format's members, unless `members` picks them.

    `members` is for formats that are a folder. Given the files directly in a folder, it returns
    those that belong to it, or none if the folder is something else.

    `subfolder` names a folder in such a folder whose files, at any depth, are members too. They
    come and go with the rest, as originals.

    `read` gets files in name order, may yield records in any order, and streams. It raises
    `InputFile.error` for bad input.

    `splice` edits files in place; see `splicing.py`. Without it, they are merged by line or
    written anew. `merge_rules` tells the merge what the format's values are.

    `losses_of_edit` is given the layout, and declares harm that an edit of some records does and
    that reading them back would not show.

    `suffixes` choose the format of a new file. `options` maps each accepted option to its help.
    `keeps_keys` marks a format that stores records exactly as the state has them, so `key`
    is not undone before writing. `fills_folder` marks one that can write several files.
    `shares_suffixes` marks one whose suffixes are just as usual on files that hold no graph: in a
    folder, a name alone does not make a member, unless an option says how to read the file.
    """

    name: str
    recognises: Callable[[InputFile], int]
    read: Callable[[Sequence[InputFile], Reading], Iterator[Record]]
    write: Callable[[Content, Output], None]
    splice: Splicer | None = None
    merge_rules: MergeRules = DEFAULT_RULES
    losses_of_edit: Callable[[Mapping[str, Any]], list[str]] = lambda layout: []
    members: Callable[[Sequence[InputFile]], Sequence[InputFile]] | None = None
    subfolder: str | None = None
    suffixes: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    keeps_keys: bool = False
    fills_folder: bool = False
    shares_suffixes: bool = False
