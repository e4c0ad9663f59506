"""Rewriting the notes, which name versions, snapshots, timelines, paths and threads."""

from typing import Any

from stillframe._core import failed_checks, reading_marks, thread_reads
from stillframe._operations.erase.catalog_rewrite import CatalogRewrite
from stillframe._storage import sync_points
from stillframe._storage.rows import FINGERPRINT_BYTES, split_reads
from stillframe._storage.store import Store
from stillframe._storage.timeline_notes import PROGRAM_PREFIX, RECORDED_READS_PREFIX, SET_ASIDE

_Place = tuple[str, str]

# These notes hold nothing that a user wrote and no hash of it, or else `clear_hints` removes them.
OWN_TOPICS = (
    "audit",
    "erasures",
    "format",
    "gc",
    "snapshots",
    reading_marks.TOPIC,
    sync_points.TOPIC,
)
# These notes are maps from paths.
_TOPICS_BY_PATH = ("file modes", "temporaries")
# Changing a token's role or the rules for masking would change who may see what.
_OWN_FIELDS = ("role", "rules")
# The commands that settle an interrupted restore, which name snapshots.
_COMMAND_FIELDS = ("finish", "undo")


def clear_hints(store: Store) -> None:
    """Remove the notes that only save time. They can outlast the rows that they were made from."""
    # A mark is a hash of what a version held, so it could confirm a guess at what was erased.
    reading_marks.clear(store)
    # So could the hashes in a sync point, which also has names and descriptions.
    sync_points.clear(store)


def rewrite_notes(store: Store, rewrite: CatalogRewrite) -> None:
    # A rule may quote what is erased, and would mean something else without it.
    for timeline in store.notes.all(failed_checks.RULES_TOPIC):
        store.notes.remove(failed_checks.RULES_TOPIC, timeline)

    for old_place, new_place, value in changed_notes(store, rewrite):
        store.notes.remove(*old_place)
        store.notes.set(*new_place, value)


def changed_notes(store: Store, rewrite: CatalogRewrite) -> list[tuple[_Place, _Place, Any]]:
    """Return the old and the new topic and name of each note that changes, and its new value."""
    reads, changed = rewrite.replacements.reads, []
    for topic, name, value in store.notes.every():
        if topic in OWN_TOPICS or topic == failed_checks.RULES_TOPIC:
            continue

        if topic == thread_reads.TOPIC:
            # Timelines count how much of this they have recorded, so its length must stay.
            blank = bytes(FINGERPRINT_BYTES)
            new_value: Any = b"".join(reads.get(it, it) or blank for it in split_reads(value))
        else:
            new_value = _new_note(topic, value, rewrite)

        new_place = _new_topic(topic, rewrite), _new_name(topic, name, rewrite)
        if (*new_place, new_value) != (topic, name, value):
            changed.append(((topic, name), new_place, new_value))
    return changed


def _new_topic(topic: str, rewrite: CatalogRewrite) -> str:
    if topic.startswith(PROGRAM_PREFIX):
        return PROGRAM_PREFIX + rewrite.replacements.name(topic.removeprefix(PROGRAM_PREFIX))
    return rewrite.ids.in_text(topic) if topic.startswith(RECORDED_READS_PREFIX) else topic


def _new_name(topic: str, name: str, rewrite: CatalogRewrite) -> str:
    if topic in ("masking", "tokens"):
        return name
    return rewrite.replacements.name(rewrite.ids.in_text(name))


def _new_note(topic: str, value: Any, rewrite: CatalogRewrite) -> Any:
    """Return a note's new value.

    A program's own note is prose. The other notes name places, timelines and hashes.
    """
    rename = rewrite.replacements.name
    if topic.startswith(PROGRAM_PREFIX):
        return rewrite.ids.in_value(value, rewrite.prose)
    if topic == "masking" and not isinstance(value, dict):
        return value
    if not isinstance(value, dict):
        return rewrite.ids.in_value(value, rename)

    if topic == SET_ASIDE:
        return {_new_topic(it, rewrite): _new_note(it, own, rewrite) for it, own in value.items()}
    if topic in _TOPICS_BY_PATH:
        return {rename(path): rewrite.ids.in_value(it, rename) for path, it in value.items()}
    new = {}
    for field, it in value.items():
        rewrite_text = rewrite.prose if field in _COMMAND_FIELDS else rename
        new[field] = it if field in _OWN_FIELDS else rewrite.ids.in_value(it, rewrite_text)
    return new
