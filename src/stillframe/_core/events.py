"""The events that subscribers receive after a commit."""

from collections.abc import Callable
from dataclasses import dataclass

from stillframe._core import log
from stillframe._core.check_results import Check
from stillframe._core.results import Snapshot, Version


@dataclass(frozen=True, slots=True)
class SnapshotCreated:
    snapshot: Snapshot


@dataclass(frozen=True, slots=True)
class SnapshotRestored:
    """A restore has finished.

    `snapshot` is None if a version was restored. `version` is None if head did not move.
    """

    snapshot: Snapshot | None
    version: Version | None


@dataclass(frozen=True, slots=True)
class SnapshotDeleted:
    snapshot: Snapshot


@dataclass(frozen=True, slots=True)
class CheckFailed:
    """A state broke the rules of its capture. It is stored all the same, as `snapshot`."""

    snapshot: Snapshot
    check: Check


Event = SnapshotCreated | SnapshotRestored | SnapshotDeleted | CheckFailed


class Subscribers:
    def __init__(self) -> None:
        self._callbacks: dict[object, Callable[[Event], object]] = {}

    def add(self, callback: Callable[[Event], object]) -> Callable[[], None]:
        ticket = object()
        self._callbacks[ticket] = callback

        def unsubscribe() -> None:
            self._callbacks.pop(ticket, None)

        return unsubscribe

    def tell(self, event: Event) -> None:
        for callback in list(self._callbacks.values()):
            try:
                callback(event)
            except Exception:
                log.logger().exception("A subscriber failed on %s", type(event).__name__)
