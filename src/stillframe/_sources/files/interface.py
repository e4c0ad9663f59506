"""The interface that a file format implements, and the objects that it is given.

A format only translates between bytes and records. The repository sorts records, numbers those
that share a key, applies `key`, warns of dangling edges, keeps the original bytes and replaces
files atomically. It also reads back whatever a writer wrote and reports each difference as a
loss, so a writer does its best and never needs to predict what it cannot carry.
"""

import gzip
import importlib
import io
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol, cast

from stillframe._errors import SourceError
from stillframe._merge.rules import DEFAULT_RULES, MergeRules
from stillframe._records.record import Record
from stillframe._sources.files.gzipped import is_gzip, require_bounded
from stillframe._sources.files.line_rules import LineRules
from stillframe._sources.files.splicing import Splicer
from stillframe._storage.file_names import stored_name

_HEAD_BYTES = 64 * 1024
# In a layout: the names of the additions that were read.
ADDITIONS_NOTE = "additions"
# In a layout: the first release gave other records for these files.
CORRECTED_NOTE = "corrected"
# In a layout: what stands between the words of a line. A merge by line must not mix two kinds.
SEPARATOR_NOTE = "separator"


def plain_name(name: str) -> PurePosixPath:
    """Return a file's name as formats compare it: in lower case, without a final `.gz`."""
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
        """Open the file for reading, and unzip it if it is gzipped."""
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

    @cached_property
    def scores(self) -> dict[str, int]:
        """What each format's `recognises` has said of this file so far."""
        return {}

    def error(self, cause: str, *, line: int | None = None, hint: str | None = None) -> SourceError:
        """Return an error that names this file and, if it is given, the line."""
        if self.path.is_file() and not self.path.stat().st_size:
            # This says more than whatever the parser failed to find.
            cause, line = "the file is empty", None
        place = self.name if line is None else f"{self.name}, line {line}"
        return SourceError(f"{place}: {cause}.", hint=hint)


@dataclass(frozen=True)
class Excerpt(InputFile):
    """Some lines of a file, held in memory. A format with `line_rules` reads it like the file."""

    text: bytes

    @cached_property
    def head(self) -> bytes:
        return self.text[:_HEAD_BYTES]

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.text)


@dataclass(frozen=True)
class Addition:
    """Collections that a format's reader did not always read. See `_sources/additions.py`.

    They belong to their own format: they are left out of exports to others, and wherever masking
    applies, since they may repeat a masked field's text under another name.

    `has_file` picks the files that became members with it. If it is None, older versions have all
    that it reads among their originals. `name` is stored, and is what messages call it.
    """

    name: str
    has_collection: Callable[[str], bool]
    has_file: Callable[[str], bool] | None = None


# Tables, by name, in which a reader keeps what it has worked out.
Memo = defaultdict[str, dict[Any, Any]]


@dataclass
class Reading:
    """The settings that a reader gets, and what it reports besides records.

    `options` are those that the user gave. `layout` is the reader's note to the same
    format's writer (column order, dialect, prefixes, member names). It is small, and is stored
    outside the state's hash. `keyed_by` says how entities are identified, if not by their ids.
    `key` names the fields that the repository will identify them by, if the user chose any.

    A `memo` is shared by readings of versions of one file with the same options, so that what the
    versions have in common is worked out once. Their records may then be the same objects.

    `additions` names those that may be read. None stands for all.

    `earlier_layout` is that of another version of the same source, if there is one. A reader that
    must guess keeps to what it guessed then, so that the two versions compare.

    A reader with `line_rules` sets `has_merged_lines` if it took two lines for the same one.
    """

    options: Mapping[str, str] = field(default_factory=dict)
    salvage: bool = False
    layout: dict[str, Any] = field(default_factory=dict)
    keyed_by: str | None = None
    warnings: list[str] = field(default_factory=list)
    memo: Memo | None = None
    key: Sequence[str] = ()
    additions: Collection[str] | None = None
    has_merged_lines: bool = False
    earlier_layout: Mapping[str, Any] = field(default_factory=dict)

    def takes(self, addition: Addition) -> bool:
        """Return whether to read an addition, and note that. Ask even if there is none to read."""
        if self.additions is not None and addition.name not in self.additions:
            return False
        self.layout[ADDITIONS_NOTE] = sorted({*self.layout.get(ADDITIONS_NOTE, ()), addition.name})
        return True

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
        """Yield a collection's records, in any order. `keys.id_of(record.key)` is a record's id.

        `local_id` is set only if this format's reader set it. After a merge it may be missing
        from some records or repeated.
        """


