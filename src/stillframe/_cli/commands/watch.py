"""The command `watch`."""

import json
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from stillframe._cli import parameters
from stillframe._cli.check_text import report_capture, snapshot_json
from stillframe._cli.declarations import option
from stillframe._cli.formatting import contents, count, label, local_time, version_changes
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.passwords import hide_passwords
from stillframe._cli.terminal import say, tell, warn
from stillframe._core.policy import INTERVAL_SECONDS, SETTLE_SECONDS
from stillframe._operations.watch.polling import Look
from stillframe._values import times

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@command("watch")
@parameters.sources
@parameters.tags
@parameters.description
@option(
    "--settle settle_seconds",
    "SECONDS",
    "How long files must have been left alone.",
    default=SETTLE_SECONDS,
    type=float,
)
@option(
    "--interval interval_seconds",
    "SECONDS",
    "Look this often, even with no notice.",
    default=INTERVAL_SECONDS,
    type=float,
)
@parameters.reading
@parameters.rules
@parameters.retention
def watch(call: Invocation, sources: Sequence[str], reading: dict[str, Any], **how: Any) -> None:
    """Snapshot a source after each settled change, until Ctrl-C or SIGTERM.

    A file that is half written is waited out. A database is read every --interval. With a rule of
    retention, the timeline is pruned after each snapshot. --json prints one snapshot a line.

    Examples:
      stillframe watch memory.jsonl
      stillframe watch rag_storage/ --settle 10 --keep-last 20 --keep-daily 7
      stillframe watch neo4j://localhost --interval 600
    """
    with _stop_on_signal() as stop, call.open(create=bool(sources)) as repo:
        for number, look in enumerate(repo.watch(sources, stop=stop, **reading, **how)):
            call.progress.clear()
            _report(call, look)
            if look.capture and look.capture.check is not None and not look.capture.check.ok:
                report_capture(call, look.capture)
            if number == 0:
                what = ", ".join(sources or ["the timeline's source"])
                tell(hide_passwords(f"Watching {what}"), ". Ctrl-C stops.")
    tell("Stopped.")


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """Yield an event that the first signal sets. A second signal abandons the work under way."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    earlier = {number: signal.signal(number, on_signal) for number in _STOP_SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _report(call: Invocation, look: Look) -> None:
    if look.problem:
        warn(f"{look.problem} Waiting for that to change.")
    if look.capture is None:
        return

    warn(*look.capture.warnings)
    snapshot, version = look.capture.snapshot, look.capture.version
    if call.as_json:
        print(json.dumps(snapshot_json(look.capture)), flush=True)
        return

    changes = version_changes(version) if version and version.parents else None
    deleted = len(look.pruning.deleted) if look.pruning else 0
    say(
        (f"{local_time(times.now())}  ", "dim"),
        label(snapshot),
        "  ",
        changes or contents(snapshot.counts),
        (f"  (pruned {count(deleted, 'snapshots')})" if deleted else "", "dim"),
    )
