"""The command `check`."""

from pathlib import Path
from typing import Any

from stillframe._cli import parameters
from stillframe._cli.check_text import check_lines, damage_as_storage_error
from stillframe._cli.declarations import PATH, flag, option
from stillframe._cli.diff_sides import sides_named
from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import print_json, say_lines, warn
from stillframe._cli.usage_hints import path_exists
from stillframe._core.check_results import Check
from stillframe._errors import NotFound


@command("check")
@parameters.ref(
    "old", "The REF, file or folder before. Default: head.", metavar="[A]", default=None
)
@parameters.ref("new", "The one after. Default: the source.", metavar="[B]", default=None)
@option("--rules", "FILE", "The rules, in TOML.", type=PATH, required=True)
@flag("--all -a whole", "Name up to 1,000 records for each limit, not 10.")
@parameters.file_format
def check(call: Invocation, old: str | None, new: str | None, whole: bool, **how: Any) -> None:
    """Apply rules to a change, and name the records that break them. Nothing is stored.

    Exits with 1 if a rule fails, and with 2 or more after an error. Two files or folders need no
    repository, and one alone is compared with head. Each [[rule]] chooses records by collection,
    type, field and where, and sets max_removed, max_added, max_modified, min_count or max_dangling
    to a number or a percentage.

    Examples:
      stillframe check --rules rules.toml
      stillframe check last-release --rules rules.toml
      stillframe check old.ttl new.ttl --rules rules.toml
    """
    names = [it for it in (old, new) if it is not None]
    if old and new is None and ".." in old[1:] and not path_exists(old):
        first, _, last = old.partition("..")
        names = [first, last or "head"]

    with damage_as_storage_error():
        result = _check(call, sides_named(call, names), **how)
    call.progress.clear()

    warn(*result.warnings)
    if call.as_json:
        print_json(result)
    else:
        say_lines(check_lines(result, whole=whole))
    exit_with(ExitStatus.DONE if result.ok else ExitStatus.FOUND)


def _check(call: Invocation, sides: list[Path | str], **how: Any) -> Check:
    if len(sides) == 2 and all(isinstance(it, Path) for it in sides):
        from stillframe._api.loose_files import check_files

        return check_files(*sides, **how)

    try:
        call.location()
    except NotFound as error:
        if len(sides) < 2:
            raise NotFound(str(error), hint="Give two files, or --repo.") from None
        message = f"{sides[0]}: there is no such file or folder, and no repository for a REF."
        raise NotFound(message, hint=error.hint) from None
    with call.open() as repo:
        return repo.check(*sides, **how)
