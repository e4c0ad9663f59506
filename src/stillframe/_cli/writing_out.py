"""Asking about, and reporting, a restore, a revert or an export."""

from collections.abc import Callable, Iterator

from rich.text import Text

from stillframe._cli.asking import ask, can_ask, exit_declined
from stillframe._cli.diff_text import diff_lines
from stillframe._cli.invocation import Invocation
from stillframe._cli.passwords import without_password
from stillframe._cli.terminal import hint, line, print_json, say, say_lines, warn
from stillframe._cli.wording import place
from stillframe._repository.json_forms import to_json
from stillframe._repository.restoring.intent import Restore

_MORE = "--dry-run --all shows everything."


class Dialogue:
    """Pass `confirm` to the library, then its result to `report` while the repository is open."""

    def __init__(self, call: Invocation, *, asks: bool, dry_run: bool, whole: bool = False) -> None:
        self._call = call
        self._dry_run = dry_run
        self._whole = whole
        self._answer: bool | None = None
        self.confirm: Callable[[Restore], bool] | None = self._ask if asks and can_ask() else None

    def report(self, result: Restore) -> None:
        self._call.progress.clear()
        if self._answer is False:
            exit_declined()

        for warning in result.warnings:
            warn(warning)
        for loss in result.losses:
            warn(f"The format cannot carry everything: {loss}")
        undo = self._call.command_line(result.undo) if result.undo else None

        if self._call.as_json:
            print_json(to_json(result) | {"undo_command": undo})
        elif self._dry_run:
            say_lines(self._plan(result))
            say("This was a dry run. Nothing was changed.")
        elif not result.applied:
            say("There is nothing to change.")
        else:
            self._report_done(result, undo)

    def _report_done(self, result: Restore, undo: str | None) -> None:
        try:
            say((result.message, "bold"))
            if result.changes and self._answer is None:
                say_lines(diff_lines(result.changes, more=_MORE, stat=True))
            say_lines(_files(result, "Wrote", "Removed"))
            if result.target and not (result.written or result.removed or result.changes):
                say(f"{', '.join(map(place, result.target))} was already so.")
        finally:
            # The way back is printed even if counting the changes is interrupted.
            if result.safety:
                say("What was there is kept as ", (result.safety.name or "", "bold"), ".")
            if undo:
                say("To undo: ", (undo, "bold cyan"))

        repo = self._call.repo
        if undo and repo and without_password(repo) != repo:
            hint("That command leaves out the repository's password. Put it in PGPASSWORD.")

    def _plan(self, plan: Restore) -> Iterator[Text]:
        if plan.changes is not None:
            yield from diff_lines(plan.changes, more=_MORE, whole=self._whole)
            yield line()
        yield from _files(plan, "Would write", "Would remove")
        if not plan.target:
            yield line("Nothing outside the repository would be written.")

    def _ask(self, plan: Restore) -> bool:
        self._call.progress.clear()
        say_lines(self._plan(plan), stderr=True)
        for warning in (*plan.warnings, *plan.losses):
            warn(warning)
        self._answer = ask("Go ahead?")
        return self._answer


def _files(result: Restore, write: str, remove: str) -> Iterator[Text]:
    databases = [it for it in result.target if "://" in it and it not in result.written]
    for location in (*databases, *result.written):
        yield line(f"{write} {place(location)}")
    for location in result.removed:
        yield line(f"{remove} {place(location)}")
