"""`restore` and `revert`."""

from typing import Annotated

import typer

from stillframe._cli import arguments as arg
from stillframe._cli import masking_options as masks
from stillframe._cli.invocation import Invocation
from stillframe._cli.writing_out import Dialogue

HeadOnly = Annotated[bool, arg.option("--head-only", help="Move head, and leave the source alone.")]


def restore(
    ctx: typer.Context,
    ref: arg.Ref,
    to: Annotated[
        str | None,
        arg.option("--to", metavar="TARGET", help="Write here instead, and leave head alone."),
    ] = None,
    only: arg.Only = None,
    message: arg.Message = None,
    dry_run: arg.DryRun = False,
    whole: arg.Whole = False,
    yes: arg.Yes = False,
    lossy: arg.Lossy = False,
    head_only: HeadOnly = False,
    allow_masked: masks.AllowMasked = False,
    safety_file: masks.SafetyFile = None,
) -> None:
    """Put a snapshot back, byte for byte, as a new version.

    What is there now is first kept in a safety snapshot, and the command that undoes the restore
    is printed.

    Examples:
      stillframe restore before-ingest
      stillframe restore head~1 --dry-run
      stillframe restore @2h --only entities:ada
      stillframe restore before-ingest --to copy.graphml
    """
    call = Invocation.of(ctx)
    dialogue = Dialogue(call, asks=not yes, dry_run=dry_run, whole=whole)
    with call.open() as repo:
        result = repo.restore(
            ref,
            to=to,
            only=only or (),
            message=message,
            dry_run=dry_run,
            lossy=lossy,
            head_only=head_only,
            allow_masked=allow_masked,
            safety_file=safety_file,
            confirm=dialogue.confirm,
        )
        dialogue.report(result)


def revert(
    ctx: typer.Context,
    ref: Annotated[
        str, arg.ref_argument("The version to undo, or A..B for those after A up to B.")
    ],
    message: arg.Message = None,
    dry_run: arg.DryRun = False,
    whole: arg.Whole = False,
    yes: arg.Yes = False,
    lossy: arg.Lossy = False,
    head_only: HeadOnly = False,
    allow_masked: masks.AllowMasked = False,
    safety_file: masks.SafetyFile = None,
) -> None:
    """Undo one change, and keep later ones.

    If a later change touched the same field, the conflicts are named and nothing is changed.

    Examples:
      stillframe revert head~3
      stillframe revert before-ingest..after-ingest --dry-run
    """
    call = Invocation.of(ctx)
    dialogue = Dialogue(call, asks=not yes, dry_run=dry_run, whole=whole)
    with call.open() as repo:
        result = repo.revert(
            ref,
            message=message,
            dry_run=dry_run,
            lossy=lossy,
            head_only=head_only,
            allow_masked=allow_masked,
            safety_file=safety_file,
            confirm=dialogue.confirm,
        )
        dialogue.report(result)
