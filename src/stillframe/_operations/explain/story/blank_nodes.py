"""Writing blank nodes out inside the terms that they belong to, much as Turtle does.

A blank node belongs to whatever refers to it. An OWL axiom or a reified statement belongs to the
term that it is about. Any other is shown by itself, with those below it written out inside it.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from stillframe._diff.fields import same_value
from stillframe._operations.explain.change import Change
from stillframe._operations.explain.story.rdf_terms import find_blanks, is_rdf, replace_blanks
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields, labels_of

BLANK = "_:"

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_OWL = "http://www.w3.org/2002/07/owl#"
_NIL = f"<{_RDF}nil>"
# The class of a node that describes a triple, and the predicates that give that triple's parts.
_ABOUT_TRIPLES = {
    f"{_OWL}Axiom": [f"{_OWL}annotated{part}" for part in ("Source", "Property", "Target")],
    f"{_RDF}Statement": [f"{_RDF}{part}" for part in ("subject", "predicate", "object")],
}
# Restrictions read best as in Protégé: `hasTopping some Mozzarella`.
_QUANTIFIERS = {
    f"{_OWL}someValuesFrom": "some",
    f"{_OWL}allValuesFrom": "only",
    f"{_OWL}hasValue": "value",
}
# Deeper nodes keep their labels, and are listed as changes of their own.
_MAX_DEPTH = 16


def with_blank_nodes_inside(
    changes: Sequence[Change], old: StateReader, new: StateReader, told: Container[str] = ()
) -> list[Change]:
    """Return changes of entities in key order, with each blank node inside its owner.

    The keys in `told` are left out, and so are the blank nodes that only they refer to.
    """
    before, after = _Writer(old), _Writer(new)
    referred = {label for it in changes for label in _references(it.old) + _references(it.new)}

    def written_out(change: Change) -> Change:
        inside = replace(
            change,
            old=before.record(change.key, change.old),
            new=after.record(change.key, change.new),
            _narrowed=after.record(change.key, change._narrowed),
        )
        # If only the sharing of nodes has changed, their labels are all there is to show.
        return change if same_value(inside.old, inside._narrowed or inside.new) else inside

    by_key: dict[str, Change] = {}
    notes: dict[str, list[tuple[Change, str, str]]] = defaultdict(list)
    # Nodes that nothing refers to come first. Any that they do not reach are in a cycle, or deep.
    for change in sorted(changes, key=lambda it: it.key in referred):
        writer = after if change.new else before
        if change.key in writer.written:
            continue
        if change.change != "modified" and (note := writer.note(change.key)):
            if change.key not in told:
                notes[note[0]].append((change, *note[1:]))
        elif (inside := written_out(change)).key not in told:
            by_key[change.key] = inside

    for key, found in notes.items():
        by_key[key] = _with_notes(by_key.get(key) or _unchanged(key, old, new), found)
    return [by_key[key] for key in sorted(by_key)]


def owners_in(state: StateReader) -> dict[str, str]:
    """Return the key of the named term that each blank node belongs to. This reads all entities."""
    children = {key: found for key, it in state.items(ENTITIES) if (found := _references(it))}
    owners: dict[str, str] = {}
    for owner in (it for it in children if not it.startswith(BLANK)):
        ahead = [*children[owner]]
        while ahead:
            if (label := ahead.pop()) not in owners:
                owners[label] = owner
                ahead += children.get(label, ())
    return owners


def statements_written_out(statements: Iterable[str]) -> list[str]:
    """Return lines for N-Triples statements, with each blank node inside what refers to it."""
    nodes = _LooseNodes()
    named = []
    for statement in statements:
        subject, predicate, term = statement.split(" ", 2)
        if subject.startswith(BLANK):
            nodes.add(subject, predicate[1:-1], term)
        else:
            named.append((f"{subject} {predicate}", term))

    writer = _Writer(nodes)
    lines = [f"{start} {writer._term(term, 0)}" for start, term in named]
    referred = {label for it in nodes.by_label.values() for label in _references(it)}
    labels = sorted(nodes.by_label, key=referred.__contains__)
    return lines + [writer._term(it, 0) for it in labels if it not in writer.written]


class _LooseNodes:
    """Blank nodes that are in no state. `_Writer` reads them as it does a state's."""

    def __init__(self) -> None:
        self.by_label: dict[str, Fields] = {}

    def add(self, label: str, predicate: str, term: str) -> None:
        node = self.by_label.setdefault(label, {"properties": {}})
        if predicate == f"{_RDF}type" and "type" not in node and re.fullmatch("<[^<>]+>", term):
            node["type"] = term[1:-1]
        else:
            node["properties"].setdefault(predicate, []).append(term)

    def get(self, collection: str, key: str) -> Fields | None:
        return self.by_label.get(key)

    stored = get


