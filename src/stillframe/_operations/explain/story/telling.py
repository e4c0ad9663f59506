"""An explanation in words, arranged for a first screen: renames, rare changes, then patterns."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from stillframe._operations.explain.change import Change
from stillframe._operations.explain.explanation import Explanation, Pattern, RareChange
from stillframe._operations.explain.story.changed_values import token_of
from stillframe._operations.explain.story.entries import (
    MAX_ROWS,
    Entry,
    cut_rows,
    entry_of,
    is_below,
)
from stillframe._operations.explain.story.explaining import explain
from stillframe._operations.explain.story.fields import Row
from stillframe._operations.explain.story.listing import Listing, Place
from stillframe._operations.explain.story.patterns import MAX_RARE, Family
from stillframe._operations.explain.story.phrases import count
from stillframe._operations.explain.story.summaries import pattern_entry, rename_entry

if TYPE_CHECKING:
    from stillframe._operations.explain.diffs import Diff

# A diff of up to this many changes is listed whole, after its story.
_MAX_SMALL_CHANGES = 40
# Up to this many changes are simply listed, unless they have renames or patterns.
_MAX_TINY_CHANGES = 8
# Beyond a few renames, each shows fewer of the fields that changed with it.
_FEW_RENAMES, _MAX_RENAME_ROWS = 3, 1
_MAX_RARE_ROWS = 4
_LINES_OF_A_PATTERN = 2
# The lines that each section may take. It stops after the entry that fills them.
_RENAME_LINES, _RARE_LINES, _PATTERN_LINES = 10, 14, 16


class Section(NamedTuple):
    """`more` says what there was no room for, if anything."""

    heading: str
    entries: list[Entry]
    more: str = ""


@dataclass(frozen=True)
class Story:
    """The words for an explanation. There are no `sections` if the changes speak for themselves.

    `changes` is how many the listing has, and `shown` has those that the sections show in full.
    """

    explanation: Explanation
    sections: list[Section]
    listing: Listing
    changes: int
    shown: frozenset[Place]

    @property
    def is_small(self) -> bool:
        return self.changes <= _MAX_SMALL_CHANGES

    def others(self) -> Iterator[Change]:
        """Yield the changes that the sections do not show one by one."""
        return (it for it in self.listing if (it.collection, it.key) not in self.shown)


def story_of(diff: "Diff", *, screens: int = 1, min_renames: int = 0) -> Story:
    """Explain a diff, in about as many lines as fit some screens of a terminal.

    `min_renames` of the renames are worded even if they do not fit.
    """
    found, listing, changes, sizes = explain(diff)
    renames = _renames(found, listing, screens, min_renames)
    has_story = found.renames or found.patterns or changes > _MAX_TINY_CHANGES
    is_small = changes <= _MAX_SMALL_CHANGES
    rare = _rare(found if has_story else Explanation(), listing, screens, is_small=is_small)
    patterns = _patterns(found.patterns, sizes, listing, _PATTERN_LINES * screens)

    shown = frozenset((it.collection, it.key) for it in found.rare[: len(rare.entries)])
    sections = [it for it in (renames, rare, patterns) if it.entries]
    return Story(found, sections, listing, changes, shown)


def _renames(found: Explanation, listing: Listing, screens: int, at_least: int) -> Section:
    # Room that one section does not need goes to another.
    lines = _RENAME_LINES
    if not found.rare:
        lines += _RARE_LINES
    if not found.patterns:
        lines += _PATTERN_LINES

    rows = MAX_ROWS if len(found.renames) <= _FEW_RENAMES else _MAX_RENAME_ROWS
    kinds = Counter(it.kind for it in found.renames)
    rarest_first = sorted(found.renames, key=lambda it: kinds[it.kind])
    worded = (rename_entry(it, listing, rows) for it in rarest_first)
    entries = _filling(worded, lines * screens)
    entries += islice(worded, max(at_least - len(entries), 0))
    more = _more(len(found.renames) - len(entries), "renames")
    return Section("Renames, merges and splits", entries, more)


def _rare(found: Explanation, listing: Listing, screens: int, *, is_small: bool) -> Section:
    lines = _RARE_LINES if found.patterns else _RARE_LINES + _PATTERN_LINES
    worded = (_rare_entry(it, listing, is_alone=not is_small) for it in found.rare)
    entries = _filling(worded, lines * screens)
    if not found.patterns:
        return Section("Changes, the rarest first" if len(entries) > 1 else "Changes", entries)

    more = _more(len(found.rare) - len(entries), "rare changes")
    is_counted = len(found.rare) < MAX_RARE
    return Section("Rare changes", entries, more if is_counted else "… and many more rare changes")


def _filling(entries: Iterable[Entry], lines: int) -> list[Entry]:
    """Take entries until they fill some lines. The rest stay in the iterator."""
    shown = []
    for entry in entries:
        shown.append(entry)
        if (lines := lines - entry.lines) <= 0:
            break
    return shown


def _more(hidden: int, plural: str) -> str:
    return f"… and {count(hidden, f'more {plural}')}" if hidden else ""


def _patterns(
    patterns: tuple[Pattern, ...], sizes: Mapping[Family, int], listing: Listing, lines: int
) -> Section:
    """Word the patterns. If there are too many, join those that differ only in their type."""
    room = lines // _LINES_OF_A_PATTERN
    alike: dict[Hashable, list[Pattern]] = {}
    for number, it in enumerate(patterns):
        likeness = it.collection, it.change, it.path, it.field_change, it.has_new, token_of(it.new)
        alike.setdefault(number if len(patterns) <= room else likeness, []).append(it)
    joined = sorted(alike.values(), key=lambda each: sum(it.count for it in each))

    # Removals get up to half of the room. The largest and the smallest patterns share the rest.
    places = range(len(joined))
    losses = [at for at in places if joined[at][0].change == "removed"][: room // 2]
    ends = (at for pair in zip(reversed(places), places, strict=True) for at in pair)
    chosen = sorted([*dict.fromkeys([*losses, *ends])][:room])

    families = [Family(it.collection, it.change, it.path) for it, *_ in joined]
    shares = Counter(families)
    entries = []
    for at in chosen:
        is_whole_family = (
            len(patterns) > room and shares[families[at]] == 1 and not joined[at][0].has_new
        )
        total = sizes[families[at]] if is_whole_family else 0
        entries.append(pattern_entry(joined[at], listing, total))
    return Section("Patterns", entries, _more(len(joined) - len(chosen), "patterns"))


def _rare_entry(rare: RareChange, listing: Listing, *, is_alone: bool) -> Entry:
    """Word a rare change. If `is_alone`, leave out the fields that a pattern accounts for."""
    change = listing.get(rare.collection, rare.key)
    if not rare.paths:
        return entry_of(change, listing.names)

    def place(row: Row) -> int:
        places = (at for at, path in enumerate(rare.paths) if is_below(row.path, [path]))
        # An embedding follows its text, however rare its change is.
        return next(places, len(rare.paths)) + len(rare.paths) * bool(row.note)

    entry = entry_of(change, listing.names, whole=True)
    rows = sorted(entry.rows, key=place)
    if is_alone:
        rows = [it for it in rows if is_below(it.path, rare.paths)] or rows
    limit = _MAX_RARE_ROWS if is_alone else MAX_ROWS
    return replace(entry, rows=cut_rows(rows, limit), is_cut=len(rows) > limit)
