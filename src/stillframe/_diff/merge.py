"""Three-way merging of values, field by field and item by item."""

from typing import Any

from stillframe._diff.align import align
from stillframe._diff.fields import same_value
from stillframe._diff.walk import ABSENT
from stillframe._values.encoding import encode
from stillframe._values.paths import child_path

# The stretch of the base that is replaced, and the items that replace it.
_Hunk = tuple[int, int, list[Any]]


def merge(base: Any, ours: Any, theirs: Any, conflicts: list[str], path: str = "") -> Any:
    """Both sides' changes to `base`. Where they clash, ours stands and the path is listed.

    Any of the three, and the result, may be `ABSENT`.
    """
    if _same(base, theirs) or _same(ours, theirs):
        return ours
    if _same(base, ours):
        return theirs

    kinds = {type(base), type(ours), type(theirs)}
    if kinds == {dict}:
        merged = {}
        for name in sorted({*base, *ours, *theirs}):
            in_base, in_ours, in_theirs = (side.get(name, ABSENT) for side in (base, ours, theirs))
            value = merge(in_base, in_ours, in_theirs, conflicts, child_path(path, name))
            if value is not ABSENT:
                merged[name] = value
        return merged

    if kinds == {list} and (items := _merge_lists(base, ours, theirs)) is not None:
        return items

    conflicts.append(path)
    return ours


def _same(a: Any, b: Any) -> bool:
    return a is b if a is ABSENT or b is ABSENT else same_value(a, b)


def _merge_lists(base: list[Any], ours: list[Any], theirs: list[Any]) -> list[Any] | None:
    """None if the sides changed the same items. Insertions in one place keep both, theirs first."""
    merged: list[Any] = []
    done = 0
    last: _Hunk | None = None
    for hunk in sorted([*_hunks(base, theirs), *_hunks(base, ours)], key=lambda it: it[:2]):
        start, end, items = hunk
        if last and hunk[:2] == last[:2] and same_value(items, last[2]):
            continue

        # Among items that one side removed, the other may remove too, or insert.
        is_harmless = last is not None and not last[2] and (not items or start == end)
        if start < done and not is_harmless:
            return None
        merged += base[done:start] + items
        if end >= done:
            done, last = end, hunk
    return merged + base[done:]


def _hunks(base: list[Any], side: list[Any]) -> list[_Hunk]:
    base_tokens, side_tokens = list(map(encode, base)), list(map(encode, side))
    common = [
        (index, side_index)
        for index, side_index in align(base_tokens, side_tokens, lambda a, b: 0)
        if index is not None
        and side_index is not None
        and base_tokens[index] == side_tokens[side_index]
    ]

    hunks = []
    start = side_start = 0
    for index, side_index in [*common, (len(base), len(side))]:
        if (index, side_index) != (start, side_start):
            hunks.append((start, index, side[side_start:side_index]))
        start, side_start = index + 1, side_index + 1
    return hunks
