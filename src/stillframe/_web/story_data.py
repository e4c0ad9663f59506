"""The story of a diff as data for the page's script, and the changes behind each part of it."""

import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

from stillframe._api.story_notes import notes_of
from stillframe._operations.explain.diffs import Diff, identity_of
from stillframe._operations.explain.story.entries import Entry
from stillframe._operations.explain.story.listing import Place
from stillframe._operations.explain.story.members import members_of
from stillframe._operations.explain.story.telling import story_of

# The changes that each part of a story stands for, by the part's name.
Parts = dict[str, list[Place]]

# A page has more room than a terminal.
_SCREENS = 2
_MIN_RENAMES = 500
_REMEMBERED_DIFFS = 4

_remembered: dict[Hashable, Parts] = {}
_remembering = threading.Lock()


class StoryData(NamedTuple):
    """`data` goes to the page's script, which later asks for the changes in one of the `parts`."""

    data: dict[str, Any]
    parts: Parts


def story_data(diff: Diff) -> StoryData:
    story = story_of(diff, screens=_SCREENS, min_renames=_MIN_RENAMES)
    entries = [entry for section in story.sections for entry in section.entries]
    names = {id(entry): str(number) for number, entry in enumerate(entries, 1)}
    parts = dict(zip(names.values(), members_of(entries, story), strict=True))

    sections = [
        {
            "heading": it.heading,
            "entries": [_entry(entry, names[id(entry)]) for entry in it.entries],
            "more": it.more,
        }
        for it in story.sections
    ]
    notes = notes_of(story)
    if story.listing.has_blank_nodes:
        notes.append([("Blank nodes are shown inside the terms that they belong to.", "plain")])
    return StoryData({"notes": notes, "sections": sections}, parts)


def remembered_story_data(diff: Diff) -> StoryData:
    """Return a story's data, and keep its parts, so that paging through one needs no new story."""
    story = story_data(diff)
    with _remembering:
        _remembered[identity_of(diff)] = story.parts
        while len(_remembered) > _REMEMBERED_DIFFS:
            del _remembered[next(iter(_remembered))]
    return story


def remembered_parts(diff: Diff) -> Parts:
    return _remembered.get(identity_of(diff)) or remembered_story_data(diff).parts


def _entry(entry: Entry, part: str) -> dict[str, Any]:
    return {
        "kind": entry.kind,
        "title": entry.title,
        "remarks": entry.remarks,
        "rows": [it._asdict() for it in entry.rows],
        "part": part,
    }
