"""`watch`."""

import json
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from stillframe._api.json_forms import to_json
from stillframe._cli import arguments as arg
from stillframe._cli.invocation import Invocation
from stillframe._cli.passwords import hide_passwords
from stillframe._cli.reading_options import ReadingOptions
from stillframe._cli.retention_options import RetentionOptions
from stillframe._cli.terminal import say, tell, warn
from stillframe._cli.wording import contents, count, label, local_time, version_changes
from stillframe._operations.watch.polling import INTERVAL_SECONDS, SETTLE_SECONDS, Look
from stillframe._values import times

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def watch(
    ctx: typer.Context,
    sources: arg.Sources = None,
    tags: arg.Tags = None,
    message: arg.Message = None,
    settle: Annotated[
        float,
        arg.option("--settle", metavar="SECONDS", help="How long files must have been left alone."),
    ] = SETTLE_SECONDS,
    interval: Annotated[
        float,
        arg.option("--interval", metavar="SECONDS", help="Look this often, even with no notice."),
    ] = INTERVAL_SECONDS,
    *,
    reading: ReadingOptions,
    keeping: RetentionOptions,
) -> None:
    """Snapshot a source after each settled change, until Ctrl-C or SIGTERM.

    A file that is half written is waited out. A database is read every --interval. With a rule of
    retention, the timeline is pruned after each snapshot. --json prints one snapshot a line.

    Examples:
      stillframe watch memory.jsonl
      stillframe watch rag_storage/ --settle 10 --keep-last 20 --keep-daily 7
      stillframe watch neo4j://localhost --interval 600
    """
    call = Invocation.of(ctx)
    retention = keeping.retention()

    with _stop_on_signal() as stop, call.open(create=bool(sources)) as repo:
        looks = repo.watch(
            sources or (),
            description=message,
            tags=tags or (),
            retention=retention,
            settle_seconds=settle,
            interval_seconds=interval,
            stop=stop,
            **reading.keywords(),
        )
        for number, look in enumerate(looks):
            call.progress.clear()
            _report(call, look)
            if number == 0:
                what = ", ".join(sources or ["the timeline's source"])
                tell(hide_passwords(f"Watching {what}"), ". Ctrl-C stops.")
    tell("Stopped.")


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """The first signal lets a snapshot under way finish. A second one abandons it."""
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

    for warning in look.capture.warnings:
        warn(warning)
    snapshot, version = look.capture.snapshot, look.capture.version
    if call.as_json:
        print(json.dumps(to_json(snapshot)), flush=True)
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
