"""`push` and `pull`."""

from typing import Annotated

import typer
from rich.filesize import decimal

from stillframe._api.json_forms import to_json
from stillframe._cli import arguments as arg
from stillframe._cli.exit_status import ExitStatus
from stillframe._cli.invocation import Invocation
from stillframe._cli.terminal import print_json, say, warn
from stillframe._cli.wording import count, label, place
from stillframe._operations.transfer.results import Transfer

Remote = Annotated[
    str,
    typer.Argument(
        metavar="REMOTE",
        help="A folder, another repository, a postgresql:// address or s3://BUCKET/PREFIX.",
    ),
]
Deletions = Annotated[
    bool, arg.option("--deletions", help="Also delete the snapshots that the sender has deleted.")
]
Revive = Annotated[
    bool, arg.option("--revive", help="Also copy what the receiver has deleted or let expire.")
]
Heal = Annotated[
    bool, arg.option("--heal", help="Reread all that the receiver has, and replace damage.")
]


def push(
    ctx: typer.Context,
    remote: Remote,
    deletions: Deletions = False,
    revive: Revive = False,
    heal: Heal = False,
) -> None:
    """Copy the history that a remote lacks. Run it again to resume.

    Examples:
      stillframe push /mnt/backup/graph
      stillframe push s3://backups/graph
      stillframe push postgresql://ada@db.example.com/team --timeline main
    """
    call = Invocation.of(ctx)
    with call.open() as repo:
        result = repo.push(remote, deletions=deletions, revive=revive, heal=heal)
    _report(call, result, "Pushed", "to")


def pull(
    ctx: typer.Context,
    remote: Remote,
    deletions: Deletions = False,
    revive: Revive = False,
    heal: Heal = False,
    unlimited: arg.Unlimited = False,
) -> None:
    """Copy the history that this repository lacks, starting one if there is none.

    No source is written: `stillframe restore head --to FILE` does that.

    Examples:
      stillframe pull s3://backups/graph
      stillframe pull /mnt/backup/graph --heal
    """
    call = Invocation.of(ctx)
    with call.open(create=True) as repo:
        result = repo.pull(
            remote, deletions=deletions, revive=revive, heal=heal, unlimited=unlimited
        )
    _report(call, result, "Pulled", "from")


def _report(call: Invocation, result: Transfer, verb: str, preposition: str) -> None:
    for warning in result.warnings:
        warn(warning)

    if call.as_json:
        print_json(to_json(result))
    else:
        _describe(result, verb, f"{preposition} {place(result.remote)}")

    if result.unhealed:
        raise typer.Exit(ExitStatus.FOUND)


def _describe(result: Transfer, verb: str, where: str) -> None:
    amounts = {
        "versions": result.versions,
        "snapshots": result.snapshots,
        "snapshot updates": result.updated,
        "deletions": len(result.deleted),
        "timeline heads": len(result.timelines),
        "repairs": result.healed,
    }
    copied = ", ".join(count(number, noun) for noun, number in amounts.items() if number)
    size = f" ({decimal(result.size_bytes)} before compression)" if result.blocks else ""
    say(f"{verb} {copied or 'nothing new'} {where}{size}.")
    for snapshot in result.deleted:
        say("  Deleted ", label(snapshot))
