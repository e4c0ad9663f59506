"""Finding the two sides that `Repository.check` is given."""

import os
from dataclasses import replace
from pathlib import Path

from stillframe._core import failed_checks, refs
from stillframe._core.access import lasting_reader, performing
from stillframe._core.check_results import Check
from stillframe._core.context import Context, holding_of, own_source
from stillframe._core.refs import HEAD, Ref
from stillframe._core.results import short_version_id
from stillframe._errors import InvalidInput, with_hint
from stillframe._operations.capture.source_choice import ReadOptions
from stillframe._operations.capture.status import status
from stillframe._operations.check.judging import judge
from stillframe._operations.check.rules import Rules, read_rules
from stillframe._operations.explain.diffs import Diff
from stillframe._records.selection import EVERYTHING

# A REF, or a file or folder. Text is always a REF.
Side = Ref | os.PathLike[str]


def check(
    context: Context, old: Side | None, new: Side | None, given: Rules, how: ReadOptions
) -> Check:
    rules = read_rules(given)
    if isinstance(old, os.PathLike) and new is None:
        old, new = None, old

    reads_files = isinstance(old, os.PathLike) or isinstance(new, os.PathLike)
    if not reads_files and how != ReadOptions():
        raise InvalidInput("A format, a key and options are for files, and neither side is one.")

    with performing(context, "read"):
        if new is None and not own_source(context.timeline, refs.head_of(context)):
            if old is None:
                raise InvalidInput(
                    f"Timeline {context.timeline} has no source to compare head with.",
                    hint="`repo.check(REF, rules=FILE)` compares an earlier state with head.",
                )
            new = HEAD

    with performing(context, "status" if reads_files or new is None else "read"):
        result = judge(_diff(context, HEAD if old is None else old, new, how), rules)
        good = failed_checks.last_good(context, context.timeline) if old is None else None
        if good and good.holding.state != holding_of(refs.head_of(context)).state:
            warning = with_hint(
                "This compares with head, and no snapshot has passed since one failed its rules.",
                f"`repo.check({short_version_id(good.hash)!r}, rules=FILE)` compares the source"
                " with the last good state.",
            )
            return replace(result, warnings=(*result.warnings, warning))
        return result


def _diff(context: Context, old: Side, new: Side | None, how: ReadOptions) -> Diff:
    if isinstance(old, os.PathLike) or isinstance(new, os.PathLike):
        from stillframe._operations.loose_files.comparing import compare

        return compare(context, [_path_or_ref(old), _path_or_ref(new or HEAD)], how, (), EVERYTHING)

    first = refs.resolve(context, old).holding
    if new is None:
        return status(context, (), (), EVERYTHING, against=first)
    second = refs.resolve(context, new).holding
    return Diff(lasting_reader(context, first), lasting_reader(context, second))


def _path_or_ref(side: Side) -> Path | str:
    if isinstance(side, os.PathLike):
        return Path(side)
    return side if isinstance(side, str) else side.id
