"""`download` and `upload`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from stillframe._api.json_forms import to_json
from stillframe._cli import arguments as arg
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import print_json, say
from stillframe._cli.wording import contents, label

Archive = Annotated[str, typer.Argument(metavar="FILE", help="The archive.")]


def download(
    ctx: typer.Context,
    ref: arg.Ref,
    file: Archive,
    plain: Annotated[bool, arg.option("--no-compress", help="Do not compress it.")] = False,
) -> None:
    """Write a snapshot as one compressed, self-verifying archive.

    Examples:
      stillframe download release-1 release-1.stillframe
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        snapshot = repo.snapshots.download(ref, file, compress=not plain)

    if call.as_json:
        print_json(to_json(snapshot))
    else:
        say("Wrote ", label(snapshot), f" to {file}, {decimal(Path(file).stat().st_size)}.")


def upload(ctx: typer.Context, file: Archive, unlimited: arg.Unlimited = False) -> None:
    """Check an archive and add its snapshot. No head moves, and no source is written.

    Examples:
      stillframe upload release-1.stillframe
      stillframe restore release-1 --to graph.graphml
    """
    call = Invocation.of(ctx)
    with call.open(create=True) as repo:
        snapshot = repo.snapshots.upload(file, unlimited=unlimited)

    if call.as_json:
        print_json(to_json(snapshot))
        return

    say("Snapshot ", label(snapshot), f": {contents(snapshot.counts)}")
    if snapshot.existed:
        say("This is the same snapshot as before.")
    else:
        command = call.command_line(("restore", snapshot.name or snapshot.id, "--to", "TARGET"))
        say((f"To write it out: {command}", "dim"))
