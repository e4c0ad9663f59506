"""The commands `restore` and `revert`."""

from typing import Any

from stillframe._cli import parameters
from stillframe._cli.declarations import PATH, flag, option
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.restore_dialogue import RestoreDialogue, WritingOptions, head_moving_options
from stillframe._cli.usage_hints import hint_if_ref_is_a_path


@command("restore")
@parameters.ref()
@option("--to", "TARGET", "Write here instead, and leave head alone.", type=PATH)
@parameters.selection
@head_moving_options
def restore(call: Invocation, ref: str, writing: WritingOptions, **keywords: Any) -> None:
    """Put a snapshot back, byte for byte, as a new version.

    What is there now is first kept in a safety snapshot, and the command that undoes the restore
    is printed.

    Examples:
      stillframe restore before-ingest
      stillframe restore head~1 --dry-run
      stillframe restore @2h --only ada
      stillframe restore before-ingest --where tenant=acme
      stillframe restore before-ingest --to copy.graphml
    """
    advice = "`stillframe restore head` puts back what was last captured."
    with hint_if_ref_is_a_path([ref], advice), call.open() as repo:
        RestoreDialogue(call, writing).run(repo.restore, ref, **keywords)


@command("revert")
@parameters.ref(help="The version to undo, or A..B for those after A up to B.")
@parameters.selection
@option("--by", "AUTHOR", "Undo only the versions of this author.")
@option("--thread", "ID", "Undo only the versions of this LangGraph thread.")
@flag("--with-derived", "Also undo what threads wrote after reading these changes.")
@flag("--follow-renames", "Move a renamed entity's later edges and edits to its old name.")
@head_moving_options
def revert(call: Invocation, ref: str, writing: WritingOptions, **keywords: Any) -> None:
    """Undo one change, and keep later ones.

    Only the text or the rows of that change are touched. If a later change is in the way, the
    conflicts are shown and nothing is changed, unless --on-conflict or --resolve decides them.

    Examples:
      stillframe revert head~3
      stillframe revert before-ingest..after-ingest --dry-run
      stillframe revert bad-import --field elev
      stillframe revert bad-import --on-conflict keep
      stillframe revert @2h..head --by cleanup-bot
      stillframe revert @2h..head --thread t7 --with-derived
    """
    with call.open() as repo:
        RestoreDialogue(call, writing).run(repo.revert, ref, **keywords)
