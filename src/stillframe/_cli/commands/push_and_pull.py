"""The commands `push` and `pull`."""

from typing import Any

from rich.filesize import decimal

from stillframe._api.short_ids import short_id
from stillframe._cli import parameters
from stillframe._cli.conflict_dialogue import conflict_options, decided_lines, showing_ways_forward
from stillframe._cli.declarations import (
    PATH,
    Decorator,
    argument,
    converted,
    flag,
    option,
    together,
)
from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.formatting import count, label, place
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.secret_files import read_secret
from stillframe._cli.terminal import print_json, say, say_lines, warn
from stillframe._operations.transfer.results import Transfer

_transfer_parameters = together(
    argument(
        "remote",
        "A folder, another repository, a postgresql:// address or s3://BUCKET/PREFIX.",
        type=PATH,
    ),
    flag("--deletions", "Also delete the snapshots that the sender has deleted."),
    flag("--revive", "Also copy what the receiver has deleted or let expire."),
    flag("--heal", "Reread all that the receiver has, and replace damage."),
    flag("--replace", "Make the receiver follow the sender's erasures. This cannot be undone."),
    flag("--discard", "With --replace, give up what the receiver has and cannot keep."),
)


def _passphrase_file(names: str, help: str) -> Decorator:
    """Declare an option that names a file, of which the command receives the text."""
    return converted(
        option(names, "FILE", help, type=PATH),
        lambda path: None if path is None else read_secret(path, "passphrase"),
    )


_passphrase = _passphrase_file(
    "--passphrase-file passphrase",
    "Holds an encrypted remote's passphrase. Default: $STILLFRAME_PASSPHRASE.",
)


@command("push")
@_transfer_parameters
@flag("--encrypt", "Make a new folder or bucket an encrypted one.")
@_passphrase
@_passphrase_file(
    "--new-passphrase-file new_passphrase",
    "Change the remote's passphrase to the one in this file.",
)
def push(call: Invocation, remote: str, **flags: Any) -> None:
    """Copy the history that a remote lacks. Run it again to resume.

    Examples:
      stillframe push /mnt/backup/graph
      stillframe push s3://backups/graph --encrypt --passphrase-file ~/passphrase
      stillframe push postgresql://ada@db.example.com/team --timeline main
    """
    with call.open() as repo:
        result = repo.push(remote, **flags)
    _report(call, result, "Pushed", "to")
    if flags["new_passphrase"] and not call.as_json:
        say("The passphrase was changed.")


@command("pull")
@_transfer_parameters
@parameters.unlimited
@flag("--merge", "Join a timeline on which each side has new versions.")
@conflict_options
@_passphrase
def pull(call: Invocation, remote: str, **flags: Any) -> None:
    """Copy the history that this repository lacks, starting one if there is none.

    No source is written: `stillframe restore head --to FILE` does that.

    Examples:
      stillframe pull s3://backups/graph
      stillframe pull /mnt/backup/graph --heal
      stillframe pull s3://backups/graph --merge
    """
    with call.open(create=True) as repo, showing_ways_forward(call, flags["conflicts"]):
        result = repo.pull(remote, **flags)
    _report(call, result, "Pulled", "from")


def _report(call: Invocation, result: Transfer, verb: str, preposition: str) -> None:
    warn(*result.warnings)

    if call.as_json:
        print_json(result)
    else:
        kind = "the encrypted remote " if result.encrypted else ""
        _describe(result, verb, f"{preposition} {kind}{place(result.remote)}")

    if result.unhealed:
        exit_with(ExitStatus.FOUND)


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
    if result.replaced:
        receiver = "The remote" if verb == "Pushed" else "This repository"
        say(f"{receiver} has followed the erasure, and its old history is deleted.")
    for snapshot in result.deleted:
        say("  Deleted ", label(snapshot))
    for version in result.merged:
        say(f"Merged timeline {version.timeline} as {short_id(version.id)}. A push shares it.")
    say_lines(decided_lines(result.conflicts))
