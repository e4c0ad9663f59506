"""Every error that Stillframe raises, and how to word one.

The message says what failed and whether anything changed. It may quote anything, and every front
end shows it as it is. The hint says what to do next. It is written for a Python caller, with its
code between backticks, and never names a flag or a shell command. The command line and the servers
put their own terms in place of that code (see `_api/hint_wording.py`):

    `lossy=True`                        --lossy
    `safety_file=FILE`, `only=...`      --safety-file FILE, --only
    `options={"base": IRI}`             --option base=IRI
    `stillframe.open(timeline=...)`     --timeline
    `repo.restore("head", to=TARGET)`   `stillframe restore head --to TARGET`

A warning is a single string, so one that ends in a hint is made with `with_hint(fact, hint)`.
Users' text must never be reworded: a hint that quotes any is made with `verbatim(hint)`, or with
`with_hint(quoting_part, rest)`. For warnings that are stored, see `_sources/stored_hints.py`.
"""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

import stillframe


class HintedText(str):
    """Text of which only the part from `hint_start` on may be reworded."""

    hint_start: int


def with_hint(fact: str, hint: str) -> str:
    """Join a fact and a hint. Adding to the result makes it plain text again."""
    text = HintedText(f"{fact} {hint}" if hint else fact)
    text.hint_start = len(fact)
    return text


def verbatim(hint: str) -> str:
    """Mark a hint that quotes users' text, so that no front end rewords it."""
    return with_hint(hint, "")


class StillframeError(Exception):
    """The message says what failed and whether anything changed; `hint` says what to do next."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class InvalidInput(StillframeError, ValueError):
    """An argument or a file is not acceptable."""


class UnsupportedValue(InvalidInput):
    """A value would not come back as it went in. `path` says where it is."""

    def __init__(self, message: str, *, path: str = "", hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.path = path


class LimitExceeded(InvalidInput):
    """Input is past one of the documented limits."""


class SourceError(InvalidInput):
    """A source cannot be understood."""


class DataLoss(InvalidInput):
    """The target cannot carry everything. `losses` says what would go."""

    def __init__(
        self, message: str, *, losses: Sequence[str] = (), hint: str | None = None
    ) -> None:
        super().__init__(message, hint=hint)
        self.losses = tuple(losses)


class AmbiguousRef(InvalidInput):
    """A REF matches several things, which `candidates` lists."""

    def __init__(self, message: str, *, candidates: Sequence[str] = ()) -> None:
        super().__init__(message, hint="Give a longer prefix, or a full id.")
        self.candidates = tuple(candidates)


class NotFound(StillframeError, LookupError):
    """A repository, timeline or record does not exist."""


class SnapshotNotFound(NotFound):
    """A REF names nothing, a deleted snapshot or an expired version."""


class Conflict(StillframeError):
    """The request clashes with what is there now. `conflicts` names each clash.

    After a revert or a merge, `details` holds the same clashes as data, with their three values.
    """

    def __init__(
        self,
        message: str,
        *,
        conflicts: Sequence[str] = (),
        hint: str | None = None,
        details: Sequence["stillframe.MergeConflict"] = (),
    ) -> None:
        super().__init__(message, hint=hint)
        self.conflicts = tuple(conflicts)
        self.details = tuple(details)


class SnapshotCorrupted(StillframeError):
    """Stored bytes hash to `actual` (None if they are missing or unreadable), not `expected`."""

    def __init__(
        self,
        message: str,
        *,
        expected: str | None = None,
        actual: str | None = None,
        hint: str | None = "`repo.verify()` names everything that is hurt.",
    ) -> None:
        super().__init__(message, hint=hint)
        self.expected = expected
        self.actual = actual


class StorageError(StillframeError):
    """A disk, database or server failed, is busy, or holds a format that is too new."""


class PermissionDenied(StillframeError):
    """The caller's role does not allow the action."""


class InvalidToken(PermissionDenied):
    """A token is unknown, expired or revoked."""


class FeatureNotAvailable(StillframeError):
    """The policy switches a feature off, or the extra that it needs is not installed."""


@contextmanager
def unwrapping_interrupts(kind: type[Exception]) -> Iterator[None]:
    """If an error of some kind has taken the place of a Ctrl-C, raise that Ctrl-C instead."""
    already_handled = sys.exception()
    try:
        yield
    except kind as error:
        earlier = error.__context__
        while earlier is not None and earlier is not already_handled:
            if isinstance(earlier, KeyboardInterrupt):
                raise earlier from None
            earlier = earlier.__context__
        raise


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import a module that needs an optional dependency, or say how to install that."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise FeatureNotAvailable(
            f"This needs the Python package {error.name}, which is not installed.",
            hint=f'In the Stillframe checkout, run: pip install ".[{extra}]"',
        ) from error
