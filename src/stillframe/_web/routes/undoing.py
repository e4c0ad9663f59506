"""Restore and revert. Over HTTP they move a timeline's head, and never write a source."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field

from stillframe._errors import Conflict
from stillframe._repository.repository import Repository
from stillframe._repository.serving import on_timeline
from stillframe._web import shapes
from stillframe._web.parameters import Body, Repo, Segment
from stillframe._web.replies import reply

router = APIRouter(tags=["undo"])


class RevertOptions(Body):
    message: str | None = None
    dry_run: bool = False
    if_head: str | None = Field(
        default=None, description="Refuse unless head is this version's full id."
    )


class RestoreOptions(RevertOptions):
    only: list[str] = Field(
        default=[], description="Collections, namespaces or keys to restore alone."
    )


@router.post("/snapshots/{ref}/restore", response_model=shapes.Restore)
def restore_snapshot(repo: Repo, ref: Segment, body: RestoreOptions | None = None) -> Response:
    """Append a version with an old state. `ref` may be any REF."""
    options = body or RestoreOptions()
    repo, arguments = _prepared(repo, options)
    return reply(repo.restore(ref, only=options.only, head_only=True, **arguments))


@router.post("/versions/{ref}/revert", response_model=shapes.Restore)
def revert_version(repo: Repo, ref: Segment, body: RevertOptions | None = None) -> Response:
    """Undo one version, or the range `A..B`, and keep later edits."""
    repo, arguments = _prepared(repo, body or RevertOptions())
    return reply(repo.revert(ref, head_only=True, **arguments))


def _prepared(repo: Repository, options: RevertOptions) -> tuple[Repository, dict[str, Any]]:
    arguments: dict[str, Any] = {"message": options.message, "dry_run": options.dry_run}
    if options.if_head is None:
        return repo, arguments

    # Left unchosen, the timeline could be the snapshot's own, and not the one that is checked.
    repo = on_timeline(repo, repo.timelines.current)

    def require_head(_: object) -> bool:
        if [it.id for it in repo.log(take=1)] != [options.if_head]:
            raise Conflict("Head has moved. Nothing was changed.", hint="Preview it again.")
        return True

    return repo, arguments | {"confirm": require_head}
