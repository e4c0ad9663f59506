"""A diff as Markdown that fits a pull request's comment.

All text that comes from records is in code spans. There it can be no markup, link or mention.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, chain, groupby, islice

from stillframe._api.story_notes import notes_of
from stillframe._cli.formatting import SIGNS
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.explain.story.entries import Entry, entry_of
from stillframe._operations.explain.story.fields import Row
from stillframe._operations.explain.story.phrases import Phrase, count
from stillframe._operations.explain.story.telling import Story, story_of
from stillframe._operations.explain.story.value_text import shortened
from stillframe._operations.explain.story.visible import visible, with_steady_arrows

# GitHub takes 65,536 characters. Counting bytes is safe however it counts those, and this leaves
# room for the closing line and for a few words of the caller's own.
_MAX_BYTES = 64_000
_MAX_ENTRY_BYTES = 4500
_SCREENS = 3
_MIN_RENAMES = 30
_MAX_OTHERS = 50
_MAX_NAMED = 20
_MAX_SPAN_CHARACTERS = 500


def markdown_story(diff: Diff) -> Story:
    """Return a story for a comment, which has more room than a terminal."""
    return story_of(diff, screens=_SCREENS, min_renames=_MIN_RENAMES)


def markdown_of(diff: Diff, story: Story | None, heading: str, *, whole: bool = False) -> str:
    """Return the counts, and the story if there is one. `whole` lists changes while they fit."""
    text, room, listed = [], _MAX_BYTES, 0
    blocks = ((it, 0) for it in (f"### {_code(heading)}\n", *_counts(diff)))
    for block, changes in chain(blocks, _story(story, whole) if story else ()):
        if (room := room - len(block.encode()) - 1) < 0:
            break
        text.append(block)
        listed += changes

    if story and listed < story.changes:
        text.append(f"\n{count(story.changes - listed, 'changes')} not listed one by one.")
    elif room < 0:
        text.append("\nThe rest does not fit.")
    return "\n".join(text).rstrip("\n")


def _counts(diff: Diff) -> Iterator[str]:
    yield from (f"Warning: {_code(it)}\n" for it in diff.warnings)
    if not diff:
        yield "No changes."
        return

    rows = [it for it in diff.summary.items() if any(getattr(it[1], kind) for kind in SIGNS)]
    if diff.triples and rows:
        rows.append(("triples", diff.triples))
    yield "| | Added | Removed | Modified |\n| --- | ---: | ---: | ---: |" if rows else ""
    for name, it in rows:
        # A bar would end the cell, even in a code span.
        cell = _code(name.replace("|", r"\x7c"))
        yield f"| {cell} | {it.added:,} | {it.removed:,} | {it.modified:,} |"
    if not rows:
        yield "The bytes differ, but no record does."

    if diff.files:
        files = [f"{_code(it.name)} {it.change}" for it in diff.files[:_MAX_NAMED]]
        if hidden := len(diff.files) - len(files):
            files.append(f"and {hidden:,} more")
        yield f"\nFiles: {', '.join(files)}."


def _story(story: Story, whole: bool) -> Iterator[tuple[str, int]]:
    """Yield blocks of text, each with the number of changes that it lists."""
    yield from ((f"\n> {_phrase(it)}", 0) for it in notes_of(story))
    for section in story.sections:
        yield f"\n#### {section.heading}\n", 0
        yield from ((_entry(it), int(it.change is not None)) for it in section.entries)
        if section.more:
            yield f"\n{section.more}", 0

    # The first of many changes say nothing that the patterns have not.
    if story.changes > len(story.shown) and (whole or story.is_small or not story.sections):
        yield f"\n#### {'Other changes' if story.sections else 'Changes'}\n", 0
        for change in islice(story.others(), None if whole else _MAX_OTHERS):
            yield _entry(entry_of(change, story.listing.names)), 1


def _entry(entry: Entry) -> str:
    kind = f"**{entry.kind.capitalize()}** " if entry.change else ""
    below = [*map(_phrase, entry.remarks), *map(_row, entry.rows)]
    sizes = accumulate(len(it.encode()) for it in below)
    fitting = sum(size <= _MAX_ENTRY_BYTES for size in sizes)
    if fitting < len(below):
        below[fitting:] = ["…"]
    return "\n  - ".join([f"- {kind}{_phrase(entry.title)}", *below])


def _row(row: Row) -> str:
    name = f"{_code(row.name)}: " if row.name else ""
    if row.note:
        return name + row.note
    if row.old is None or row.new is None:
        verb = "added" if row.old is None else "removed"
        return f"{name}{verb} {_code(row.old or row.new or '')}"

    arrow = with_steady_arrows(" → ", row.text)
    return f"{name}{_code(row.old)}{arrow}{_code(row.new)}"


def _phrase(phrase: Phrase) -> str:
    """Join a phrase. Code spans that touched would run together, so neighbours become one."""
    runs = groupby((it for it in phrase if it[0]), lambda it: it[1] == "plain")
    texts = ((is_plain, "".join(text for text, _ in run)) for is_plain, run in runs)
    return "".join(text if is_plain else _code(text) for is_plain, text in texts)


def _code(text: str) -> str:
    text = shortened(visible(text), _MAX_SPAN_CHARACTERS) or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    # A reader takes one space off each end, if both have one.
    pad = " " if {text[0], text[-1]} & set("` ") and text.strip(" ") else ""
    return f"{fence}{pad}{text}{pad}{fence}"
