"""A diff's explanation and its changes, cut to fit an agent's context."""

from collections.abc import Iterator
from typing import Any

from stillframe import Change, Diff
from stillframe._api.json_forms import to_json
from stillframe._api.story_notes import notes_of
from stillframe._mcp.pages import shortened
from stillframe._operations.explain.story.fields import field_changes
from stillframe._operations.explain.story.phrases import plain_text
from stillframe._operations.explain.story.telling import Story, story_of
from stillframe._operations.explain.story.value_text import excerpts, spelled
from stillframe._operations.explain.story.vectors import are_vectors, cosine_similarity
from stillframe._values.tagged import to_tagged

_MAX_STORY_CHARACTERS = 4000
_MAX_ENTRY_CHARACTERS = 500
# A longer text would be cut from its start, which can hide the change.
_MAX_WHOLE_CHARACTERS = 400


def explanation_of(diff: Diff) -> dict[str, Any]:
    """Return the story as sentences, with `patterns` and `renames`. What is empty is left out."""
    story = story_of(diff)
    found = to_json(story.explanation)
    data = shortened({name: found[name] for name in ("patterns", "renames") if found[name]})

    sentences, room = [], _MAX_STORY_CHARACTERS
    for sentence in _sentences(story):
        if len(sentence) > _MAX_ENTRY_CHARACTERS:
            sentence = f"{sentence[:_MAX_ENTRY_CHARACTERS]}…"
        if (room := room - len(sentence)) < 0:
            sentences.append("…")
            break
        sentences.append(sentence)
    return {"story": sentences, **data} if sentences else data


def change_data(change: Change) -> dict[str, Any]:
    """Return a change as JSON data, with an embedding as one field and long texts as excerpts."""
    if change.change != "modified":
        return dict(to_json(change))

    fields = []
    for it in field_changes(change):
        data: dict[str, Any] = {"path": it.path, "change": it.change}
        if are_vectors(it.old, it.new):
            old, new = (spelled(side, brief=True) for side in (it.old, it.new))
            similarity = cosine_similarity(it.old, it.new)
            fields.append(data | {"old": old, "new": new, "cosine_similarity": similarity})
            continue

        fields.append(data | {"old": to_tagged(it.old), "new": to_tagged(it.new)})
        are_texts = type(it.old) is type(it.new) is str
        if are_texts and max(len(it.old), len(it.new)) > _MAX_WHOLE_CHARACTERS:
            pairs, hidden = excerpts(it.old, it.new)
            fields[-1]["differences"] = [{"old": old, "new": new} for old, new in pairs]
            fields[-1] |= {"more_differences": hidden} if hidden else {}
    return {
        "collection": change.collection,
        "key": change.key,
        "change": "modified",
        "fields": fields,
    }


def _sentences(story: Story) -> Iterator[str]:
    yield from map(plain_text, notes_of(story))
    for section in story.sections:
        for entry in section.entries:
            kind = f"{entry.kind} " if entry.change else ""
            below = [
                *map(plain_text, entry.remarks),
                *(f"{it.name} {it.text}" for it in entry.rows),
            ]
            yield " | ".join([kind + plain_text(entry.title), *below])
        if section.more:
            yield section.more
