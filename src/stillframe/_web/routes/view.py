"""The routes that feed the web view. They serve only that page, and may change in any release."""

from typing import Any

from fastapi import APIRouter, Response

from stillframe._operations.explain.diffs import ChangeKind
from stillframe._operations.explain.story.listing import Listing
from stillframe._web import timeline_entries
from stillframe._web.change_list import ChangeList
from stillframe._web.check_data import PART_PREFIX, check_data
from stillframe._web.comparison import counts_between, diff_between, sides_of
from stillframe._web.parameters import Repo, Several, Skip, Take
from stillframe._web.picture import picture_of
from stillframe._web.record_history import history_page, search_page
from stillframe._web.replies import reply, reply_data
from stillframe._web.story_data import remembered_parts, remembered_story_data

router = APIRouter(prefix="/view", tags=["web view"])


@router.get("/timeline", response_model=dict[str, Any])
def view_timeline(repo: Repo, at: str = "head", search: str = "") -> Response:
    return reply(timeline_entries.of_versions(repo, at, search))


@router.get("/snapshots", response_model=dict[str, Any])
def view_snapshots(repo: Repo, search: str = "", tag: str = "", skip: Skip = 0) -> Response:
    return reply(timeline_entries.of_snapshots(repo, search, tag, skip))


@router.get("/sides", response_model=dict[str, Any])
def view_sides(repo: Repo, old: str | None = None, new: str = "head") -> Response:
    """Resolve two REFs to ids. `old` defaults to what came before `new`."""
    return reply(sides_of(repo, old, new))


@router.get("/counts", response_model=dict[str, Any])
def view_counts(repo: Repo, new: str, ignore: Several = (), old: str | None = None) -> Response:
    return reply(counts_between(repo, old, new, ignore=ignore))


@router.get("/story", response_model=dict[str, Any])
def view_story(repo: Repo, new: str, ignore: Several = (), old: str | None = None) -> Response:
    diff = diff_between(repo, old, new, ignore=ignore)
    check = check_data(repo, old, new)
    return reply_data(remembered_story_data(diff).data | {"check": check and check.data})


@router.get("/picture", response_model=dict[str, Any])
def view_picture(repo: Repo, new: str, ignore: Several = (), old: str | None = None) -> Response:
    return reply_data(picture_of(diff_between(repo, old, new, ignore=ignore)))


@router.get("/changes", response_model=dict[str, Any])
def view_changes(
    repo: Repo,
    new: str,
    only: Several = (),
    ignore: Several = (),
    old: str | None = None,
    change: ChangeKind | None = None,
    search: str = "",
    part: str | None = None,
    record: str | None = None,
    count: bool = False,
    cursor: str | None = None,
) -> Response:
    """List the changes that pass some filters, or `count` them.

    `part` is one of the story's, and `record` is a key in the collection `only`.
    """
    places = None
    if record is not None:
        places = [(collection, record) for collection in only]
    elif part and part.startswith(PART_PREFIX):
        check = check_data(repo, old, new)
        places = check.parts.get(part, []) if check else []
    elif part:
        places = remembered_parts(diff_between(repo, old, new, ignore=ignore)).get(part, [])
    listing = Listing(diff_between(repo, old, new, only=only, ignore=ignore))
    found = ChangeList(listing, places, change, search, cursor)
    return reply_data(found.counts() if count else found.cards())


@router.get("/history", response_model=dict[str, Any])
def view_history(
    repo: Repo,
    key: str,
    collection: str | None = None,
    field: Several = (),
    seen_in: Several = (),
    take: Take = 50,
) -> Response:
    return reply_data(history_page(repo, key, seen_in, take, collection=collection, field=field))


@router.get("/search", response_model=dict[str, Any])
def view_search(repo: Repo, text: str, at: str = "head", skip: Skip = 0) -> Response:
    return reply_data(search_page(repo, text, at, skip))
