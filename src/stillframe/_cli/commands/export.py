"""`export`."""

from typing import Annotated

import typer

from stillframe._cli import arguments as arg
from stillframe._cli import masking_options as masks
from stillframe._cli.invocation import Invocation
from stillframe._cli.writing_out import Dialogue


def export(
    ctx: typer.Context,
    ref: arg.Ref,
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A file, a folder or a neo4j:// address.")
    ],
    format: arg.Format = None,
    options: arg.FormatOptions = None,
    patterns: masks.Patterns = None,
    fields: masks.Fields = None,
    lossy: arg.Lossy = False,
    allow_masked: masks.AllowMasked = False,
    safety_file: masks.SafetyFile = None,
    dry_run: arg.DryRun = False,
    whole: arg.Whole = False,
    yes: arg.Yes = False,
) -> None:
    """Write a snapshot in any format. Head does not move.

    What the format cannot carry is listed, and nothing is written without --lossy. Whatever the
    target holds is first kept in a safety snapshot.

    Examples:
      stillframe export before-ingest graph.graphml
      stillframe export head tables/ --format csv
      stillframe export head graph.ttl.gz --lossy
    """
    call = Invocation.of(ctx)
    dialogue = Dialogue(call, asks="://" in target and not yes, dry_run=dry_run, whole=whole)
    with call.open() as repo:
        result = repo.export(
            ref,
            target,
            format=format,
            options=arg.format_options(options),
            mask=masks.rules_of(patterns, fields),
            lossy=lossy,
            allow_masked=allow_masked,
            safety_file=safety_file,
            dry_run=dry_run,
            confirm=dialogue.confirm,
        )
        dialogue.report(result)
