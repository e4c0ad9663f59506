"""Removing the model's cached replies that were made from what a merge takes out."""

import json
from collections.abc import Collection

from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ENTITIES, Fields
from stillframe._sources.files.lightrag.shares import DESCRIPTION
from stillframe._sources.files.lightrag.stores import CACHE, CHUNKS
from stillframe._sources.files.lightrag.workspace import PendingWorkspace, field_of, parts_of

_FORGOTTEN = "Cached answers that are removed, since they may have been made from what goes"


def forget_answers(workspace: PendingWorkspace, gone: Collection[str]) -> None:
    """Remove the replies to the chunks that are `gone`, and all that may have drawn on them.

    The cache does not say what an answer to a query was made from. So each goes that the side
    without those chunks and descriptions does not have.
    """
    _, ours, theirs = workspace.states
    texts = _dropped_descriptions(workspace) | {it.description for it in workspace.mentions(gone)}
    needed = _keep_needed_replies(workspace)
    clean_sides = [theirs] if gone or texts else []
    if any(not workspace.held(ours, CHUNKS, it) for it in workspace.changed_by(ours, CHUNKS)):
        clean_sides.append(ours)

    others: dict[str, Fields] = {}
    for key in workspace.changed_by_either(CACHE) if clean_sides else ():
        entry = workspace.get(CACHE, key)
        replies = (field_of(workspace.held(it, CACHE, key), "return") for it in clean_sides)
        if not entry or key in needed or all(it == field_of(entry, "return") for it in replies):
            continue

        if _is_answer(key, entry):
            workspace.set(CACHE, key, None)
            workspace.context.notes.add(_FORGOTTEN, str(field_of(entry, "original_prompt", key)))
        elif (chunk := field_of(entry, "chunk_id")) is None:
            others[key] = entry
        elif chunk in gone:
            workspace.set(CACHE, key, None)

    # A summary's prompt quotes the descriptions that it was made from, which may be summaries.
    while texts := {form for it in texts if it for form in (it, _as_quoted(it))}:
        prompts = ((key, str(field_of(it, "original_prompt"))) for key, it in others.items())
        made = [key for key, prompt in prompts if any(it in prompt for it in texts)]
        texts = {str(field_of(others.pop(key), "return")) for key in made}
        for key in made:
            workspace.set(CACHE, key, None)


def _is_answer(key: str, entry: Fields) -> bool:
    """Return whether an entry was made for a query. The first releases do not say, so it may be."""
    kind = field_of(entry, "cache_type")
    return kind in ("query", "keywords") if kind else not key.startswith("default")


def _as_quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _dropped_descriptions(workspace: PendingWorkspace) -> set[str]:
    dropped: set[str] = set()
    for collection in (ENTITIES, RELATIONSHIPS):
        for key in workspace.concerned(collection):
            base, ours, theirs = (
                set(parts_of(it, DESCRIPTION)) for it in workspace.versions(collection, key)
            )
            staying = parts_of(workspace.get(collection, key), DESCRIPTION)
            dropped |= (ours | (base - theirs)).difference(staying)
    return dropped


def _keep_needed_replies(workspace: PendingWorkspace) -> set[str]:
    """Return the replies that chunks still list, and keep them. Equal chunks share one reply."""
    ours, needed = workspace.states.ours, set()
    for chunk in workspace.changed_by_either(CHUNKS):
        needed |= set(map(key_of, parts_of(workspace.get(CHUNKS, chunk), "llm_cache_list")))
    for key in needed.intersection(workspace.removed(CACHE)):
        workspace.set(CACHE, key, workspace.held(ours, CACHE, key))
    return needed
