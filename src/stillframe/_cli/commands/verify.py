"""The command `verify`."""

from stillframe._api.short_ids import short_id
from stillframe._cli.declarations import option
from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.formatting import count, label
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import hint, print_json, say
from stillframe._operations.upkeep.verification import Verification

_MAX_VERSIONS = 20


@command("verify")
@option("--expect", "VERSION", "A version, noted elsewhere, that must be there.")
def verify(call: Invocation, expect: str | None) -> None:
    """Reread every byte and the chain of versions, and name what is hurt. Nothing is written.

    Examples:
      stillframe verify
      stillframe verify --expect 3f2a9c41d07b
    """
    with call.open() as repo:
        result = repo.verify(expect=expect)

    if call.as_json:
        print_json(result)
    else:
        _describe(result)
    if not result.ok:
        exit_with(ExitStatus.FOUND)


def _describe(result: Verification) -> None:
    blocks = count(result.blocks_checked, "blocks")
    checked = f" Checked {blocks} and {count(result.versions_checked, 'versions')}."
    if result.ok:
        say(("All is intact.", "bold green"), checked)
        return

    say(("Damage was found.", "bold red"), checked)
    for problem in result.problems:
        say(f"  {problem}")
    for snapshot in result.damaged_snapshots:
        say("Hurt: snapshot ", label(snapshot))
    for version in result.damaged_versions[:_MAX_VERSIONS]:
        say(f"Hurt: version {short_id(version)}")
    if len(result.damaged_versions) > _MAX_VERSIONS:
        say(f"… and {len(result.damaged_versions) - _MAX_VERSIONS:,} more. --json lists all.")
    if result.damaged_snapshots or result.damaged_versions:
        hint("A `snap` of the same content, or an `upload` of its archive, heals a damaged block.")
