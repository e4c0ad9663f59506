"""The commands `log` and `history`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rich.text import Text

from stillframe._api.repository import Repository
from stillframe._api.short_ids import short_id
from stillframe._cli import parameters
from stillframe._cli.declarations import argument, flag, option
from stillframe._cli.entry_text import entry_lines
from stillframe._cli.formatting import version_changes
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.log_graph import margins
from stillframe._cli.terminal import line, print_json, say, say_lines
from stillframe._cli.version_text import PAGE, heading, say_if_more, take_option, writer_of
from stillframe._core.results import Version
from stillframe._operations.explain.explanation import Rename
from stillframe._operations.explain.history import DerivedWrite
from stillframe._operations.explain.story.entries import entry_of
from stillframe._operations.explain.story.names import Names
from stillframe._records.record import ENTITIES

_FEW_DERIVED = 5


@command("log")
@parameters.ref(default="head")
@option("--by", "AUTHOR", "Only the versions of this author.")
@take_option
def log(call: Invocation, ref: str, by: str | None, take: int | None) -> None:
    """List a version and those before it, newest first, with their snapshots.

    Examples:
      stillframe log
      stillframe log before-ingest --take 5
      stillframe log --by mail-agent
      stillframe log --timeline mcp --json
    """
    with call.open() as repo:
        if call.as_json:
            print_json(repo.log(ref, take=take, by=by))
            return

        take = PAGE if take is None else take
        versions = repo.log(ref, take=take + 1, by=by)
        if not versions:
            which = "yet" if by is None else f"by {by}"
            say(f"Timeline {repo.timelines.current} has no version {which}.")

        shown = versions[:take]
        # Among one author's versions, the lines of history have holes, so none are drawn.
        drawn = shown if by is None else [replace(it, parents=()) for it in shown]
        for version, margin in zip(shown, margins(drawn), strict=True):
            if margin.above:
                say(margin.above)
            say(margin.heading, heading(version, _snapshot_names(repo, version)))
            if changes := version_changes(version):
                say(margin.details, "    ", changes)
            if margin.below:
                say(margin.below)
        say_if_more(versions, take)


@command("history")
@argument("key", parameters.KEY_HELP)
@option("--at", "REF", "Look back from this version.", default="head")
@flag("--derived", "List all that threads wrote after reading each change.")
@take_option
@parameters.whole
@parameters.filters
def history(
    call: Invocation,
    key: str,
    at: str,
    derived: bool,
    take: int | None,
    whole: bool,
    **filters: Any,
) -> None:
    """Show each change of one record, newest first: when, by whom and why.

    `stillframe revert VERSION` undoes the one that should not have happened.

    Examples:
      stillframe history ada
      stillframe history 'ada -[WROTE]-> notes'
      stillframe history LGW --field elev
      stillframe history atoms:a1 --json
    """
    with call.open() as repo:
        if call.as_json:
            print_json(repo.history(key, at=at, take=take, derived=derived, **filters))
            return

        take = PAGE if take is None else take
        entries = repo.history(key, at=at, take=take + 1, derived=True, **filters)
        if not entries and not repo.history(key, at=at, take=1):
            # No version has it, so this raises, with the names that come closest.
            repo.at(at).find(key)
        if not entries:
            say("None of this record's changes is among those chosen.")

        names = Names(partial(repo.at(at).records.get, ENTITIES))
        for entry in entries[:take]:
            say(heading(entry.version))
            if entry.change:
                worded = entry_of(entry.change, names, whole=whole)
                say_lines(line("  ", it) for it in entry_lines(worded, whole=whole))
            if entry.rename:
                say(_rename_line(entry.rename, names))
            if entry.derived:
                say_lines(_derived_lines(entry.derived, None if derived or whole else _FEW_DERIVED))
            if entry.gap:
                say(("  Versions before this one have expired, and may have changed it.", "yellow"))
        say_if_more(entries, take)


def _rename_line(rename: Rename, names: Names) -> Text:
    old, new = (", ".join(map(names.key, keys)) for keys in (rename.old, rename.new))
    evidence = (f"  ({rename.evidence})", "dim")
    return line((f"  {rename.kind.capitalize()}: ", "bold"), f"{old} → {new}", evidence)


def _derived_lines(writes: Sequence[DerivedWrite], most: int | None) -> Iterator[Text]:
    yield line(("  May have been derived from this (revert --with-derived undoes it too):", "bold"))
    for write in writes[:most]:
        keys = ", ".join(write.keys[:most]) or "(expired)"
        if most and len(write.keys) > most:
            keys += f" and {len(write.keys) - most:,} more"
        id, writer = short_id(write.version.id), writer_of(write.version)
        yield line("    ", (id, "yellow"), "  ", keys, "  ", (writer, "dim"))
    if most and len(writes) > most:
        yield line((f"    … and {len(writes) - most:,} more. --derived lists them all.", "dim"))


def _snapshot_names(repo: Repository, version: Version) -> list[str]:
    return [snapshot.name or snapshot.id for snapshot in repo.snapshots.for_version(version)]
