"""Restore and revert. Over HTTP they move a timeline's head, and never write a source."""

from fastapi import APIRouter, Response
from pydantic import Field

from stillframe._api.server_support import undo_on_head
from stillframe._web import schemas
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


@router.post("/snapshots/{ref}/restore", response_model=schemas.RestoreSchema)
def restore_snapshot(repo: Repo, ref: Segment, body: RestoreOptions | None = None) -> Response:
    """Append a version with an old state. `ref` may be any REF."""
    options = body or RestoreOptions()
    return reply(undo_on_head(repo, "restore", ref, **options.model_dump()))


@router.post("/versions/{ref}/revert", response_model=schemas.RestoreSchema)
def revert_version(repo: Repo, ref: Segment, body: RevertOptions | None = None) -> Response:
    """Undo one version, or the range `A..B`, and keep later edits."""
    options = body or RevertOptions()
    return reply(undo_on_head(repo, "revert", ref, **options.model_dump()))
