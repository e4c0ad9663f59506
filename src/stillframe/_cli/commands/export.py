"""The command `export`."""

from typing import Any

from stillframe._cli import masking_options as masks
from stillframe._cli import parameters
from stillframe._cli.declarations import PATH, argument, option_group
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.restore_dialogue import RestoreDialogue, WritingOptions, writing_options


@command("export")
@parameters.ref()
@argument("target", "A file, a folder or a neo4j:// address.", type=PATH)
@parameters.format
@parameters.format_options
@option_group("mask", masks.rules_of, masks.patterns, masks.fields)
@writing_options
def export(
    call: Invocation, ref: str, target: str, writing: WritingOptions, **keywords: Any
) -> None:
    """Write a snapshot in any format. Head does not move.

    What the format cannot carry is listed, and nothing is written without --lossy. Whatever the
    target holds is first kept in a safety snapshot.

    Examples:
      stillframe export before-ingest graph.graphml
      stillframe export head tables/ --format csv
      stillframe export head graph.ttl.gz --lossy
    """
    with call.open() as repo:
        RestoreDialogue(call, writing, asks="://" in target).run(
            repo.export, ref, target, **keywords
        )
