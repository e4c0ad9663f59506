"""What a live source implements.

A live source is a store that is changed record by record, on a server or on disk. It reads
records, applies changes, and says what it cannot hold. Everything else is the repository's job:
storing, comparing, masking, the safety snapshot, and the journal of an interrupted restore.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stillframe._errors import Conflict, InvalidInput, StorageError, with_hint
from stillframe._merge.rules import DEFAULT_RULES, MergeRules
from stillframe._records.record import Record, RecordChange
from stillframe._sources.files.interface import Content, Reading

# It is called with the number of steps that are committed, and the total number of steps.
WriteProgress = Callable[[int, int], object]

# A source need not describe more of the changes that it refuses than this.
MAX_REFUSALS = 100


class ChangedWhileReading(Conflict):
    """The source was written to during a capture, so the records may mix several moments."""


class PartlyWritten(StorageError):
    """Writing stopped after some changes had been, or may have been, committed."""


def report_change_while_reading(location: str, reading: Reading) -> None:
    """Raise `ChangedWhileReading`, or only warn if the reading is to salvage what it can."""
    if not reading.salvage:
        raise ChangedWhileReading(f"{location} changed while it was being read.")
    reading.warn(not_point_in_time(location))


def not_point_in_time(location: str) -> str:
    """Return the warning for a capture that may mix moments. It is stored, so it cannot change."""
    return (
        f"{location} was written to all the while it was read, so this capture is not"
        " point-in-time."
    )


def written_since_read(subject: str) -> Conflict:
    """Return the error for a write that finds a store, or a part of it, changed by another."""
    return Conflict(
        f"{subject} was written to after it was read. Nothing was changed.",
        hint="Run the same command again.",
    )


def kept_writes_of_others(location: str) -> str:
    """Return the warning for a write that went through while others changed other records."""
    fact = f"Others wrote to {location} meanwhile. Their changes were kept;"
    return with_hint(fact, "`repo.status()` lists them.")


@dataclass
class Translation:
    """What `LiveSource.translate` reports besides records.

    `refusals` stop the write. `losses` name what was left out or altered, and stop the write
    unless the user accepts them. `remarks` name harmless choices, and are shown as warnings.
    """

    refusals: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class LiveSource(ABC):
    """A connection to one store. A subclass must have `read` and `apply`.

    A capture calls `read`. A write calls `read`, then `translate` if the content has another
    format or other keys, then `expect`, `refusals`, `apply` and `side_effects`. Both end with
    `close`.

    `accepts_losses` is set before a write. It is for a loss that shows only once it is written.
    """

    accepts_losses = False

    @abstractmethod
    def read(self, reading: Reading, key: Sequence[str]) -> Iterator[Record]:
        """Yield every record, with entities identified by the fields in `key` if there are any.

        Set `reading.keyed_by` to say what identifies them. If the store changes meanwhile, raise
        `ChangedWhileReading`, unless `reading.salvage` asks for a warning instead.
        """

    def translate(
        self, content: Content, notes: Translation, *, is_capture: bool
    ) -> Iterator[Record]:
        """Yield the records that the last `read` would have given, had the store held `content`.

        `is_capture` says that the content was read from a store of this same format. Unless this
        is overridden, the store refuses such content.
        """
        reason = "were keyed in another way" if is_capture else "come from another kind of source"
        notes.refusals.append(f"the records {reason}")
        return iter(())

    def expect(self, *, is_whole: bool) -> None:  # noqa: B027 (few stores need it)
        """Learn whether the coming changes restore a whole state, or leave the rest as it is."""

    def refusals(self, changes: Iterable[RecordChange]) -> list[str]:
        """Describe each change that the store could not hold. Nothing is written."""
        return []

    @abstractmethod
    def apply(self, changes: Iterable[RecordChange], progress: WriteProgress | None) -> list[str]:
        """Make and check changes that start from the last `read`, and return any warnings.

        After any `StillframeError` other than `PartlyWritten`, the store must be as it was.
        """

    def side_effects(self) -> Iterable[RecordChange]:
        """Return how the store differs from what `apply` was asked for, as through a trigger.

        Each change leads from the record that was expected to the one that is there.
        """
        return ()

    def close(self) -> None:  # noqa: B027 (most stores need it, but not all)
        """Release the connection and any temporary files."""


def _without_login(address: str, credentials: Mapping[str, str]) -> str:
    scheme, _, place = address.partition("://")
    if "@" in place or "?" in place:
        raise InvalidInput("This kind of address cannot have a login or a query.")
    return f"{scheme.lower()}://{place}"


@dataclass(frozen=True, kw_only=True)
class LiveFormat:
    """One kind of live source. Its module exposes it as `FORMAT`, and `registry.py` lists it.

    Importing that module must import no driver: `open` does that.

    A store on a server needs `schemes` and `open`:

    - `schemes` are the schemes of its addresses, in lower case. The first is shown in messages.
    - `locate(address, credentials)` checks an address as the user typed it, and returns the
      location to record: the one spelling of that place, with no password in it. Its errors must
      not repeat the address, which may hold a password. It contacts nothing. The default refuses
      an address with a login or a query.
    - `open(location, credentials, options)` returns a connection to a recorded location.

    A store on disk needs `recognises` and `open_paths`:

    - `recognises(paths)` says whether the existing files or folders that the user named are such a
      store, by their content. It is asked about every source on disk, so it must be quick, import
      no driver, and change nothing.
    - `open_paths(paths, options)` returns a connection to the absolute paths, in no certain order.
      A path can be missing only before a write. Then `read` yields nothing and `apply` creates the
      store, or else either raises an error.

    `credential_prefixes` begin the names of the environment variables that it needs. `locate`
    and `open` get those credentials and no others.

    `options` maps each accepted option to its help. `merge_rules` says what its values are.
    `takes_key` says that `read` uses its `key`; without it, a key is refused.
    """

    name: str
    schemes: tuple[str, ...] = ()
    locate: Callable[[str, Mapping[str, str]], str] = _without_login
    open: Callable[[str, Mapping[str, str], Mapping[str, str]], LiveSource] | None = None
    recognises: Callable[[Sequence[Path]], bool] | None = None
    open_paths: Callable[[Sequence[Path], Mapping[str, str]], LiveSource] | None = None
    credential_prefixes: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    merge_rules: MergeRules = DEFAULT_RULES
    takes_key: bool = False

    def __post_init__(self) -> None:
        is_paired = bool(self.schemes) == bool(self.open)
        is_paired = is_paired and bool(self.recognises) == bool(self.open_paths)
        if not is_paired or not (self.open or self.open_paths):
            raise InvalidInput(
                f"The source {self.name} needs schemes and open, or recognises and open_paths."
            )
