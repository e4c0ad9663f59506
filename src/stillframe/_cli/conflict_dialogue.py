"""The options that decide conflicts, and what a person is told of those that arose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.text import Text

from stillframe._cli.declarations import PATH, option, together
from stillframe._cli.formatting import count
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import line
from stillframe._errors import Conflict, verbatim
from stillframe._merge.conflicts import DecidedConflict, MergeConflict
from stillframe._operations.explain.story.names import field_name
from stillframe._operations.explain.story.value_text import shortened, spelled

_MAX_SHOWN = 10
_USUAL_FILE = "conflicts.json"

conflict_options = together(
    option(
        "--on-conflict",
        "[FIELD=]CHOICE",
        "stop (the default), keep what is there now, or take what comes in."
        " For a FIELD also union, max or min; repeatable.",
        multiple=True,
    ),
    option("--conflicts", "FILE", "Write the conflicts as JSON.", type=PATH),
    option("--resolve", "FILE", "Read them back, with a choice or a value for each.", type=PATH),
)


@contextmanager
def showing_ways_forward(call: Invocation, conflicts_file: str | None) -> Iterator[None]:
    """If the block stops at undecided conflicts, put the commands that go on into its hint."""
    try:
        yield
    except Conflict as error:
        if error.details:
            error.hint = _ways_forward(call, error, conflicts_file)
        raise


def _ways_forward(call: Invocation, error: Conflict, conflicts_file: str | None) -> str:
    def again(*more: str, without: Sequence[str] = ()) -> str:
        return call.command_line([*call.arguments(without=without), *more])

    lines = []
    if "follow_renames=" in (error.hint or ""):
        lines += [
            "This undoes a rename. To move the later edges and edits to the old name:",
            f"  {again('--follow-renames')}",
        ]
    lines += [
        "To leave these as they are now, and do the rest (with `take`, they are overwritten):",
        f"  {again('--on-conflict', 'keep')}",
    ]
    file = conflicts_file or _USUAL_FILE
    if conflicts_file is None:
        lines += ["To decide each on its own, list them:", f"  {again('--conflicts', file)}"]
    lines += [
        f'Add a "choice" (keep or take) or a "value" to each in {file}, and run:',
        f"  {again('--resolve', file, without=['conflicts', 'resolve'])}",
    ]
    return verbatim("\n".join(lines))


def decided_lines(
    decided: Sequence[DecidedConflict], *, is_plan: bool = False, whole: bool = False
) -> Iterator[Text]:
    """Yield a line for each conflict that was decided or, in a plan, would be."""
    if not decided:
        return

    verb = "would be" if is_plan else "was" if len(decided) == 1 else "were"
    yield line(f"{count(len(decided), 'conflicts')} {verb} decided:")
    shown = decided if whole else decided[:_MAX_SHOWN]
    for each in shown:
        conflict = each.conflict
        value = "(absent)" if each.value is MergeConflict.ABSENT else spelled(each.value)
        yield line(
            f"  {each.choice:5}  ",
            (conflict.key, "bold"),
            f"  {field_name(conflict.path)}" if conflict.path else "",
            f"  {value if whole else shortened(value)}",
            (f"  ({conflict.kind})", "dim"),
        )
    if hidden := len(decided) - len(shown):
        yield line((f"  … and {hidden:,} more. --conflicts FILE lists them all.", "dim"))
