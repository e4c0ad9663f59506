"""A progress bar on stderr, for long work on a terminal."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from stillframe._cli.terminal import console, is_terminal, visible

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.5


class ProgressBar:
    """The library reports progress to this. The bar appears after a delay; `clear` erases it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: tuple[str, int, int | None] = ("", 0, None)
        self._timer: threading.Timer | None = None
        self._display: Progress | None = None

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if not is_terminal(stderr=True):
            return

        with self._lock:
            self._latest = (stage, done, total)
            if self._timer is None:
                self._timer = threading.Timer(_DELAY_SECONDS, self._appear)
                self._timer.daemon = True
                self._timer.start()
            self._update()

    def clear(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._display:
                self._display.stop()
            self._timer = self._display = None

    def _appear(self) -> None:
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        with self._lock:
            if self._timer is not threading.current_thread():
                return
            self._display = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TextColumn("{task.fields[count]}"),
                TimeElapsedColumn(),
                console=console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._update()
            self._display.start()

    def _update(self) -> None:
        display = self._display
        if display is None:
            return

        stage, done, total = self._latest
        count = f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
        if [task.description for task in display.tasks] != [visible(stage)]:
            for task_id in display.task_ids:
                display.remove_task(task_id)
            display.add_task(visible(stage), total=total, count=count)
        display.update(display.task_ids[0], completed=done, total=total, count=count)
