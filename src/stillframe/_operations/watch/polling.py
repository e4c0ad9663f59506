"""`watch`, which takes a snapshot each time a source has changed and then stayed still."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from stillframe._core import recorded_locations
from stillframe._core.access import performing
from stillframe._core.context import Context, own_source
from stillframe._core.policy import Retention
from stillframe._core.snapshot_writes import Labels
from stillframe._core.transaction import Overtaken
from stillframe._errors import InvalidInput, SourceError, StillframeError
from stillframe._operations.capture import live_sources
from stillframe._operations.capture.capture import Capture, Unchanged, capture_source
from stillframe._operations.capture.plain_files import tree_of
from stillframe._operations.capture.source_choice import Location, ReadOptions, choose_source
from stillframe._operations.upkeep.retention import Pruning, prune
from stillframe._operations.watch.activity import Activity, folder_marks, store_marks
from stillframe._operations.watch.file_events import file_ticks
from stillframe._records.file_records import FILES
from stillframe._storage.rows import SourceRow


@dataclass(frozen=True, slots=True)
class Look:
    """The result of one check of the source: a `capture`, a `problem` that may pass, or neither."""

    capture: Capture | None = None
    pruning: Pruning | None = None
    problem: StillframeError | None = None


@dataclass(frozen=True, kw_only=True)
class Watcher:
    context: Context
    locations: Sequence[Location]
    how: ReadOptions
    labels: Labels
    retention: Retention | None
    settle_seconds: float
    interval_seconds: float
    stop: threading.Event

    def looks(self) -> Iterator[Look]:
        """Yield the first check of the source, then each that finds a change or a new problem."""
        if not (0 <= self.settle_seconds < math.inf and 0 < self.interval_seconds < math.inf):
            raise InvalidInput("The time to settle cannot be negative, nor the interval zero.")

        paths, is_live = self._place()
        store = Activity(lambda: store_marks(paths)) if is_live else None
        plain = None if is_live else self._plain_source()
        if store:
            ticks = store.ticks(self.stop)
        elif plain:
            ticks = Activity(lambda: folder_marks(tree_of(self.context, plain))).ticks(self.stop)
        else:
            ticks = file_ticks(paths, self.stop)

        # Check a database at once, but let files settle first, since a write may be under way.
        due_at = time.monotonic() + (0 if is_live else self.settle_seconds)
        # A busy database never settles, and need not, since it is read at one moment.
        latest_at = due_at if is_live else math.inf
        last: Look | None = None
        how = self.how

        for has_changed in ticks:
            now = time.monotonic()
            if has_changed:
                due_at = min(now + self.settle_seconds, latest_at)
            if now < due_at or self.stop.is_set():
                continue

            try:
                look = self._look([] if is_live or plain else paths, how)
                how = replace(how, gate=replace(how.gate, is_strict=False))
            except Overtaken:
                due_at = time.monotonic() + self.settle_seconds
                continue
            except StillframeError as error:
                # At the start, wait only for a bad file to be fixed. Other errors will not pass.
                if last is None and not (paths and isinstance(error, SourceError)):
                    raise
                look = Look(problem=error)

            if store and not look.capture:
                store.pass_over()
            due_at = time.monotonic() + self.interval_seconds
            latest_at = due_at if is_live or plain else math.inf
            is_new_problem = look.problem and last and str(look.problem) != str(last.problem)
            if last is None or look.capture or is_new_problem:
                yield look
            last = look

    def _place(self) -> tuple[list[Path], bool]:
        """Return the files and folders to watch, if any, and whether the source is a live one."""
        context = self.context
        locations: Sequence[Location] = self.locations
        format = self.how.format
        if not locations:
            last = own_source(context.timeline, context.store.versions.head(context.timeline))
            source = choose_source(context, (), self.how, last)
            locations, format = recorded_locations.shown(context, source), source.format
        if any("://" in str(location) for location in locations):
            return [], True

        for location in locations:
            if not Path(location).exists():
                raise SourceError(f"{location}: there is no such file or folder.")
        is_live = live_sources.at_paths(context, locations, format) is not None
        return [Path(location).absolute() for location in locations], is_live

    def _plain_source(self) -> SourceRow | None:
        """Return the source if it is plain files. A new, empty file may yet become a graph."""
        context = self.context
        last = own_source(context.timeline, context.store.versions.head(context.timeline))
        with suppress(SourceError):
            source = choose_source(context, self.locations, self.how, last)
            if not (source.format_was_given or (last and last.format == FILES)):
                _require_content(recorded_locations.paths_of(context, source))
            return source if source.format == FILES else None
        return None

    def _look(self, paths: list[Path], how: ReadOptions) -> Look:
        context = self.context
        with performing(context, "create"):
            _require_content(paths)
            try:
                taken = capture_source(context, self.locations, how, self.labels)
            except Unchanged:
                return Look()

        if self.retention is None:
            return Look(taken)
        with performing(context, "prune"):
            return Look(taken, prune(context, self.retention, dry_run=False))


def on_own_timeline(context: Context, locations: Sequence[Location]) -> Context:
    """Pin the timeline, so that pruning spares the others and a new one does not take over."""
    timeline = context.timeline_for_new_content if locations else context.timeline
    return replace(context, chosen_timeline=timeline)


def _require_content(paths: list[Path]) -> None:
    """Refuse an empty file. It may be mid-rewrite, yet some formats read it as an empty graph."""
    for path in paths:
        if path.is_file() and not path.stat().st_size:
            raise SourceError(f"{path.name} is empty.")
