"""Finding and settling the places where two sides' changes to statements clash.

The objects of a predicate are a set, so most changes go together. These do not:

- both sides took away the same object, and put different ones in its place;
- one side removed a blank node, or a subject that had a class, and the other said more about it;
- one side reordered a list, and the other changed that list in another way;
- both sides changed one of several blank nodes that cannot be told apart.

A clash that involves blank nodes is settled for their whole structure, so that no list is broken.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from stillframe._diff.walk import ABSENT
from stillframe._merge.conflicts import ConflictKind, MergeConflict
from stillframe._merge.decisions import TAKE
from stillframe._merge.referee import Referee
from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import Delta, StatementReader, UnionFind, blanks_of
from stillframe._merge.statements.sides import StatementSide
from stillframe._merge.values import kind_of_conflict
from stillframe._records.record import ENTITIES
from stillframe._values.paths import format_path


class _Clash(NamedTuple):
    """A conflict that involves blank nodes or a whole subject.

    `places` are settled together. Each is a structure, or a subject and a predicate.
    """

    kind: ConflictKind
    subject: str
    predicate: str | None
    places: set[Hashable]


class ClashSettler:
    """Finds the clashes between two sides' statements, and has a referee decide each.

    `wanted` are their changes, as far as they were chosen.
    """

    def __init__(
        self,
        base: StatementReader,
        ours: StatementSide,
        theirs: StatementSide,
        wanted: Delta,
        rules: StatementRules,
    ) -> None:
        self._base, self._ours, self._theirs = base, ours, theirs
        self._deltas = (ours.delta, wanted)
        self._rules = rules
        self._structures = UnionFind()
        known = sorted({*ours.before, *ours.after, *theirs.before, *theirs.after})
        for statement in known:
            self._structures.join(blanks_of(statement, rules))

        self._by_place: defaultdict[Hashable, set[Statement]] = defaultdict(set)
        self._by_subject: defaultdict[str, set[Statement]] = defaultdict(set)
        for statement in known:
            self._by_place[self._place_of(statement)].add(statement)
            self._by_subject[statement.subject].add(statement)

        self._result = Delta(
            {it: local for it, local in wanted.removed.items() if it not in ours.delta.removed},
            {it: local for it, local in wanted.added.items() if it not in ours.delta.added},
        )

    def settle(self, referee: Referee) -> Delta:
        """Return the changes to make to ours."""
        slots = self._clashing_slots()
        is_plain = {
            it: not any(self._rules.blanks_in(each.object) for each in edits)
            for it, edits in slots.items()
        }
        clashes = [
            *self._clashes_of_nodes(),
            *self._clashes_of_lists(),
            *self._clashes_of_subjects(),
        ]
        for (subject, predicate), edits in slots.items():
            if not is_plain[subject, predicate]:
                is_removal = any(edits.isdisjoint(delta.added) for delta in self._deltas)
                kind: ConflictKind = "edited and removed" if is_removal else "both edited"
                clashes.append(_Clash(kind, subject, predicate, set(map(self._place_of, edits))))

        units = UnionFind()
        for clash in clashes:
            units.join(clash.places)
        joined: dict[Hashable, _Clash] = {}
        for clash in clashes:
            root = units.root_of(next(iter(clash.places)))
            joined.setdefault(root, clash).places.update(clash.places)

        for clash in joined.values():
            self._settle_structure(referee, clash)
        for slot, edits in slots.items():
            if is_plain[slot] and units.root_of(self._place_of(min(edits))) not in joined:
                self._settle_objects(referee, *slot)
        return self._result

    def _clashing_slots(self) -> dict[tuple[str, str], set[Statement]]:
        """Return the changed statements of each predicate that the sides replaced differently."""
        ours, theirs = self._deltas
        shared = sorted({it[:2] for it in ours.removed.keys() & theirs.removed.keys()})
        edits: dict[tuple[str, str], set[Statement]] = {slot: set() for slot in shared}
        for statement in (*ours.removed, *ours.added, *theirs.removed, *theirs.added):
            if statement[:2] in edits:
                edits[statement[:2]].add(statement)

        def clash(statements: set[Statement]) -> bool:
            fewer, more = sorted((statements & it.added.keys() for it in self._deltas), key=len)
            return not fewer <= more or (bool(more) and not fewer)

        return {slot: statements for slot, statements in edits.items() if clash(statements)}

    def _clashes_of_nodes(self) -> Iterator[_Clash]:
        ours, theirs = self._deltas
        touched = [self._nodes_in({*it.removed, *it.added}) for it in self._deltas]
        for side, own, other in ((self._ours, 0, theirs), (self._theirs, 1, ours)):
            for node in sorted(side.gone & touched[own] & self._nodes_in(other.added)):
                yield _Clash("edited and removed", node, None, {self._structures.root_of(node)})

        seen = set()
        for node in sorted(self._ours.rivals.keys() & self._theirs.rivals.keys() & touched[1]):
            rivals = (self._ours.rivals[node], self._theirs.rivals[node])
            if rivals[0] != rivals[1]:
                others = [min(rivals[0])] if rivals in seen else rivals[0] | rivals[1]
                seen.add(rivals)
                places = set(map(self._structures.root_of, (node, *others)))
                yield _Clash("cannot tell which record", node, None, places)

        # Which of several equal structures each side has changed is not known.
        our_places = set(map(self._structures.root_of, touched[0]))
        for node in sorted(touched[1]):
            parts, place = self._rules.label_parts(node), self._structures.root_of(node)
            if parts and parts[1] > 1 and place in our_places and self._differ_in(place):
                yield _Clash("cannot tell which record", node, None, {place})

    def _clashes_of_lists(self) -> Iterator[_Clash]:
        of_lists = (self._rules.first_predicate, self._rules.rest_predicate)
        ours, theirs = (
            {self._place_of(it) for it in (*removed, *added) if it.predicate in of_lists}
            for removed, added in self._deltas
        )
        for node in sorted(self._ours.reordered | self._theirs.reordered):
            place = self._structures.root_of(node)
            if place in ours and place in theirs and self._differ_in(place):
                yield _Clash("both edited", node, None, {place})

    def _clashes_of_subjects(self) -> Iterator[_Clash]:
        for one, other in (self._deltas, self._deltas[::-1]):
            classless = {
                it.subject for it in one.removed if it.predicate == self._rules.class_predicate
            }
            described = {it.subject for it in other.added} - {it.subject for it in one.added}
            for subject in sorted(classless & described):
                is_gone = self._base.about(subject).keys() <= one.removed.keys()
                if is_gone and not self._rules.blanks_in(subject):
                    places = set(map(self._place_of, self._by_subject[subject]))
                    yield _Clash("edited and removed", subject, None, places)

    def _settle_structure(self, referee: Referee, clash: _Clash) -> None:
        statements = {it for place in clash.places for it in self._by_place[place]}
        in_base = {it for it in statements if it in self._ours.before or it in self._theirs.before}
        ours, theirs = (_applied(in_base, statements, delta) for delta in self._deltas)

        hangers = sorted(it for it in in_base if not self._rules.blanks_in(it.subject))
        subject, predicate = clash.subject, clash.predicate
        if hangers and self._rules.blanks_in(subject):
            subject, predicate, _ = hangers[0]
        values = [sorted(map(" ".join, it)) or ABSENT for it in (in_base, ours, theirs)]
        conflict, steps = self._conflict(subject, predicate, clash.kind, values)
        is_taken = referee.decide(conflict, steps).choice == TAKE
        self._replace(statements, ours, theirs if is_taken else ours)

    def _settle_objects(self, referee: Referee, subject: str, predicate: str) -> None:
        rules = self._rules
        candidates = (*self._base.about(subject), *self._by_subject[subject])
        statements = {
            it for it in candidates if it[1] == predicate and not rules.blanks_in(it.object)
        }
        in_base = statements & self._base.about(subject).keys()
        ours, theirs = (_applied(in_base, statements, delta) for delta in self._deltas)

        def order(objects: list[str]) -> Any:
            return rules.value_of(objects[0]) if len(objects) == 1 else ABSENT

        def accepts(objects: Any) -> bool:
            return objects is ABSENT or (
                type(objects) is list
                and all(
                    type(it) is str and rules.is_object(it) and not rules.blanks_in(it)
                    for it in objects
                )
            )

        values = [sorted(it.object for it in side) or ABSENT for side in (in_base, ours, theirs)]
        conflict, steps = self._conflict(subject, predicate, kind_of_conflict(*values), values)
        _, objects = referee.decide(
            conflict, steps, union=lambda a, b: sorted({*a, *b}), order=order, accepts=accepts
        )
        result = {
            Statement(subject, predicate, it) for it in (() if objects is ABSENT else objects)
        }
        self._replace(statements, ours, result)

    def _conflict(
        self, subject: str, predicate: str | None, kind: ConflictKind, values: list[Any]
    ) -> tuple[MergeConflict, tuple[str, ...]]:
        key = self._rules.key_of(self._ours.own_labels.get(subject, subject))
        steps = ("properties", self._rules.key_of(predicate)) if predicate else ()
        return MergeConflict(ENTITIES, key, format_path(steps), kind, *values), steps

    def _replace(self, among: set[Statement], ours: set[Statement], result: set[Statement]) -> None:
        """Drop the changes to some statements, and make ours among them into `result` instead."""
        removed, added = self._result
        for statement in among:
            removed.pop(statement, None)
            added.pop(statement, None)
        removed.update(dict.fromkeys(ours - result))
        for statement in result - ours:
            added[statement] = self._theirs.after.get(statement, self._ours.before.get(statement))

    def _differ_in(self, place: Hashable) -> bool:
        ours, theirs = self._deltas
        return any(
            (it in ours.removed, it in ours.added) != (it in theirs.removed, it in theirs.added)
            for it in self._by_place[place]
        )

    def _nodes_in(self, statements: Iterable[Statement]) -> set[str]:
        return {label for it in statements for label in blanks_of(it, self._rules)}

    def _place_of(self, statement: Statement) -> Hashable:
        labels = blanks_of(statement, self._rules)
        return self._structures.root_of(labels[0]) if labels else statement[:2]


def _applied(in_base: set[Statement], among: set[Statement], delta: Delta) -> set[Statement]:
    return {it for it in among if it in delta.added or (it in in_base and it not in delta.removed)}