def _unchanged(key: str, old: StateReader, new: StateReader) -> Change:
    value = new.get(ENTITIES, key) or old.get(ENTITIES, key) or {"properties": {}}
    return Change(ENTITIES, key, "modified", value, value)


def _with_notes(owner: Change, notes: Iterable[tuple[Change, str, str]]) -> Change:
    """Give a term the axioms or statements about it, as objects of a predicate named for those."""
    sides = {"removed": owner.old, "added": owner._narrowed or owner.new}
    found: dict[str, dict[str, list[str]]] = {side: defaultdict(list) for side in sides}
    for change, kind, text in notes:
        found[change.change][kind].append(text)

    old, new = (
        {**(value or {}), "properties": {**(value or {}).get("properties", {}), **found[side]}}
        if value or found[side]
        else None
        for side, value in sides.items()
    )
    kind = "modified" if old and new else owner.change
    return replace(owner, change=kind, old=old, new=new, _narrowed=None)


def _references(entity: Fields | None) -> list[str]:
    """Return the labels of the blank nodes that an entity refers to."""
    if entity is None or not is_rdf(entity):
        return []
    terms = [*labels_of(entity), *(it for tails in entity["properties"].values() for it in tails)]
    found = (it["blank"] for term in terms if BLANK in term for it in find_blanks(term))
    return [label for label in found if label]


class _Writer:
    """Writes out the blank nodes of one state. `written` has the labels of those that it did."""

    def __init__(self, state: StateReader | _LooseNodes) -> None:
        self._state = state
        self.written: set[str] = set()
        # A node is written once for each owner, so that cycles and shared nodes cost little.
        self._in_owner: set[str] = set()

    def record(self, key: str, entity: Fields | None) -> Fields | None:
        if entity is None or not _references(entity):
            return entity
        self._in_owner = {key}
        properties = {
            predicate: sorted(self._term(it, 0) for it in tails)
            for predicate, tails in entity["properties"].items()
        }
        return entity | {"properties": properties}

    def note(self, label: str) -> tuple[str, str, str] | None:
        """If a node describes a triple, return the triple's subject, the node's class and text."""
        node = self._node(label) if label.startswith(BLANK) else None
        if node is None or node.get("type") not in _ABOUT_TRIPLES:
            return None
        others = dict(node["properties"])
        parts = [others.pop(name, []) for name in _ABOUT_TRIPLES[node["type"]]]
        if any(len(it) != 1 for it in parts) or not re.fullmatch("<[^<>]+>", parts[0][0]):
            return None

        self._in_owner = {label}
        (subject,), (predicate,), (target,) = parts
        text = self._bracketed({"properties": others}, 0)
        return subject[1:-1], node["type"], f"{text} on {predicate} {self._term(target, 0)}"

    def _node(self, label: str) -> Fields | None:
        node = None if label in self._in_owner else self._state.get(ENTITIES, label)
        return node if node and is_rdf(node) else None

    def _term(self, text: str, depth: int) -> str:
        if BLANK not in text or depth >= _MAX_DEPTH:
            return text
        return replace_blanks(lambda it: self._blank(it[0], depth) if it["blank"] else it[0], text)

    def _blank(self, label: str, depth: int) -> str:
        items, rest = [], label
        while (node := self._node(rest)) and _is_list_cell(node):
            self._take(rest)
            (first,), (rest,) = (node["properties"][_RDF + it] for it in ("first", "rest"))
            items.append(self._term(first, depth + 1))
        if items:
            ending = [] if rest == _NIL else [".", self._term(rest, depth + 1)]
            return f"( {' '.join([*items, *ending])} )"

        if node is None:
            return label if self._state.stored(ENTITIES, label) else "[]"
        self._take(label)
        return self._bracketed(node, depth + 1)

    def _take(self, label: str) -> None:
        self._in_owner.add(label)
        self.written.add(label)

    def _bracketed(self, node: Fields, depth: int) -> str:
        objects = {
            predicate: ", ".join(sorted(self._term(it, depth) for it in tails))
            for predicate, tails in node["properties"].items()
        }
        others = objects.keys() - {f"{_OWL}onProperty"}
        if node.get("type") == f"{_OWL}Restriction" and len(objects) == 2 and len(others) == 1:
            (other,) = others
            if other in _QUANTIFIERS:
                return f"[ {objects[f'{_OWL}onProperty']} {_QUANTIFIERS[other]} {objects[other]} ]"

        classes = ", ".join(it if it.startswith(BLANK) else f"<{it}>" for it in labels_of(node))
        statements = [f"a {classes}"] * bool(classes)
        statements += [f"<{predicate}> {text}" for predicate, text in objects.items()]
        return f"[ {' ; '.join(statements)} ]"


def _is_list_cell(node: Fields) -> bool:
    sizes = {name: len(tails) for name, tails in node["properties"].items()}
    is_plain = all(it.endswith("List") for it in labels_of(node))
    return is_plain and sizes == {f"{_RDF}first": 1, f"{_RDF}rest": 1}
