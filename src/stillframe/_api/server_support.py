"""What a server needs of a repository beyond its public methods."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stillframe._api.repository import Repository
from stillframe._core import roles
from stillframe._core.access import performing
from stillframe._core.name_rules import check_name
from stillframe._core.results import Snapshot
from stillframe._errors import NotFound
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.transfer import archives
from stillframe._operations.write_back import requests
from stillframe._operations.write_back.job import Request, Restore
from stillframe._records.selection import Selection
from stillframe._storage.blocks import BlockCache

# A name cannot be blank, so the head of this timeline is always the empty state.
_NO_TIMELINE = " "
_CACHE_BYTES = 96 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Identity:
    """Who is acting, the actions that they are allowed, and the timeline that `head` means."""

    name: str | None
    role: roles.Role
    actions: tuple[str, ...]
    timeline: str


def identity(repo: Repository) -> Identity:
    context = repo._context
    actions = tuple(action for action in roles.RULES if may(repo, action))
    return Identity(context.author, context.role, actions, context.timeline)


def may(repo: Repository, action: str) -> bool:
    """Whether an action is worth offering. Asking enforces nothing, and is not audited."""
    context = repo._context
    if roles.RULES[action].uses_snapshots and not context.policy.snapshots_enabled:
        return False
    return roles.allows(context.role, action, is_masked=context.is_masked)


def enlarge_cache(repo: Repository) -> None:
    """A server's clients read many versions at once, where a program reads one or two."""
    repo._context.store.blocks.cache = BlockCache(_CACHE_BYTES)


def active_logins(repo: Repository, tokens: Iterable[str]) -> dict[str, Repository]:
    """A repository for each active token, which is good for one request. It never writes."""
    return repo.tokens._login_for_requests(tokens)


def on_timeline(repo: Repository, name: str) -> Repository:
    """The same repository and role, on a timeline that exists or is the current one."""
    context = repo._context
    if not context.store.versions.head(check_name(name, "timeline's name")) and (
        name != context.timeline
    ):
        raise NotFound(f"There is no timeline {name}.")
    return Repository(replace(context, chosen_timeline=name))


def undo_on_head(
    repo: Repository,
    action: Literal["restore", "revert"],
    ref: str,
    *,
    message: str | None,
    dry_run: bool,
    if_head: str | None,
    only: Sequence[str] = (),
) -> Restore:
    """Move head alone. `if_head` is compared with head in the transaction that moves it."""
    context = repo._context
    if if_head is not None:
        # Left unchosen, the timeline could be the snapshot's own, and not the caller's.
        context = replace(context, chosen_timeline=context.timeline)

    request = Request(
        action=action,
        ref=ref,
        selection=Selection.of(only=only),
        message=message,
        dry_run=dry_run,
        head_only=True,
        if_head=if_head,
    )
    return requests.run(context, request)


def diff_from_nothing(repo: Repository, id: str, *, only: Sequence[str] = ()) -> Diff:
    """Every record of the snapshot or version `id`, as added."""
    nowhere = Repository(replace(repo._context, chosen_timeline=_NO_TIMELINE))
    return nowhere.diff("head", id, only=only)


def open_download(
    repo: Repository, ref: str, *, compress: bool
) -> tuple[Snapshot, Iterator[bytes]]:
    """`snapshots.download` in pieces. A refusal comes at once, and damage when it is reached."""
    context = repo._context
    with performing(context, "download", ref):
        snapshot, pieces = archives.open_archive(context, ref, compress=compress)
        archives.audit_download(context, snapshot, done="The download was allowed")

    def audited() -> Iterator[bytes]:
        with performing(context, "download", ref):
            yield from filter(None, pieces)

    return snapshot, audited()
