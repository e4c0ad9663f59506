"""Making a failure or a Ctrl-C say whether anything changed, and how to finish or undo it.

The disk or database that fails knows only the cause. So an action runs inside `Account`, and calls
`note_change` before each step that would outlast a failure. The latest note joins the error.
"""

import re
import threading
from types import TracebackType
from typing import NamedTuple, TypeVar

from stillframe._errors import HintedText, StillframeError, StorageError, with_hint

_Error = TypeVar("_Error", bound=StillframeError)

_NOTHING_DONE = re.compile(r"\bNothing was (changed|stored|written)\.")
_SAYS_WHAT_CHANGED = "_says_what_changed"


class Outcome(NamedTuple):
    """What is true if the action stops now. It has a hint if there is something to finish.

    `has_stored` marks one with nothing to finish, although the repository has gained something.
    """

    fact: str
    hint: str | None = None
    has_stored: bool = False


_NOTHING = Outcome("Nothing was changed.")
_COMMITTED = Outcome(
    "Some or all of the changes may have been stored.",
    "Look at `repo.log()` and `repo.audit()` before you run it again.",
)


class Account:
    """Adds the outcome to a `StorageError`, or as a note to a `KeyboardInterrupt`.

    An `OSError` becomes a `StorageError`, unless it may be from the caller's own code.
    """

    def __init__(self, action: str, *, runs_callers_code: bool = False) -> None:
        self.action = action
        self._runs_callers_code = runs_callers_code
        self.outcome = _NOTHING

    def __enter__(self) -> None:
        self._outer, _current.account = _current.account, self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        _current.account = self._outer
        if isinstance(error, KeyboardInterrupt):
            self._add_note(error)
        elif isinstance(error, StorageError) and not hasattr(error, _SAYS_WHAT_CHANGED):
            self._amend(error)
        elif isinstance(error, OSError) and not self._runs_callers_code:
            failure = storage_error(error)
            self._amend(failure)
            raise failure from error

    def _add_note(self, interrupt: KeyboardInterrupt) -> None:
        fact, hint, _ = self.outcome
        # An action inside this one, such as a callback's, may have added its own note.
        notes = getattr(interrupt, "__notes__", [])
        if hint and _NOTHING.fact in notes:
            notes.remove(_NOTHING.fact)
        if hint or not notes:
            interrupt.add_note(with_hint(fact, hint or ""))

    def _amend(self, error: StorageError) -> None:
        (fact, hint, has_stored), message = self.outcome, str(error)
        if has_stored:
            message = _NOTHING_DONE.sub(lambda _: fact, message, count=1)
        if hint:
            message = _NOTHING_DONE.sub(r"Nothing more was \1.", message)
            # The error's own hint is about its cause, which has to be mended first.
            join = with_hint if isinstance(error.hint, HintedText) else "{} {}".format
            error.hint = join(error.hint, hint) if error.hint else hint
            complete(error)
        if fact not in message and not _NOTHING_DONE.search(message):
            message = f"{message} {fact}"
        error.args = (message, *error.args[1:])


class _Current(threading.local):
    def __init__(self) -> None:
        # This one takes the notes that are made outside any action.
        self.account = Account("action")


_current = _Current()


def action() -> str:
    """Return what the caller asked for, of which the present step may be only a part."""
    return _current.account.action


def note_change(fact: str, hint: str) -> Outcome:
    """Say what may have changed from now on, and how to finish or undo it.

    Return the earlier outcome, for `take_back`.
    """
    account = _current.account
    earlier, account.outcome = account.outcome, Outcome(fact, hint)
    return earlier


def note_commit() -> Outcome:
    """As `note_change`, for a commit to a repository. A note that says more stays."""
    account = _current.account
    earlier = account.outcome
    if not earlier.hint:
        account.outcome = _COMMITTED
    return earlier


def note_untouched(fact: str, *, has_stored: bool = False) -> None:
    """Say that a target is as it was, where "nothing was changed" would claim too much."""
    account = _current.account
    if account.outcome in (_NOTHING, _COMMITTED):
        account.outcome = Outcome(fact, has_stored=has_stored)


def take_back(earlier: Outcome) -> None:
    """Go back to an earlier outcome, after a step that is known to have changed nothing."""
    _current.account.outcome = earlier


def storage_error(error: OSError) -> StorageError:
    place = f"{error.filename}: " if error.filename else ""
    return StorageError(f"{place}{error.strerror or error}.")


def complete(error: _Error) -> _Error:
    """Mark an error that itself says what changed and what to do, so that nothing is added."""
    setattr(error, _SAYS_WHAT_CHANGED, True)
    return error
