"""The changes that did no more than follow a rename, a merge or a split."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, product
from typing import Any

from stillframe._diff.fields import same_value
from stillframe._errors import LimitExceeded
from stillframe._merge.alignment import AlignedChange
from stillframe._merge.groups import group_of
from stillframe._merge.renames.matching import Match
from stillframe._merge.renames.terms import with_new_terms, with_terms
from stillframe._merge.renames.turnover import BLANK_PREFIX, NEW, OLD, Turnover
from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import blanks_of, structures
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, relationship_parts
from stillframe._records.record import CLAIMS, ENTITIES, Fields, Record, with_ends
from stillframe._records.rekey import with_ids
from stillframe._records.stored import is_inline
from stillframe._values.encoding import encode

# A relationship between the parts of two splits has this many chances to find its twin.
_MAX_TWINS_TRIED = 100
_FEW_KEYS = 30

Place = tuple[str, str]


class Followers:
    """Finds the changes whose old value, with the new keys put in, is exactly their new value.

    `of_each` also fills `edited`, with the relationships that moved to a new key and were edited.
    Each is one change, from its old value between the new ends.
    """

    def __init__(
        self, turnover: Turnover, matches: Sequence[Match], rules: StatementRules | None
    ) -> None:
        self._turnover, self._matches, self._rules = turnover, matches, rules
        self._numbers = {key: number for number, it in enumerate(matches) for key in it.old}
        # The new key of each old one that has only one, and then the blank nodes' new labels.
        self._new_keys = {key: it.new[0] for it in matches if len(it.new) == 1 for key in it.old}
        self._found: list[list[Place]] = [[] for _ in matches]
        self.edited: list[AlignedChange] = []
        if rules:
            self._follow_blank_nodes(rules)

    def of_each(self) -> list[list[Place]]:
        """Return the followers of each match, in the order of the matches."""
        self._follow_relationships()
        self._follow_edits()
        return self._found

    def _moved_entity(self, entity: Fields, used: list[str]) -> Fields:
        """Return an entity with the new keys in its fields. `used` gains the old ones."""
        new_key = partial(self._new_key, used)

        def moved(item: Any) -> Any:
            if type(item) is list and item and type(item[0]) is str:
                return list(map(moved, item))
            return new_key(item) if type(item) is str and not item.isdigit() else item

        if self._rules:
            return with_terms(entity, new_key, self._rules)
        return entity | {
            "properties": {name: moved(it) for name, it in entity["properties"].items()}
        }

    def _new_key(self, used: list[str], key: str) -> str:
        if key not in self._new_keys:
            return key
        used.append(key)
        return self._new_keys[key]

    def _follow_relationships(self) -> None:
        turnover = self._turnover
        added: defaultdict[str, list[AlignedChange]] = defaultdict(list)
        for change in turnover.lone_relationships(NEW):
            added[group_of(RELATIONSHIPS, change.key)].append(change)

        unequal: defaultdict[str, list[tuple[str, Fields]]] = defaultdict(list)
        for change in turnover.lone_relationships(OLD):
            source, kind, target, _ = relationship_parts(change.key)
            named = (source, target, kind) if self._rules else (source, target)
            number = next((self._numbers[it] for it in named if it in self._numbers), None)
            if number is None or not change.old:
                continue

            twins = list(self._twins(turnover.value(change.old), source, target))
            for twin in twins:
                waiting = added.get(twin.key, [])
                if same := self._take_equal(waiting, twin.value):
                    self._found[number] += [(RELATIONSHIPS, change.key), (RELATIONSHIPS, same.key)]
                    break
                # In a merge, the entity that lives on may have had the same relationship.
                if self._matches[number].kind == "merged" and same_value(
                    turnover.states[NEW].get(RELATIONSHIPS, twin.key), twin.value
                ):
                    self._found[number].append((RELATIONSHIPS, change.key))
                    break
            else:
                if len(twins) == 1 and added.get(twins[0].key):
                    unequal[twins[0].key].append((change.key, twins[0].value))

        for group, olds in unequal.items():
            if len(olds) == len(added[group]) == 1:
                (old_key, value), new = olds[0], added[group][0]
                self.edited.append(new._replace(old=encode(value), old_key=old_key))

    def _twins(self, relationship: Fields, *ends: str) -> Iterator[Record]:
        """Yield what a relationship would be if it had followed its ends to their new keys."""
        if self._rules and (kind := self._new_keys.get(relationship.get("type", ""))):
            relationship = relationship | {"type": kind}
        for source, target in islice(product(*map(self._successors, ends)), _MAX_TWINS_TRIED):
            yield with_ends(relationship, id_of(source), id_of(target))

    def _successors(self, key: str) -> Sequence[str]:
        if key in self._new_keys:
            return (self._new_keys[key],)
        return self._matches[self._numbers[key]].new if key in self._numbers else (key,)

    def _take_equal(self, waiting: list[AlignedChange], value: Fields) -> AlignedChange | None:
        """Remove and return the added relationship that has a value, if there is one.

        Parallel relationships are in the order of their content, so only the first are tried.
        """
        for place, change in enumerate(waiting[:_MAX_TWINS_TRIED]):
            if change.new and same_value(self._turnover.value(change.new), value):
                return waiting.pop(place)
        return None

    def _follow_edits(self) -> None:
        """Find the entities and claims in which only a reference was brought up to date."""
        turnover = self._turnover
        # Looking for a few keys in the stored bytes is much cheaper than decoding.
        keys = [it.encode() for it in self._new_keys]
        for key, (before, after) in turnover.edited.items():
            if (
                len(keys) <= _FEW_KEYS
                and is_inline(before)
                and not any(it in before for it in keys)
            ):
                continue
            used: list[str] = []
            moved = self._moved_entity(turnover.value(before), used)
            if used and same_value(moved, turnover.value(after)):
                self._found[self._numbers[used[0]]].append((ENTITIES, key))

        def new_id(id: Any) -> Any:
            return id_of(self._new_keys.get(key_of(id), key_of(id)))

        for change in turnover.changes.get(CLAIMS, ()):
            if change.old and change.new:
                claim = turnover.value(change.old)
                ends = (key_of(claim[it]) for it in ("subject", "object_entity") if it in claim)
                used = [it for it in ends if it in self._numbers]
                moved = with_ids(Record(CLAIMS, change.key, claim), new_id).value
                if used and same_value(moved, turnover.value(change.new)):
                    self._found[self._numbers[used[0]]].append((CLAIMS, change.key))

    def _follow_blank_nodes(self, rules: StatementRules) -> None:
        """Find the blank nodes that got new labels only because a term in them was renamed.

        A label is made from the node's whole structure, so one rename changes all of its labels.
        """
        added = {it.key for it in self._turnover.changes.get(ENTITIES, ()) if not it.old}
        for structure in structures(self._old_statements(rules), rules):
            used: list[str] = []
            new_key = partial(self._new_key, used)
            moved = [with_new_terms(it, new_key, rules) for it in structure]
            if not used:
                continue
            try:
                digest, labels = rules.canonical_order(moved)
            except LimitExceeded:
                continue

            parts = rules.label_parts(labels[0])
            new_labels = [rules.label(digest, parts[1], it) for it in range(len(labels)) if parts]
            if not added.isdisjoint(new_labels):
                number = self._numbers[used[0]]
                self._new_keys.update(zip(labels, new_labels, strict=True))
                self._numbers.update(dict.fromkeys(labels, number))
                self._found[number] += [(ENTITIES, it) for it in (*labels, *new_labels)]

    def _old_statements(self, rules: StatementRules) -> Iterable[Statement]:
        for collection in (ENTITIES, RELATIONSHIPS):
            for _, key, before, *_ in self._turnover.changes.get(collection, ()):
                if before and (key[:2] == BLANK_PREFIX or b"_:" in before or not is_inline(before)):
                    found = rules.statements(Record(collection, key, self._turnover.value(before)))
                    yield from (it for it in found or () if blanks_of(it, rules))
