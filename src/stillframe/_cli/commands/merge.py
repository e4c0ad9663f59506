"""The command `merge`."""

from typing import Any

from stillframe._cli import parameters
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.restore_dialogue import RestoreDialogue, WritingOptions, head_moving_options


@command("merge")
@parameters.ref(help="The timeline, snapshot or version to bring in.")
@parameters.selection
@head_moving_options
def merge(call: Invocation, ref: str, writing: WritingOptions, **keywords: Any) -> None:
    """Join another timeline's work into this one.

    What the other side has changed since the two parted is changed here too, and in the source if
    there is one. Where the sides clash, the conflicts are shown and nothing is changed, unless
    --on-conflict or --resolve decides them. Merging again brings only what is new.

    Examples:
      stillframe merge agent-b
      stillframe merge agent-b --dry-run
      stillframe merge agent-b --type Person
      stillframe merge main --timeline agent-b --on-conflict keep
    """
    with call.open() as repo:
        RestoreDialogue(call, writing).run(repo.merge, ref, **keywords)
