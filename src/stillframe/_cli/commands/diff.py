"""The commands `diff` and `status`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stillframe._api.repository import Repository
from stillframe._cli import parameters
from stillframe._cli.declarations import PATH, flag, option, together
from stillframe._cli.diff_form import DiffForm
from stillframe._cli.diff_sides import sides_named
from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.passwords import hide_passwords
from stillframe._cli.terminal import hint, tell, warn
from stillframe._cli.usage_hints import hint_if_ref_is_a_path
from stillframe._errors import InvalidInput
from stillframe._operations.explain.diffs import Diff

_form_and_scope = together(
    flag("--stat", "Show only the counts."),
    flag("--explain", "Add patterns and renames to --json or --stat."),
    flag("--markdown", "Print Markdown that fits a pull request's comment."),
    parameters.whole,
    option("--ignore", "FIELD", "Pass over changes to a field; repeatable.", multiple=True),
    parameters.selection,
)


@command("diff")
@parameters.ref("old", "The REF, file or folder to compare from, or A..B.", metavar="A")
@parameters.ref("new", "The one to compare to. Default: head.", metavar="[B]", required=False)
@_form_and_scope
@flag("--exit-code", "Exit with 1 if anything differs.")
@option("--html", "FILE", "Write the diff as one web page.", type=PATH)
@parameters.file_format
def diff(
    call: Invocation,
    old: str,
    new: str | None,
    stat: bool,
    explain: bool,
    markdown: bool,
    whole: bool,
    exit_code: bool,
    html: str | None,
    format: str | None,
    key: str | None,
    options: dict[str, str] | None,
    **scope: Sequence[str],
) -> None:
    """Compare two snapshots, versions, files or folders, and say what happened.

    Two files or folders need no repository. To see what changed in the source since the last
    snapshot, use `status`.

    Examples:
      stillframe diff before-ingest after-ingest
      stillframe diff old.ttl new.ttl
      stillframe diff old.ttl new.ttl --markdown
      stillframe diff @2d --stat
      stillframe diff head~1 --only entities --ignore updated_at
      stillframe diff head~1 --type airport --field elev
      stillframe diff before-ingest --html changes.html
    """
    form = DiffForm(call, stat=stat or bool(html), explain=explain, markdown=markdown, whole=whole)
    if new is None and not old.startswith(".."):
        old, _, last = old.partition("..")
        new = last or None
    is_to_head, new = new is None, "head" if new is None else new

    sides = [old, new] if is_to_head else sides_named(call, [old, new])
    if any(isinstance(it, Path) for it in sides):
        with _diff_of_files(call, sides, format=format, key=key, options=options, **scope) as found:
            if html:
                _write_page(found, old, new, Path(html), scope)
            form.print(found, f"{old} → {new}")
            exit_with(ExitStatus.FOUND if exit_code and found else ExitStatus.DONE)
    if format or options or key is not None:
        raise InvalidInput("--format, --key and --option are for files, and neither side is one.")

    advice = "`stillframe status FILE` compares a file with head."
    with hint_if_ref_is_a_path([old, new], advice), call.open() as repo:
        changes = repo.diff(old, new, **scope)
        if html:
            _write_page(repo, old, new, Path(html), scope)
        form.print(changes, f"{old} → {new}")
        if is_to_head and not (call.as_json or changes) and (sources := _sources_of_head(repo)):
            unread = hide_passwords(", ".join(sources))
            hint(f"That compares stored versions. `stillframe status` reads {unread} as it is now.")
        if exit_code and changes:
            exit_with(ExitStatus.FOUND)


@command("status")
@parameters.sources
@_form_and_scope
def status(
    call: Invocation,
    sources: Sequence[str],
    stat: bool,
    explain: bool,
    markdown: bool,
    whole: bool,
    **scope: Sequence[str],
) -> None:
    """Show what changed in the source since head. Nothing is stored.

    Exits with 1 if anything differs.

    Examples:
      stillframe status
      stillframe status new-export.graphml --stat
      stillframe status || stillframe snap
    """
    form = DiffForm(call, stat=stat, explain=explain, markdown=markdown, whole=whole)
    with call.open() as repo:
        changes = repo.status(sources, **scope)
        heading = f"head → {', '.join(sources or _sources_of_head(repo))}"
        form.print(changes, heading)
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


def _write_page(
    of: Repository | Diff, old: str, new: str, path: Path, scope: Mapping[str, Sequence[str]]
) -> None:
    from stillframe._web.diff_file import MAX_CHANGES, write_diff_file, write_diff_page

    if isinstance(of, Diff):
        is_whole = write_diff_page(of, {"old": {"label": old}, "new": {"label": new}}, path, scope)
    else:
        is_whole = write_diff_file(of, old, new, path, **scope)
    if not is_whole:
        warn(f"The page lists the first {MAX_CHANGES:,} changes. --only narrows it.")
    tell("Wrote ", (str(path), "bold"), ".")
