"""Versions, timelines, records and diffs."""

from itertools import starmap
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from stillframe._api.cursors import cursor_of
from stillframe._api.json_forms import to_json
from stillframe._api.timelines import Timeline
from stillframe._core.results import Version
from stillframe._errors import NotFound, SnapshotNotFound
from stillframe._operations.explain.diffs import ChangeKind
from stillframe._values.tagged import to_tagged
from stillframe._web import schemas
from stillframe._web.paging import page_of, position_in_cursor, take_bounded
from stillframe._web.parameters import MAX_TAKE, Body, Repo, Segment, Several, Skip, Take
from stillframe._web.replies import reply, reply_data

router = APIRouter(tags=["history"])


class NewTimeline(Body):
    name: str
    at: str = "head"


@router.get("/diff", response_model=schemas.DiffPage)
def get_diff(
    repo: Repo,
    old: str,
    only: Several = (),
    type: Several = (),
    field: Several = (),
    where: Several = (),
    ignore: Several = (),
    new: str = "head",
    change: ChangeKind | None = None,
    stat: Annotated[bool, Query(description="Give the counts alone.")] = False,
    explain: Annotated[bool, Query(description="Add patterns and renames to the counts.")] = False,
    cursor: str | None = None,
    take: Annotated[int, Query(ge=1, le=MAX_TAKE)] = 100,
) -> Response:
    """Compare two REFs. To page through a diff while head moves, name both by id."""
    diff = repo.diff(old, new, only=only, type=type, field=field, where=where, ignore=ignore)
    data = {}
    if stat or cursor is None:
        explanation = _bounded(to_json(diff.explain())) if explain else {}
        data = to_json(diff) | explanation
    if stat:
        return reply_data(data)

    changes = map(to_json, diff.changes(after=position_in_cursor(cursor), change=change))
    page, following = take_bounded(changes, take)
    cursor = cursor_of(page[-1]["collection"], page[-1]["key"]) if following else None
    return reply_data(data | {"changes": page, "cursor": cursor})


def _bounded(explanation: dict[str, Any]) -> dict[str, Any]:
    for name in ("patterns", "renames"):
        explanation[name], has_more = take_bounded(iter(explanation[name]), MAX_TAKE)
        if has_more:
            explanation["limits"].append(f"Only the first {len(explanation[name]):,} {name} fit.")
    return explanation


@router.get("/versions", response_model=schemas.LogSchema)
def list_versions(
    repo: Repo, at: str = "head", take: Take = 50, skip: Skip = 0, by: str | None = None
) -> Response:
    """List the version `at` and those before it. To page, give the first one's id and `skip`."""
    return reply(page_of("versions", repo.log(at, take=take + 1, skip=skip, by=by), take))


@router.get("/versions/{ref}", response_model=Version)
def get_version(repo: Repo, ref: Segment) -> Response:
    for version in repo.log(ref, take=1):
        return reply(version)
    raise SnapshotNotFound("The timeline has no version yet.")


@router.get("/history", response_model=schemas.History)
def get_history(
    repo: Repo,
    key: str,
    collection: str | None = None,
    at: str = "head",
    take: Take = 50,
    skip: Skip = 0,
    type: Several = (),
    field: Several = (),
    where: Several = (),
    derived: bool = False,
) -> Response:
    """List the changes of one record, newest first, and on request what may derive from each."""
    entries = repo.history(
        key,
        collection=collection,
        at=at,
        take=take + 1,
        skip=skip,
        type=type,
        field=field,
        where=where,
        derived=derived,
    )
    return reply(page_of("history", entries, take))


@router.get("/search", response_model=schemas.SearchPage)
def search(
    repo: Repo,
    text: str,
    by: str | None = None,
    at: str = "head",
    take: Take = 50,
    skip: Skip = 0,
    only: Several = (),
    type: Several = (),
    field: Several = (),
    where: Several = (),
) -> Response:
    """List where a text came or went, newest first. To page, give head's id as `at`, and `skip`."""
    hits = repo.search(
        text, by=by, at=at, take=take + 1, skip=skip, only=only, type=type, field=field, where=where
    )
    return reply(page_of("hits", hits, take) | {"warnings": hits.warnings})


@router.get("/records", response_model=schemas.RecordsSchema)
def list_records(
    repo: Repo, collection: str, at: str = "head", start: str = "", take: Take = 100
) -> Response:
    """List a collection in key order, beginning at the key `start`."""
    items = repo.at(at).records.items(collection, start=start)
    page, following = take_bounded(starmap(_record, items), take)
    return reply_data({"records": page, "next": following and following["key"]})


@router.get("/record", response_model=schemas.RecordSchema)
def get_record(repo: Repo, collection: str, key: str, at: str = "head") -> Response:
    value = repo.at(at).records.get(collection, key)
    if value is None:
        raise NotFound(f"There is no record {key!r} in {collection!r} at {at}.")
    return reply_data(_record(key, value))


@router.get("/timelines", response_model=schemas.TimelinesSchema)
def list_timelines(repo: Repo, deleted: bool = False) -> Response:
    return reply({"timelines": repo.timelines.list(deleted=deleted)})


@router.post("/timelines", status_code=201, response_model=Timeline)
def fork_timeline(repo: Repo, body: NewTimeline) -> Response:
    return reply(repo.timelines.fork(body.name, at=body.at), 201)


@router.delete("/timelines/{name}", response_model=Timeline)
def delete_timeline(repo: Repo, name: Segment) -> Response:
    return reply(repo.timelines.delete(name))


@router.post("/timelines/{name}/undelete", response_model=Timeline)
def undelete_timeline(repo: Repo, name: Segment) -> Response:
    return reply(repo.timelines.undelete(name))


def _record(key: str, value: dict[str, Any]) -> dict[str, Any]:
    return {"key": key, "value": to_tagged(value)}
