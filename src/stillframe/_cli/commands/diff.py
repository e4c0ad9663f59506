"""The commands `diff` and `status`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stillframe._api.json_forms import to_json
from stillframe._api.repository import Repository
from stillframe._cli import parameters
from stillframe._cli.declarations import PATH, flag, option
from stillframe._cli.diff_sides import sides_named
from stillframe._cli.diff_text import diff_lines
from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.formatting import span
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.passwords import hide_passwords
from stillframe._cli.terminal import hint, print_json, say, say_lines, stream_json, tell, warn
from stillframe._cli.usage_hints import hint_if_ref_is_a_path
from stillframe._errors import InvalidInput
from stillframe._operations.explain.diffs import Diff

_stat = flag("--stat", "Show only the counts.")
_ignore = option("--ignore", "FIELD", "Pass over changes to a field; repeatable.", multiple=True)


@command("diff")
@parameters.ref("old", "The REF, file or folder to compare from, or A..B.", metavar="A")
@parameters.ref("new", "The one to compare to. Default: head.", metavar="[B]", required=False)
@_stat
@parameters.whole
@_ignore
@parameters.selection
@flag("--exit-code", "Exit with 1 if anything differs.")
@option("--html", "FILE", "Write the diff as one web page.", type=PATH)
@parameters.format
@parameters.key
@parameters.format_options
def diff(
    call: Invocation,
    old: str,
    new: str | None,
    stat: bool,
    whole: bool,
    exit_code: bool,
    html: str | None,
    format: str | None,
    key: str | None,
    options: dict[str, str] | None,
    **scope: Sequence[str],
) -> None:
    """Compare two snapshots, versions, files or folders, down to the field.

    Two files or folders need no repository. To see what changed in the source since the last
    snapshot, use `status`.

    Examples:
      stillframe diff before-ingest after-ingest
      stillframe diff old.ttl new.ttl
      stillframe diff @2d --stat
      stillframe diff head~1 --only entities --ignore updated_at
      stillframe diff head~1 --type airport --field elev
      stillframe diff before-ingest --html changes.html
    """
    if new is None and not old.startswith(".."):
        old, _, last = old.partition("..")
        new = last or None
    is_to_head, new = new is None, "head" if new is None else new

    sides = [old, new] if is_to_head else sides_named(call, [old, new])
    if any(isinstance(it, Path) for it in sides):
        if html:
            raise InvalidInput(
                "--html compares stored versions. `stillframe snap` each file first."
            )
        with _diff_of_files(call, sides, format=format, key=key, options=options, **scope) as found:
            _print(call, found, f"{old} → {new}", stat=stat, whole=whole)
            exit_with(ExitStatus.FOUND if exit_code and found else ExitStatus.DONE)
    if format or options or key is not None:
        raise InvalidInput("--format, --key and --option are for files, and neither side is one.")

    advice = "`stillframe status FILE` compares a file with head."
    with hint_if_ref_is_a_path([old, new], advice), call.open() as repo:
        changes = repo.diff(old, new, **scope)
        if html:
            _write_page(repo, old, new, Path(html), **scope)
        _print(call, changes, f"{old} → {new}", stat=stat or bool(html), whole=whole)
        if is_to_head and not (call.as_json or changes) and (sources := _sources_of_head(repo)):
            unread = hide_passwords(", ".join(sources))
            hint(f"That compares stored versions. `stillframe status` reads {unread} as it is now.")
        if exit_code and changes:
            exit_with(ExitStatus.FOUND)


@command("status")
@parameters.sources
@_stat
@parameters.whole
@_ignore
@parameters.selection
def status(
    call: Invocation, sources: Sequence[str], stat: bool, whole: bool, **scope: Sequence[str]
) -> None:
    """Show what changed in the source since head. Nothing is stored.

    Exits with 1 if anything differs.

    Examples:
      stillframe status
      stillframe status new-export.graphml --stat
      stillframe status || stillframe snap
    """
    with call.open() as repo:
        changes = repo.status(sources, **scope)
        heading = f"head → {', '.join(sources or _sources_of_head(repo))}"
        _print(call, changes, heading, stat=stat, whole=whole)
        if changes:
            exit_with(ExitStatus.FOUND)


@contextmanager
def _diff_of_files(call: Invocation, sides: Sequence[Path | str], **how: Any) -> Iterator[Diff]:
    from stillframe._api import loose_files

    if all(isinstance(it, Path) for it in sides):
        yield loose_files.diff_files(*sides, **how)
    else:
        with call.open() as repo:
            yield loose_files.diff_with_file(repo, sides, **how)


def _sources_of_head(repo: Repository) -> tuple[str, ...]:
    head = repo.at().version
    return head.source.locations if head and head.source else ()


def _write_page(repo: Repository, old: str, new: str, path: Path, **scope: Sequence[str]) -> None:
    from stillframe._web.diff_file import MAX_CHANGES, write_diff_file

    if not write_diff_file(repo, old, new, path, **scope):
        warn(f"The page lists the first {MAX_CHANGES:,} changes. --only narrows it.")
    tell("Wrote ", (str(path), "bold"), ".")


def _print(call: Invocation, changes: Diff, heading: str, *, stat: bool, whole: bool) -> None:
    # Counting is the long part of a large diff, so it is done while the bar can still show.
    call.progress("Comparing", 0, None)
    data = to_json(changes)
    call.progress.clear()

    warn(*changes.warnings)

    if call.as_json and stat:
        print_json(data)
    elif call.as_json:
        stream_json(data, "changes", map(to_json, changes))
    else:
        seconds = changes.seconds_between
        heading = hide_passwords(heading)
        say((heading, "bold"), (f"   ({span(seconds)})" if seconds and changes else "", "dim"))
        more = "--all shows everything; --only, --type and --field narrow it."
        say_lines(diff_lines(changes, more=more, stat=stat, whole=whole))
