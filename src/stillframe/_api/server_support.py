"""What the servers and the LangGraph store need from a repository beyond its public methods."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from stillframe._api.repository import Repository
from stillframe._api.timelines import Timeline
from stillframe._core.access import performing
from stillframe._core.name_rules import check_name, several
from stillframe._core.results import Snapshot
from stillframe._errors import NotFound
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.query.results import Limits, QueryResult
from stillframe._operations.transfer import archives
from stillframe._operations.write_back import requests
from stillframe._operations.write_back.job import Request, Restore
from stillframe._records.selection import Names, Selection
from stillframe._storage.blocks import BlockCache

# A name cannot be blank, so the head of this timeline is always the empty state.
_NO_TIMELINE = " "
_CACHE_BYTES = 96 * 1024 * 1024


def enlarge_cache(repo: Repository) -> None:
    """Give the repository a larger block cache, since a server reads many versions at once."""
    repo._context.store.blocks.cache = BlockCache(_CACHE_BYTES)


def active_logins(repo: Repository, tokens: Iterable[str]) -> dict[str, Repository]:
    """Return a logged-in repository for each active token. Use each for one request only."""
    return repo.tokens._login_for_requests(tokens)


def on_timeline(repo: Repository, name: str) -> Repository:
    """Return the repository on another timeline, or raise `NotFound` if there is none."""
    chosen = repo.using(timeline=name)
    if not repo._context.store.versions.head(name) and name != repo.timelines.current:
        raise NotFound(f"There is no timeline {name}.")
    return chosen


def undo_on_head(
    repo: Repository,
    action: Literal["restore", "revert", "merge"],
    ref: str,
    *,
    message: str | None,
    dry_run: bool,
    if_head: str | None,
    by: str | None = None,
    thread: str | None = None,
    with_derived: bool = False,
    follow_renames: bool = False,
    on_conflict: Names = (),
    resolve: Sequence[Mapping[str, Any]] = (),
    **selection: Any,
) -> Restore:
    """Restore, revert or merge by moving head, without writing to the timeline's source.

    If `if_head` is given, it is compared with head in the transaction that moves head.
    """
    context = repo._context
    if if_head is not None:
        # Otherwise a restore could go to the snapshot's own timeline instead of the caller's.
        context = replace(context, chosen_timeline=context.timeline)

    request = Request(
        action=action,
        ref=ref,
        selection=Selection.of(**selection),
        by=by,
        thread=thread,
        with_derived=with_derived,
        follow_renames=follow_renames,
        on_conflict=several(on_conflict),
        resolve=resolve,
        message=message,
        dry_run=dry_run,
        head_only=True,
        if_head=if_head,
    )
    return requests.run(context, request)


def fork_even_if_empty(repo: Repository, name: str) -> Timeline:
    """Fork at head. A timeline that has no version yet first gets an empty one."""
    check_name(name, "timeline's name")
    if repo.at().version is None:
        repo.snapshots.create(description="Empty, before the first fork")
    return repo.timelines.fork(name)


def diff_from_nothing(repo: Repository, id: str, **selection: Any) -> Diff:
    """Return a diff in which every record of the snapshot or version `id` is added."""
    nowhere = Repository(replace(repo._context, chosen_timeline=_NO_TIMELINE))
    return nowhere.diff("head", id, **selection)


def open_download(
    repo: Repository, ref: str, *, compress: bool
) -> tuple[Snapshot, Iterator[bytes]]:
    """Return a snapshot, and its archive as a stream of pieces.

    A refusal is raised at once. Damage is raised when the stream reaches it.
    """
    context = repo._context
    with performing(context, "download", ref):
        snapshot, pieces = archives.open_archive(context, ref, compress=compress)
        archives.audit_download(context, snapshot, done="The download was allowed")

    def audited() -> Iterator[bytes]:
        with performing(context, "download", ref):
            yield from filter(None, pieces)

    return snapshot, audited()


def masked_querying(
    mask_text: Callable[[str], str] | None,
) -> Callable[[Repository, dict[str, str | None], str, int, float], QueryResult]:
    """Return a function like `Repository.query`, whose engine is given only masked texts."""
    from stillframe._operations.query.content import TextMask
    from stillframe._operations.query.query import query

    mask = TextMask(mask_text) if mask_text else None
    return lambda repo, texts, at, take, seconds: query(
        repo._context, texts, at, Limits(take, seconds), mask
    )
