"""`restore` and `revert`."""

from typing import Annotated

import typer

from stillframe._cli import arguments as arg
from stillframe._cli.invocation import Invocation
from stillframe._cli.usage_hints import if_files_are_taken_for_refs
from stillframe._cli.writing_out import Dialogue, WritingOptions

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
    head_only: HeadOnly = False,
    *,
    writing: WritingOptions,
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
    advice = "`stillframe restore head` puts back what was last captured."
    with if_files_are_taken_for_refs([ref], advice), call.open() as repo:
        Dialogue(call, writing).run(
            repo.restore, ref, to=to, only=only or (), message=message, head_only=head_only
        )


def revert(
    ctx: typer.Context,
    ref: Annotated[
        str, arg.ref_argument("The version to undo, or A..B for those after A up to B.")
    ],
    message: arg.Message = None,
    head_only: HeadOnly = False,
    *,
    writing: WritingOptions,
) -> None:
    """Undo one change, and keep later ones.

    If a later change touched the same field, the conflicts are named and nothing is changed.

    Examples:
      stillframe revert head~3
      stillframe revert before-ingest..after-ingest --dry-run
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        Dialogue(call, writing).run(repo.revert, ref, message=message, head_only=head_only)
