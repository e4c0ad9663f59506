"""Three-way merging of the fields of one record, each by what it is."""

from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Any

from stillframe._diff.fields import same_value
from stillframe._diff.walk import ABSENT
from stillframe._merge import sequences
from stillframe._merge.conflicts import ConflictKind
from stillframe._merge.rules import MergeRules
from stillframe._records.field_lookup import FieldPath

# It is given a path and the three values that clash there, and returns the one that is to stand.
Settle = Callable[[FieldPath, Any, Any, Any], Any]

_NUMBERS = (int, float, Decimal)


def same(one: Any, other: Any) -> bool:
    """Return whether two values, either of which may be `ABSENT`, are the same."""
    return one is other if one is ABSENT or other is ABSENT else same_value(one, other)


def kind_of_conflict(base: Any, ours: Any, theirs: Any) -> ConflictKind:
    if base is ABSENT:
        return "both added"
    return "edited and removed" if ours is ABSENT or theirs is ABSENT else "both edited"


class ValueMerger:
    """Merges values part by part, and calls `settle` where the sides clash.

    The values at the paths in `whole` mean something only as wholes, and are never merged.
    """

    def __init__(
        self, rules: MergeRules, settle: Settle, whole: Collection[FieldPath] = ()
    ) -> None:
        self._rules = rules
        self._settle = settle
        self._whole = whole

    def merge(self, base: Any, ours: Any, theirs: Any, path: FieldPath = ()) -> Any:
        """Return both sides' changes to `base`. Any of the values may be `ABSENT`."""
        if same(base, theirs) or same(ours, theirs):
            return ours
        if same(base, ours):
            return theirs

        merged = None if path in self._whole else self._merge_parts(base, ours, theirs, path)
        return self._settle(path, base, ours, theirs) if merged is None else merged

    def union(self, ours: Any, theirs: Any) -> Any:
        """Return all that either value holds, or `ABSENT` if they have no parts to join.

        Lists and maps have parts, and so has a text with several lines or with the separator.
        """
        kinds, separator = {type(ours), type(theirs)}, self._rules.separator
        if kinds == {list}:
            return sequences.united(ours, theirs)
        if kinds == {dict}:
            return theirs | ours
        if kinds == {str}:
            joint = separator if separator and separator in ours + theirs else "\n"
            if joint in ours + theirs:
                return joint.join(sequences.united(ours.split(joint), theirs.split(joint)))
        return ABSENT

    def _merge_parts(self, base: Any, ours: Any, theirs: Any, path: FieldPath) -> Any:
        """Return the merged value, or None if the sides clash."""
        sides = (base, ours, theirs)
        kinds = {type(side) for side in sides if side is not ABSENT}
        if kinds == {dict} and ours is not ABSENT and theirs is not ABSENT:
            return self._merge_maps({} if base is ABSENT else base, ours, theirs, path)
        if self._rules.holds_files and not any(side is ABSENT for side in sides):
            if kinds == {list} and not all(map(_holds_only_numbers, sides)):
                return self._merge_stretches(base, ours, theirs, path, are_lines=False)
            if kinds == {str} and path == ("text",):
                return self._merge_file_texts(sides, path)
        if kinds == {list}:
            return self._merge_lists(base, ours, theirs, path)
        if kinds == {str}:
            return self._merge_texts(base, ours, theirs)
        return None

    def _merge_maps(self, base: Any, ours: Any, theirs: Any, path: FieldPath) -> dict[str, Any]:
        merged = {}
        for name in sorted({*base, *ours, *theirs}):
            in_base, in_ours, in_theirs = (side.get(name, ABSENT) for side in (base, ours, theirs))
            value = self.merge(in_base, in_ours, in_theirs, (*path, name))
            if value is not ABSENT:
                merged[name] = value
        return merged

    def _merge_lists(self, base: Any, ours: Any, theirs: Any, path: FieldPath) -> Any:
        name = path[-1] if path else None
        lacks_one = ours is ABSENT or theirs is ABSENT
        lists: list[Any] = [[] if side is ABSENT else side for side in (base, ours, theirs)]
        if self._rules.statements and all(type(it) is str for side in lists for it in side):
            # Records that do not merge as statements, as under `key=`, still hold sorted sets.
            merged = (objects := sequences.merge_sets(*lists)) and sorted(objects)
        elif name in self._rules.sets:
            merged = sequences.merge_sets(*lists)
        elif name in self._rules.unrepeated:
            merged = sequences.merge_without_repeats(
                lists[0], lists[1], lists[2], self._merge_items
            )
        elif lacks_one or base is ABSENT or all(map(_holds_only_numbers, lists)):
            return None
        else:
            merged = sequences.merge_lists(base, ours, theirs, self._merge_items)
        return ABSENT if merged == [] and lacks_one else merged

    def _merge_texts(self, base: Any, ours: Any, theirs: Any) -> Any:
        sides, separator = (base, ours, theirs), self._rules.separator
        texts = [side for side in sides if side is not ABSENT]
        if separator and any(separator in text for text in texts):
            parts: list[Any] = [[] if it in (ABSENT, "") else it.split(separator) for it in sides]
            merged = sequences.merge_sets(*parts)
            if merged is None:
                return None
            return separator.join(merged) if merged or len(texts) == len(sides) else ABSENT

        if len(texts) == len(sides) and any("\n" in text for text in texts):
            return sequences.merge_lines(base, ours, theirs)
        return None

    def _merge_file_texts(self, sides: tuple[str, ...], path: FieldPath) -> str:
        """Merge a file's text by line.

        A last line without a line break must equal the same line once another follows it.
        """
        is_crlf = all(it.count("\n") == it.count("\r\n") for it in sides)
        newline = "\r\n" if is_crlf and any("\n" in it for it in sides) else "\n"
        base, ours, theirs = (it.removesuffix(newline).split(newline) if it else [] for it in sides)
        lines = self._merge_stretches(base, ours, theirs, path, are_lines=True)

        had_end, has_end, gets_end = (it.endswith(newline) for it in sides)
        is_ended = gets_end if had_end == has_end and theirs else has_end
        return newline.join(lines) + newline * (is_ended and bool(lines))

    def _merge_stretches(
        self, base: Any, ours: Any, theirs: Any, path: FieldPath, *, are_lines: bool
    ) -> list[Any]:
        """Merge a list, and settle each clash in it on its own.

        The path of a clash ends with its position in ours. Lines count from 1.
        """

        def decide(position: int, *stretches: list[Any]) -> list[Any]:
            place: Any = (*path, position + are_lines)
            if all(len(it) == 1 and type(it[0]) is dict for it in stretches):
                old, our, their = (it[0] for it in stretches)
                return [self.merge(old, our, their, place)]

            value = self._settle(place, *stretches)
            items = [] if value is ABSENT else value if type(value) is list else [value]
            return list(map(str, items)) if are_lines else items

        return sequences.merge_deciding(base, ours, theirs, decide, are_lines=are_lines)

    def _merge_items(self, base: Any, ours: Any, theirs: Any) -> Any:
        """Merge a map inside a list. If it clashes, the whole list is the conflict."""
        clashes: list[FieldPath] = []
        merger = ValueMerger(self._rules, lambda path, *values: clashes.append(path))
        merged = merger.merge(base, ours, theirs)
        return None if clashes else merged


def _holds_only_numbers(items: list[Any]) -> bool:
    """Return whether a list holds only numbers and None, at any depth, as coordinates do."""
    return all(
        _holds_only_numbers(item) if type(item) is list else item is None or type(item) in _NUMBERS
        for item in items
    )