class Output(Protocol):
    """Where a writer writes. Nothing reaches the target until it has been read back."""

    @property
    def file_name(self) -> str | None:
        """The target's name if it is a single file, or None if it is a folder."""

    def create(self, name: str) -> IO[bytes]:
        """Return a stream for one file, which the writer closes. A `.gz` name is zipped.

        For a single file, `name` is `file_name`. In a folder that is being updated, members
        that the writer does not create stay as they are.
        """

    def report_loss(self, description: str) -> None:
        """Report a loss that reading the records back would not reveal."""


def on_use(module: str, function: str) -> Callable[..., Any]:
    """Return a function that imports `module` when it is called, so start-up stays fast."""

    def call(*arguments: Any) -> Any:
        return getattr(importlib.import_module(module), function)(*arguments)

    return call


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """A file format. Its module exposes it as `FORMAT`, and `registry.py` lists the module.

    `recognises` scores a file by its name and first bytes: 0 is no match, 1 is a match by name or
    a weak one, 2 is a match by content, and 3 beats a more general format that scores 2. In a
    folder, the files that it recognises are the format's members, unless `members` picks them.

    `members` is for formats that are a folder. Given the files directly in a folder, it returns
    those that belong to it, or none if the folder is something else.

    `subfolder` names a folder inside it whose files, at any depth, are members too. They are
    captured and restored as bytes, and `splice` may edit them. With `has_workspaces`, `members`
    also picks from each folder directly inside it.

    `read` gets files in name order, may yield records in any order, and streams. It raises
    `InputFile.error` for bad input.

    `write` builds files from records. A text format needs none: a restore writes its originals, a
    revert merges by line or splices, and anything else is refused.

    `splice` edits files in place; see `splicing.py`. Without it, they are merged by line or
    written anew. `merge_rules` tells the merge what the format's values are.

    `line_rules` is given the files and the options. If it returns rules, a capture may parse only
    the lines that changed, or share the lines out among processes; see `line_rules.py`.

    `base64_after` is given a member's name, and returns the text that a long run of base64 follows
    in it, if one does. A large file's run is stored decoded, so that its versions share more.

    `without_leftovers` returns a spliced file without what it still keeps of the old values.

    `additions` lists what `read` has learned to read since the format was first released.
    `was_misread` says whether that release may have read some files as other records than `read`
    gives today; see `_sources/corrections.py`.

    `overlapped_by` names a more general format, which reads more of some of the same files. A
    source that was read in one of the two stays in it, so an unchanged file is still unchanged.
    `once_read_as` names the format that the first release took some of these folders for. A source
    that was read in that one stays in it too, until the user chooses this one.

    `losses_of_edit` is given the layout, and returns the losses from editing records that reading
    them back would not reveal. `warnings_of_merge` is given the layouts of a merge's base, of the
    side that came in, and of the result.

    `suffixes` choose the format of a new file. `options` maps each accepted option to its help.
    `keeps_keys` marks a format that stores records exactly as the state has them, so `key`
    is not undone before writing. `fills_folder` marks one that can write several files.
    `shares_suffixes` marks one whose suffixes are just as usual on files that hold no graph: in a
    folder, a name alone does not make a member, unless an option says how to read the file.
    `has_columns` marks one in which a line only suits the header that it was written under.
    `is_binary` marks one that is never merged by line, and can hold no conflict markers.
    `binary_suffixes` are those of its files that have no text to keep, if only some are so.
    `is_often_a_copy` marks one that is often kept beside the same graph in another format: it is
    a folder's format only if there is no other.
    """

    name: str
    recognises: Callable[[InputFile], int]
    read: Callable[[Sequence[InputFile], Reading], Iterator[Record]]
    write: Callable[[Content, Output], None] | None = None
    splice: Splicer | None = None
    merge_rules: MergeRules = DEFAULT_RULES
    line_rules: Callable[[Sequence[InputFile], Mapping[str, str]], LineRules | None] | None = None
    losses_of_edit: Callable[[Mapping[str, Any]], list[str]] = lambda layout: []
    was_misread: Callable[[Sequence[InputFile], Mapping[str, str]], bool] = lambda files, options: (
        False
    )
    base64_after: Callable[[str], bytes | None] = lambda name: None
    without_leftovers: Callable[[bytes], bytes] = lambda content: content
    additions: tuple[Addition, ...] = ()
    warnings_of_merge: Callable[..., list[str]] = lambda base, theirs, result: []
    overlapped_by: str | None = None
    members: Callable[[Sequence[InputFile]], Sequence[InputFile]] | None = None
    subfolder: str | None = None
    has_workspaces: bool = False
    suffixes: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    keeps_keys: bool = False
    fills_folder: bool = False
    shares_suffixes: bool = False
    once_read_as: str | None = None
    has_columns: bool = False
    is_binary: bool = False
    binary_suffixes: tuple[str, ...] = ()
    is_often_a_copy: bool = False
