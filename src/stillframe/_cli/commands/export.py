"""`export`."""

from typing import Annotated

import typer

from stillframe._cli import arguments as arg
from stillframe._cli import masking_options as masks
from stillframe._cli.invocation import Invocation
from stillframe._cli.writing_out import Dialogue, WritingOptions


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
    *,
    writing: WritingOptions,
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
    with call.open() as repo:
        Dialogue(call, writing, asks="://" in target).run(
            repo.export,
            ref,
            target,
            format=format,
            options=arg.format_options(options),
            mask=masks.rules_of(patterns, fields),
        )
