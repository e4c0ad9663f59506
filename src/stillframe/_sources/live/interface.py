"""What a live source implements.

A live source is a store that is changed record by record, such as a database server. It reads
records, applies changes, and says what it cannot hold. Everything else is the repository's job:
storing, comparing, masking, the safety snapshot, and the journal of an interrupted restore.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from stillframe._errors import Conflict, StorageError
from stillframe._merge.rules import DEFAULT_RULES, MergeRules
from stillframe._records.record import Record, RecordChange
from stillframe._sources.files.interface import Content, Reading

# It is called with the number of steps that are committed, and the total number of steps.
WriteProgress = Callable[[int, int], object]


class ChangedWhileReading(Conflict):
    """The source was written to during a capture, so the records may mix several moments."""


class PartlyWritten(StorageError):
    """Writing stopped after some changes had been, or may have been, committed."""


@dataclass
class Translation:
    """What `LiveSource.translate` reports besides records.

    `refusals` stop the write. `losses` name what was left out or altered, and stop the write
    unless the user accepts them. `remarks` name harmless choices, and are shown as warnings.
    """

    refusals: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class LiveSource(Protocol):
    """A connection to one store.

    A capture calls `read`. A write calls `read`, then `translate` if the content has another
    format or other keys, then `refusals`, and last `apply`. Both end with `close`.
    """

    def read(self, reading: Reading, key: Sequence[str]) -> Iterator[Record]:
        """Yield every record, with entities identified by the fields in `key` if there are any.

        Set `reading.keyed_by` to say what identifies them. If the store changes meanwhile, raise
        `ChangedWhileReading`, unless `reading.salvage` asks for a warning instead.
        """

    def translate(
        self, content: Content, notes: Translation, *, is_capture: bool
    ) -> Iterator[Record]:
        """Yield the records that the last `read` would have given, had the store held `content`.

        `is_capture` says that the content was read from a store of this same format.
        """

    def refusals(self, changes: Iterable[RecordChange]) -> list[str]:
        """Describe each change that the store could not hold. Nothing is written."""

    def apply(self, changes: Iterable[RecordChange], progress: WriteProgress | None) -> list[str]:
        """Make and check changes that start from the last `read`, and return any warnings.

        After any `StillframeError` other than `PartlyWritten`, the store must be as it was.
        """

    def close(self) -> None:
        """Release the connection and any temporary files."""


@dataclass(frozen=True, kw_only=True)
class LiveFormat:
    """One kind of live source. Its module exposes it as `FORMAT`, and `registry.py` lists it.

    Importing that module must import no driver: `open` does that.

    `schemes` are the schemes of its addresses, in lower case. The first is shown in messages.

    `locate(address, credentials)` checks an address as the user typed it, and returns the
    location to record: the one spelling of that place, with no password in it. Its errors must
    not repeat the address, which may hold a password. It contacts nothing.

    `open(location, credentials, options)` returns a connection to a recorded location.

    `credential_prefixes` begin the names of the environment variables that it needs. The two
    functions get those credentials and no others.

    `options` maps each accepted option to its help. `merge_rules` says what its values are.
    """

    name: str
    schemes: tuple[str, ...]
    locate: Callable[[str, Mapping[str, str]], str]
    open: Callable[[str, Mapping[str, str], Mapping[str, str]], LiveSource]
    credential_prefixes: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    merge_rules: MergeRules = DEFAULT_RULES
