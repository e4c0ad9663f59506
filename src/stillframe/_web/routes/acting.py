"""The routes by which the web view reads and repairs a source. They may change in any release."""

import logging
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from stillframe._api.callers import identity, may
from stillframe._api.served_sources import require_readable_source, served_source
from stillframe._core.events import Event, SnapshotCreated
from stillframe._errors import FeatureNotAvailable, InvalidInput, StorageError
from stillframe._web.page_wording import error_for_page, for_page
from stillframe._web.parameters import Repo
from stillframe._web.plans import Approval, Intent, Planner
from stillframe._web.previews import preview_of
from stillframe._web.replies import reply
from stillframe._web.routes.snapshots import NewSnapshot

router = APIRouter(prefix="/view", tags=["web view"])

_MAX_SOURCE_CARDS = 200

_log = logging.getLogger("stillframe")


async def _allows_sources(request: Request) -> bool:
    return bool(request.app.state.allows_sources(request.state.repo))


AllowsSources = Annotated[bool, Depends(_allows_sources)]


class SnapshotForm(NewSnapshot):
    """With `of_source`, the timeline's source is captured, and `at` is passed over."""

    of_source: bool = False


@router.get("/state", response_model=dict[str, Any])
def view_state(repo: Repo, allows_sources: AllowsSources) -> Response:
    """Tell an open page what has changed. No source is read, so this can be asked often."""
    heads = {it.name: it.head.id for it in repo.timelines.list()}
    newest = repo.snapshots.list(take=1) if may(repo, "list") else None
    return reply(
        {
            "me": identity(repo),
            "heads": heads,
            "snapshots": newest and [newest.total, *(it.id for it in newest.snapshots)],
            "source": served_source(repo, is_allowed=allows_sources),
        }
    )


@router.get("/source", response_model=dict[str, Any])
def view_source(repo: Repo, allows_sources: AllowsSources) -> Response:
    """Compare head with the source as it is now. A source that cannot be read is a result."""
    source = require_readable_source(repo, "status", is_allowed=allows_sources)
    changes, message, hint = None, None, None
    try:
        changes = source and preview_of(repo.status(), _MAX_SOURCE_CARDS)
    except (InvalidInput, FeatureNotAvailable) as error:
        message, hint = error_for_page(error)
    except StorageError as error:
        _log.error("%s", error)
        message = "It could not be reached. The server's log says why."
    problem = message and {"message": message, "hint": hint}
    return reply({"source": source, "changes": changes, "problem": problem})


@router.post("/snapshots", response_model=dict[str, Any])
def view_create_snapshot(repo: Repo, body: SnapshotForm, allows_sources: AllowsSources) -> Response:
    """Take a snapshot, and say whether it is new, was there already, or had been deleted."""
    if body.of_source:
        require_readable_source(repo, "create", is_allowed=allows_sources)

    labels = body.model_dump(include={"name", "description", "tags"})
    events: list[Event] = []
    stop = repo.subscribe(events.append) if may(repo, "create") else None
    try:
        capture = repo.capture(**labels) if body.of_source else None
        snapshot = capture.snapshot if capture else repo.snapshots.create(at=body.at, **labels)
    finally:
        if stop:
            stop()

    outcome = "saved"
    if snapshot.existed:
        outcome = "revived" if SnapshotCreated(snapshot) in events else "existed"
    warnings = [*map(for_page, capture.warnings if capture else ())]
    return reply({"snapshot": snapshot, "outcome": outcome, "warnings": warnings})


@router.post("/plan", response_model=dict[str, Any])
def view_plan(repo: Repo, body: Intent, allows_sources: AllowsSources) -> Response:
    """Preview a restore, a revert or a merge. This changes nothing."""
    return reply(Planner(repo, body, allows_sources=allows_sources).plan())


@router.post("/apply", response_model=dict[str, Any])
def view_apply(repo: Repo, body: Approval, allows_sources: AllowsSources) -> Response:
    """Carry out a plan. The source is written if this server may write it."""
    planner = Planner(repo, body, allows_sources=allows_sources)
    return reply(planner.apply(body.basis, is_retry=body.is_retry))
