"""Taking, finding and marking snapshots."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from stillframe._core.results import Snapshot, SnapshotPage
from stillframe._errors import SnapshotNotFound
from stillframe._web import schemas
from stillframe._web.paging import page_of
from stillframe._web.parameters import Body, Repo, Segment, Skip, Take
from stillframe._web.replies import reply, reply_snapshots

router = APIRouter(prefix="/snapshots", tags=["snapshots"])


class NewSnapshot(Body):
    name: str | None = None
    description: str | None = None
    tags: list[str] = Field(default=[])
    at: str = "head"


@router.get("", response_model=SnapshotPage)
def list_snapshots(
    repo: Repo,
    name: Annotated[str | None, Query(description="Any part of a name, in any case.")] = None,
    tag: str | None = None,
    version: str | None = None,
    deleted: bool = False,
    sort: Literal["name", "created", "size"] = "created",
    ascending: bool = False,
    skip: Skip = 0,
    take: Take = 50,
) -> Response:
    page = repo.snapshots.list(
        name=name,
        tag=tag,
        version=version,
        deleted=deleted,
        sort=sort,
        ascending=ascending,
        skip=skip,
        take=take,
    )
    return reply_snapshots(page)


@router.post(
    "",
    status_code=201,
    response_model=Snapshot,
    responses={200: {"model": Snapshot, "description": "The same snapshot was there already."}},
)
def create_snapshot(repo: Repo, body: NewSnapshot | None = None) -> Response:
    """Bookmark head, or the version `at`. No source is read."""
    new = body or NewSnapshot()
    snapshot = repo.snapshots.create(
        new.name, description=new.description, tags=new.tags, at=new.at
    )
    return reply(snapshot, 200 if snapshot.existed else 201)


@router.get("/{ref}", response_model=Snapshot)
def get_snapshot(repo: Repo, ref: Segment) -> Response:
    snapshot = repo.snapshots.get(ref)
    if snapshot is None:
        raise SnapshotNotFound(f"There is no snapshot {ref!r}.")
    return reply(snapshot)


@router.delete("/{ref}", response_model=Snapshot)
def delete_snapshot(repo: Repo, ref: Segment) -> Response:
    """Hide a snapshot. Its data stays until gc runs after the grace period."""
    return reply(repo.snapshots.delete(ref))


@router.post("/{ref}/undelete", response_model=Snapshot)
def undelete_snapshot(repo: Repo, ref: Segment) -> Response:
    return reply(repo.snapshots.undelete(ref))


@router.post("/{ref}/pin", response_model=Snapshot)
def pin_snapshot(repo: Repo, ref: Segment) -> Response:
    return reply(repo.snapshots.pin(ref))


@router.post("/{ref}/unpin", response_model=Snapshot)
def unpin_snapshot(repo: Repo, ref: Segment) -> Response:
    return reply(repo.snapshots.unpin(ref))


@router.get("/{ref}/lineage", response_model=schemas.LineageSchema)
def get_lineage(repo: Repo, ref: Segment, skip: Skip = 0, take: Take = 50) -> Response:
    """List a snapshot and those taken before it on its timeline."""
    return reply(page_of("snapshots", repo.snapshots.lineage(ref)[skip:], take))
