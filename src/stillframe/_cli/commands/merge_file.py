"""The command `merge-file`."""

from typing import Any

from stillframe._api import loose_files
from stillframe._cli import parameters
from stillframe._cli.conflict_dialogue import conflict_options, decided_lines, showing_ways_forward
from stillframe._cli.declarations import PATH, argument, option
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import say_lines, warn


@command("merge-file")
@argument("base", "The file that both sides started from.", type=PATH)
@argument("ours", "The file to merge into. It keeps its layout.", type=PATH)
@argument("theirs", "The file whose changes come in.", type=PATH)
@option("--output", "FILE", "Write here, and leave OURS alone.", type=PATH)
@conflict_options
@parameters.file_format
def merge_file(call: Invocation, **keywords: Any) -> None:
    """Merge two versions of a file, record by record. It needs no repository.

    If the two sides clash, the conflicts are shown and nothing is changed, unless --on-conflict or
    --resolve decides them.

    Examples:
      stillframe merge-file base.ttl ours.ttl theirs.ttl
      stillframe merge-file base.csv ours.csv theirs.csv --output merged.csv
      stillframe merge-file base.ttl ours.ttl theirs.ttl --on-conflict modified=max
    """
    with showing_ways_forward(call, keywords["conflicts"]):
        result = loose_files.merge_file(**keywords)

    warn(*result.warnings)
    if not call.as_json:
        say_lines(decided_lines(result.conflicts))
    call.report(result, "Merged into ", (result.output, "bold"), ".")
