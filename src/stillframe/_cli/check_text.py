"""Printing the result of a check, for `check`, `snap` and `watch`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.text import Text

from stillframe._api.json_forms import to_json
from stillframe._api.short_ids import short_id
from stillframe._cli.error_report import report
from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.formatting import count
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import hint, line, say_lines
from stillframe._core.check_results import Check, Failure
from stillframe._core.failed_checks import FAILED_TAG
from stillframe._errors import SnapshotCorrupted
from stillframe._operations.capture.capture import Capture
from stillframe._records.keys import RELATIONSHIPS

_MAX_RECORDS = 10
_MAX_NAME_CHARACTERS = 120
_INDENT = " " * len("FAIL  ")


def check_lines(check: Check, *, whole: bool = False, only_failed: bool = False) -> Iterator[Text]:
    for rule in check.rules:
        if not (rule.ok and only_failed):
            yield line(("ok    ", "green") if rule.ok else ("FAIL  ", "bold red"), rule.name)
        if rule.error:
            yield line(_INDENT, rule.error)
        listed = []
        for failure in rule.failures:
            yield line(_INDENT, failure.message)
            if failure.records not in listed:
                listed.append(failure.records)
                yield from _record_lines(failure, whole)

    failed, rules = sum(not it.ok for it in check.rules), count(len(check.rules), "rules")
    yield line(f"{failed:,} of {rules} failed." if failed else f"{rules} passed.")


def report_capture(call: Invocation, capture: Capture) -> None:
    """Say which rules a snapshot failed, and what can be done about it."""
    check = capture.check
    if check is None:
        return

    say_lines(check_lines(check, only_failed=True), stderr=call.as_json)
    if check.ok:
        return

    advice = f"The snapshot is stored, with the tag {FAILED_TAG}."
    if check.baseline and check.baseline.state != capture.snapshot.state:
        restore = call.command_on_timeline(["restore", short_id(check.baseline.id)])
        accept = call.command_on_timeline(["snap", "--accept"])
        advice += (
            f" `{restore}` puts back the last good state."
            f" If the change is meant, `{accept}` makes it the baseline."
        )
    hint(advice)


def snapshot_json(capture: Capture) -> dict[str, Any]:
    """Return a capture's snapshot as JSON data, with its check if it had rules."""
    data: dict[str, Any] = to_json(capture.snapshot)
    return data if capture.check is None else data | {"check": to_json(capture.check)}


@contextmanager
def damage_as_storage_error() -> Iterator[None]:
    """Exit with the status of a storage error if the block finds damage.

    Damage usually exits with 1, which a pipeline would take for a failed rule.
    """
    try:
        yield
    except SnapshotCorrupted as error:
        report(error)
        exit_with(ExitStatus.STORAGE)


def _record_lines(failure: Failure, whole: bool) -> Iterator[Text]:
    shown = failure.records if whole else failure.records[:_MAX_RECORDS]
    for record in shown:
        name = record.name
        if len(name) > _MAX_NAME_CHARACTERS and not whole:
            name = name[:_MAX_NAME_CHARACTERS] + "…"
        has_key = record.key != record.name and (whole or record.collection != RELATIONSHIPS)
        key = f"  {record.key}" if has_key else ""
        yield line(f"{_INDENT}  ", name, (key, "dim"), record.detail and f"  ({record.detail})")
    if failure.total > len(shown):
        yield line((f"{_INDENT}  … and {failure.total - len(shown):,} more", "dim"))
