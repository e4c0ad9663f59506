"""The command `snap`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from stillframe._api.hint_wording import reword_error
from stillframe._cli import masking_options as masks
from stillframe._cli import parameters
from stillframe._cli.check_text import damage_as_storage_error, report_capture, snapshot_json
from stillframe._cli.declarations import flag, option
from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.formatting import contents, label, local_time, version_changes
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import print_json, say, tell, warn
from stillframe._cli.usage_hints import hint_for_absent_source
from stillframe._errors import InvalidInput, SourceError, verbatim
from stillframe._operations.capture.capture import Capture
from stillframe._records.file_records import FILES

_NOTHING_STORED = "Nothing was stored."


@command("snap")
@parameters.sources
@option("--name", "NAME", "A name that no other snapshot has.")
@parameters.tags
@parameters.description
@option("--at", "REF", "Bookmark a past version instead.")
@parameters.reading
@flag("--salvage", "Keep the records that a damaged source still has.")
@parameters.rules
@flag("--accept", "Make this state the baseline, after one failed its rules.")
def snap(
    call: Invocation,
    sources: Sequence[str],
    at: str | None,
    reading: dict[str, Any],
    salvage: bool,
    rules: str | None,
    accept: bool,
    **labels: Any,
) -> None:
    """Snapshot files, a folder or a database. Several files, or a folder, form one state.

    Without a SOURCE, this captures the timeline's last source again, read the same way, or
    bookmarks head if there is none. A state that breaks --rules is still stored, and exits with 1.

    Examples:
      stillframe snap graph.graphml --name before-ingest
      stillframe snap nodes.csv edges.csv --key type,code --tag nightly
      stillframe snap neo4j://localhost --timeline production
      stillframe snap --at head~3 --name last-good
    """
    if at is not None and (sources or salvage or reading):
        raise InvalidInput("--at bookmarks a stored version, so it cannot also read a source.")
    if at is not None and (rules is not None or accept):
        raise InvalidInput("--at only bookmarks. `stillframe check A B` checks stored versions.")

    damage = damage_as_storage_error() if rules else nullcontext()
    with damage, _explain_source_errors(sources), call.open(create=at is None) as repo:
        if at is None:
            capture = repo.capture(
                sources, salvage=salvage, rules=rules, accept=accept, **labels, **reading
            )
        else:
            snapshot = repo.snapshots.create(at=at, **labels)
            capture = Capture(snapshot, None, "id", ())
        masking = repo.masking.at_capture() if at is None else None

    warn(*capture.warnings)
    if call.as_json:
        print_json(snapshot_json(capture))
    else:
        _describe(capture)
        if masking:
            say((f"Masked: {masks.describe(masking)}. No originals are kept.", "dim"))

    if capture.snapshot.existed:
        taken = local_time(capture.snapshot.created_at)
        (tell if call.as_json else say)(f"This is the same snapshot as before, taken {taken}.")

    report_capture(call, capture)
    if capture.check is not None and not capture.check.ok:
        exit_with(ExitStatus.FOUND)


@contextmanager
def _explain_source_errors(sources: Sequence[str]) -> Iterator[None]:
    """Add what became of the snapshot, which a format's reader cannot know, and a hint."""
    try:
        yield
    except SourceError as error:
        message, _ = reword_error(error)
        if _NOTHING_STORED not in message:
            message += f" {_NOTHING_STORED}"
        if not sources:
            advice = "`stillframe restore head` puts back what was last captured."
        else:
            advice = "Check the SOURCE. If it was taken for the wrong format, give --format."
        hint = error.hint or verbatim(hint_for_absent_source(sources) or advice)
        raise SourceError(message, hint=hint) from error


def _describe(capture: Capture) -> None:
    snapshot, version = capture.snapshot, capture.version
    say("Snapshot ", label(snapshot), f": {contents(snapshot.counts)}")
    if version is None:
        return

    if version.parents and (changes := version_changes(version)):
        say("Since the version before: ", changes)
    if version.source and version.source.format == FILES:
        if version.source.key:
            say((f"Items of lists are keyed by {capture.keyed_by}.", "dim"))
    elif version.source and (not version.parents or capture.keyed_by != "id"):
        say((f"Read as {version.source.format}, with entities keyed by {capture.keyed_by}.", "dim"))
