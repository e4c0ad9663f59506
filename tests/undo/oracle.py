"""What an undo may give, worked out from the true identities of the records.

`before` and `after` stand around what is undone, and `now` is the present. A partial restore is
the undoing of all that lies between an old version and the present.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import NamedTuple

from tests.undo.graphs import LISTS, SETS
from tests.undo.readings import can_be_told_apart, fair_readings, true_reading


@dataclass(frozen=True)
class Choice:
    """The selection and `on_conflict` of one undo."""

    on_conflict: str = "stop"
    only: str | None = None
    type: str | None = None
    field: str | None = None
    where: tuple | None = None

    @property
    def is_whole(self):
        return not (self.only or self.type or self.field or self.where)

    def admits(self, record):
        kinds = record.fields.get("labels", ()) if record.is_node else record.place[1:2]
        return (
            (not self.only or record.place == (self.only,))
            and (not self.type or self.type in kinds)
            and (not self.where or self.where in record.fields.items())
        )


class Outcome(NamedTuple):
    """Records that are a right result, and whether it took a decision to reach them."""

    records: tuple
    had_conflict: bool


class Oracle:
    """`outcomes` are all right results. If each had a conflict, an undecided undo must stop."""

    def __init__(self, shape, before, after, now, choice):
        self._shape, self._choice = shape, choice
        self._versions = (before, after, now)
        self._nodes = [{it.place[0]: it for it in v.records if it.is_node} for v in self._versions]
        self.is_plain = True

        groups = defaultdict(lambda: ([], [], []))
        for side, version in enumerate(self._versions):
            for record in version.records:
                groups[shape.group(record)][side].append(record)

        names = self._nodes[0].keys() | self._nodes[1].keys()
        self._chosen = {it for it in names if self._admits(*(n.get(it) for n in self._nodes[:2]))}
        self._turning = self._chosen & (self._nodes[0].keys() ^ self._nodes[1].keys())
        if choice.field:
            self._turning = set()

        parts = [self._group_outcomes(*sides) for sides in groups.values()]
        self.outcomes = [it for each in product(*parts) for it in self._with_ends(_joined(each))]

    @property
    def may_conflict(self):
        return any(it.had_conflict for it in self.outcomes)

    def _group_outcomes(self, before, after, now):
        if self._shape.is_rdf and self._choice.on_conflict == "take" and before and not now:
            # A subject that was removed later, and is taken back, brings its blank nodes.
            old, written, present = (it.get(before[0].place[0]) for it in self._nodes)
            if written and old != written and not present and not before[0].is_node:
                return [*self._merged_group(before, after, now), Outcome(tuple(before), True)]
        return self._merged_group(before, after, now)

    def _merged_group(self, before, after, now):
        if _contents(before) == _contents(after) and not self._shape.edge_ids:
            return [Outcome(tuple(now), False)]

        readings, is_plain = [], True
        for side, other in ((0, before), (2, now)):
            if (before or after or now)[0].is_node and not self._shape.repeats_ids:
                readings.append([true_reading(after, other)])
                continue
            ids = self._evidence_of_ids(self._versions[1], self._versions[side])
            readings.append(sorted(fair_readings(after, other, **ids), key=sorted))
            is_plain &= can_be_told_apart(after, other, ids_last=ids["ids_last"])
            # A new id is a reason for doubt, unless the file shows that the tool renumbers.
            is_plain &= not (ids["ids_may_last"] and _has_new_id(after, other))

        found = {}
        for back, forth in product(*readings):
            for lineages in self._lineages(before, after, now, dict(back), dict(forth)):
                parts = [self._record_outcomes(*it, is_plain) for it in lineages]
                for outcome in map(_joined, product(*parts)):
                    found.setdefault((signature(outcome.records), outcome.had_conflict), outcome)
        self.is_plain &= is_plain or _contents(before) == _contents(after)
        return list(found.values())

    def _evidence_of_ids(self, one, other):
        if not self._shape.edge_ids:
            return {"ids_last": False, "ids_may_last": False}
        pairs = [(a, b) for a in one.records for b in other.records if not a.is_node]
        moved = [a for a, b in pairs if (a.uid == b.uid) != (a.id == b.id) and not b.is_node]
        groups = [self._shape.group(it) for it in one.records]
        is_shown = any(
            a.id == b.id and self._shape.group(a) != self._shape.group(b) and a.fields != b.fields
            for a, b in pairs
            if groups.count(self._shape.group(a)) == 1
        )
        return {"ids_last": not moved, "ids_may_last": bool(moved) and not is_shown}

    def _lineages(self, before, after, now, back, forth):
        """Yield the ways to line up each record's three values.

        One that was removed, and one that was added later in its place, may be the same again.
        """
        olds, news = ({it.uid: it for it in side} for side in (before, now))
        known = [(olds.get(back.get(it.uid)), it, news.get(forth.get(it.uid))) for it in after]
        gone = [it for it in before if it.uid not in back.values()]
        come = [it for it in now if it.uid not in forth.values()]

        def lined_up(pairs):
            alone = [(it, None, None) for it in gone if it.uid not in pairs]
            alone += [(None, None, it) for it in come if it.uid not in pairs.values()]
            return known + alone + [(olds[a], None, news[b]) for a, b in pairs.items()]

        twins = {old.uid: old.uid for old in gone if any(old.uid == it.uid for it in come)}
        if twins:
            yield lined_up(twins)
        # If it is back just as it was, nobody would want it twice.
        if not any(olds[it].fields == news[it].fields for it in twins):
            yield lined_up({})

        twins = {}
        for old, new in product(gone, come):
            is_only_one = len(before) == len(now) == 1
            if (is_only_one or old.fields == new.fields) and new.uid not in twins.values():
                twins.setdefault(old.uid, new.uid)
        if twins:
            yield lined_up(twins)

    def _record_outcomes(self, before, after, now, is_plain):
        wanted = self._selected(before, after)
        decided = wanted if self._choice.on_conflict == "take" else now
        doubts = [] if is_plain else [_outcome(decided, True)]
        if doubts and self._choice.field and not self._shape.is_rdf and wanted and after and now:
            # Whichever record this is, a decision about one field leaves the others alone.
            name = self._choice.field
            sides = (it.fields.get(name) for it in (wanted, after, now))
            changed = (now.fields | {name: value} for value, _ in self._values(name, *sides))
            fields = ({name: it for name, it in each.items() if it} for each in changed)
            doubts = [_outcome(replace(now, fields=it), True) for it in fields]
            doubts = doubts if decided is wanted else [_outcome(now, True)]
        if doubts and self._shape.is_rdf and wanted and now and decided is not now:
            # A blank node that cannot be followed counts as removed, so taking it brings it back.
            doubts.append(Outcome((wanted, now), True))
        if wanted is not after and self._follows_edited_end(before or after):
            doubts.append(_outcome(now, True))
        old, written, present = (it and it.fields for it in (wanted, after, now))

        if old in (written, present):
            return [_outcome(now, False), *doubts]
        if not (wanted and after and now):
            if written == present:
                return [_outcome(wanted, False), *doubts]
            doubts.append(_outcome(decided, True))
            if not self._shape.is_rdf:
                return doubts
            # A subject is only its triples, so these may also be merged one by one.
            if not (wanted or now).is_node:
                is_all_gone = after and (old or present).items() <= written.items()
                return doubts + [_outcome(None, False)] * bool(is_all_gone)

        sides = [it or {} for it in (old, written, present)]
        names = sorted({name for side in sides for name in side})
        merged = []
        for values in product(*(self._values(it, *(s.get(it) for s in sides)) for it in names)):
            fields = {name: it for name, (it, _) in zip(names, values, strict=True) if it}
            record = replace(now or wanted, fields=fields) if fields else None
            merged.append(_outcome(record, any(clash for _, clash in values)))
        return merged + doubts

    def _values(self, name, old, written, present):
        """Return each right value of a field, and whether it took a decision."""
        if old in (written, present):
            return [(present, False)]
        if written == present:
            return [(old, False)]

        decided = [(old if self._choice.on_conflict == "take" else present, True)]
        if name in LISTS:
            return decided + [(it, False) for it in _merged_lists(old, written, present)]
        if name not in SETS and not self._shape.is_rdf:
            return decided

        sides = [it if name in SETS else it and {it} for it in (old, written, present)]
        olds, writtens, presents = (frozenset(it or ()) for it in sides)
        if len(olds) == len(writtens) == len(presents) == 1:
            return decided
        items = (presents - (writtens - olds)) | (olds - writtens)
        return [*decided, (items if name in SETS or len(items) != 1 else min(items), False)]

    def _follows_edited_end(self, record):
        """An edge that is chosen only with its end may stay, if that end is kept as it is now."""
        _, written, present = self._nodes
        ends = self._turning.intersection(record.ends if record else ())
        is_keeping = self._choice.on_conflict == "keep" and not self._choice.is_whole
        return is_keeping and any(written.get(it) != present.get(it) for it in ends)

    def _admits(self, *sides):
        return any(self._choice.admits(it) for it in sides if it)

    def _selected(self, before, after):
        """Return what the record would be if only the chosen part of the change were undone."""
        choice, record = self._choice, before or after
        if record is None or choice.is_whole:
            return before

        is_chosen = self._admits(before, after)
        if self._shape.is_rdf and not record.is_node:
            is_chosen = record.place[0] in self._chosen and not choice.field
        elif not is_chosen and self._turning & set(record.ends):
            missing = set(record.ends) - self._turning - self._nodes[1].keys()
            return after if missing else before
        if not is_chosen or (choice.field and not (before and after)):
            return after
        if not choice.field:
            return before

        fields = after.fields | {choice.field: before.fields.get(choice.field)}
        return replace(after, fields={name: it for name, it in fields.items() if it})

    def _with_ends(self, outcome):
        """Yield an outcome, or what it becomes once no edge is left without an end."""
        names = {it.place[0] for it in outcome.records if it.is_node}
        dangling = [it for it in outcome.records if not names.issuperset(it.ends)]
        if not dangling or not self._shape.node_fields:
            yield outcome
            return

        side = 0 if self._choice.on_conflict == "take" else 2
        uids = {it.uid for it in self._versions[side].records}
        needed = {end for it in dangling if it.uid in uids for end in it.ends} - names
        records = [*outcome.records, *(self._nodes[side][it] for it in needed)]
        yield Outcome(tuple(it for it in records if (names | needed).issuperset(it.ends)), True)

        # An edge that is chosen without its end, which never was in the present, is only warned of.
        ends = {end for it in dangling for end in it.ends} - names
        if not self._choice.is_whole and ends.isdisjoint(self._nodes[1]):
            yield outcome
        if self._shape.is_rdf:
            yield outcome


def signature(records, *, with_ids=True):
    """Return a value that is equal for records which a reader could not tell apart."""
    return tuple(
        sorted(
            repr((it.place, it.id if with_ids else None, sorted(map(_plain, it.fields.items()))))
            for it in records
        )
    )


def _plain(field):
    name, value = field
    return name, sorted(value, key=repr) if isinstance(value, frozenset) else value


def _has_new_id(old, new):
    return any(a.uid == b.uid and a.id != b.id and a.fields != b.fields for a in old for b in new)


def _contents(records):
    return sorted(repr(sorted(map(_plain, it.fields.items()))) for it in records)


def _outcome(record, had_conflict):
    return Outcome((record,) if record else (), had_conflict)


def _joined(outcomes):
    records = tuple(record for it in outcomes for record in it.records)
    return Outcome(records, any(it.had_conflict for it in outcomes))


def _merged_lists(old, written, present):
    """Yield the merged items in each order that neither side contradicts. No item repeats."""
    old, written, present = (it or () for it in (old, written, present))
    items = (set(present) - (set(written) - set(old))) | (set(old) - set(written))
    for order in permutations(sorted(items)):
        if all(
            [it for it in order if it in side] == [it for it in side if it in items]
            for side in (old, present)
        ):
            yield order
