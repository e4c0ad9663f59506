"""Copying the text of missing quads from an earlier version, to the place that it had there."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from stillframe._sources.files.rdf.splice.blank_lookup import blank_quads, parse_around
from stillframe._sources.files.rdf.splice.blank_matching import QuadIndex, match_blank_nodes
from stillframe._sources.files.rdf.splice.counterparts import Counterparts
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.hosts import HostFinder
from stillframe._sources.files.rdf.splice.parts import Insertion, PartChanges, PartKind, TextPart
from stillframe._sources.files.rdf.splice.quads import (
    Quad,
    blanks_in,
    label_of,
)
from stillframe._sources.files.rdf.splice.revision import ChildPlace, GraphRevision
from stillframe._sources.files.rdf.splice.text_edits import EditWriter
from stillframe._sources.files.syntax.source_text import edited

_MAX_VACANCIES = 32


class TextReturn:
    """Brings text back from `source` into `document`, and takes its quads off the missing ones.

    A returning value takes the place of a removed one with the same subject and predicate.
    Otherwise it returns with as much of its surroundings as went with it.
    """

    def __init__(self, revision: GraphRevision, document: RdfDocument, source: RdfDocument) -> None:
        self._revision = revision
        self._document = document
        self._source = source
        self._changes = document.changes
        self._forth = Counterparts(source, document)
        self._back = Counterparts(document, source)
        self._returning = set(revision.missing)
        self._by_slot: dict[tuple[str, str, str], list[Quad]] = defaultdict(list)
        for quad in self._returning:
            self._by_slot[quad.slot].append(quad)
        self._awaited = Counter(quad.slot for quad in self._returning)
        self._terms: dict[str, str] = {}
        self._mentions: dict[str, set[Quad]] = defaultdict(set)
        self._hosts = HostFinder(revision, document, source, self._terms, self._returning)
        self._positions: dict[TextPart, tuple[TextPart, int]] = {}
        self._done: set[TextPart] = set()
        self._tried: set[TextPart] = set()

    def run(self, repeatable: Sequence[Quad]) -> None:
        self._parse_source()
        parts = {
            part
            for quad, parts in self._source.by_quad.items()
            if quad.relabelled(self._terms) in self._returning
            for part in parts
        }
        for part in sorted(parts, key=lambda part: (part.start, -part.end, part.kind.value)):
            if not self._done.intersection(part.lineage()) and not self._replace(part):
                self._insert(part)
        for quad in repeatable:
            self._repeat(quad)

    def _repeat(self, quad: Quad) -> None:
        """Bring back a second statement of a triple, where that was changed into another."""
        self._source.find(quad)
        parts = self._source.by_quad.get(quad, ())
        lost = len(parts) - len(self._revision.live_parts(self._document, quad))
        self._returning.add(quad)
        for part in [it for it in parts if not self._forth.of(it)][: max(0, lost)]:
            self._revision.missing.add(quad)
            self._replace(part)
            self._revision.missing.discard(quad)

    def _parse_source(self) -> None:
        for quad in sorted(self._returning):
            self._source.find(quad)
        if not any(quad.blanks for quad in self._returning):
            return

        wanted = sorted(self._revision.wanted_blank_quads)
        parse_around(self._source, wanted)
        old = QuadIndex(blank_quads(self._source))
        labels = ((node, label_of(node)) for node in old.nodes)
        namesakes = {node: self._document.blank_term(it) for node, it in labels if it is not None}
        self._terms.update(match_blank_nodes(old, QuadIndex(wanted), namesakes))
        for quad in wanted:
            for blank in quad.blanks:
                self._mentions[blank].add(quad)

    def _own_quads(self, part: TextPart) -> list[Quad]:
        return [quad.relabelled(self._terms) for quad in part.quads]

    def _replace(self, part: TextPart) -> bool:
        """Put a value in the place of a removed one, and return whether that was possible."""
        if part.kind is not PartKind.VALUE or not part.parent:
            return False
        quad = self._own_quads(part)[0]
        if quad not in self._revision.missing:
            return False

        removed = islice(self._revision.vacancies(self._document, quad), _MAX_VACANCIES)
        vacancies = [it for it in removed if it.form == part.form]
        # Where more values return than go, those that were deleted must leave the places alone.
        are_too_few = self._awaited[quad.slot] > self._revision.count_vacancies(quad)
        self._awaited[quad.slot] -= 1
        if not vacancies:
            return False

        if (len(vacancies) > 1 or are_too_few) and (place := self._place(part)):
            _, host, position = place
            if own := self._vacancy_at(host, position, part, quad):
                return self._fill(own, part)
            if are_too_few:
                return False
            vacancies.sort(key=lambda it: _distance(it.within(host), position))
        return self._fill(vacancies[0], part)

    def _vacancy_at(
        self, host: TextPart, position: int, part: TextPart, quad: Quad
    ) -> TextPart | None:
        """Return a removed value next to `position`, whose place `part` could take."""
        beside = (
            host.children[it] for it in (position, position - 1) if 0 <= it < len(host.children)
        )
        alike = (
            it
            for child in beside
            for it in islice(child.walk(), _MAX_VACANCIES)
            if it.about == quad.slot
        )
        vacant = (it for it in alike if self._revision.is_vacant(self._document, it))
        return next((it for it in vacant if it.form == part.form), None)

    def _fill(self, vacancy: TextPart, part: TextPart) -> bool:
        assert vacancy.parent is not None
        text = self._copy(part, vacancy.parent, vacancy.index + 1)
        if text is None:
            return False

        self._revision.fill(self._document, vacancy, text)
        for old, new in zip(part.lineage(), vacancy.lineage(), strict=False):
            if (old.kind, old.form) != (new.kind, new.form):
                break
            self._forth.known[old] = new
            if old is not part and new.is_open and self._hosts.about(old) == new.about:
                self._hosts.known[old] = new
        return True

    def _insert(self, part: TextPart) -> None:
        if part.index < 0 and part.kind is PartKind.VALUE and self._fill_nested(part):
            return
        if (place := self._place(part)) is None or place[0] in self._tried:
            return

        top, host, position = place
        self._tried.add(top)
        own = self._own_quads(top)
        if top.kind is PartKind.VALUE and own[0] not in self._returning:
            self._rewrite_value(top, own[0])
        elif (text := self._copy(top, host, position)) is not None:
            in_list = self._revision.list_places.get(own[0]) if own else None
            order = in_list.rank if in_list else top.start
            self._changes.insert(host, position, Insertion(text, order, top))
            self._positions[top] = host, position
        else:
            self._positions[top] = host, position
            old_place = ChildPlace(host, position, top.start)
            for quad in top.all_quads():
                self._revision.old_places.setdefault(quad.relabelled(self._terms), old_place)

    def _fill_nested(self, part: TextPart) -> bool:
        """Bring back a value that has a fixed place, as the type in an XML tag has."""
        host = self._hosts.of(part.parent) if part.parent else None
        for place in host.nested if host else ():
            is_free = not place.quads or place in self._changes.removed
            if place.form == part.form and is_free and place not in self._changes.replaced:
                return self._fill(place, part)
        return host is not None

    def _rewrite_value(self, part: TextPart, quad: Quad) -> None:
        """Replace a bare value with its earlier text, which also annotates or describes it."""
        for value in self._revision.live_parts(self._document, quad):
            if value.form == part.form and len(list(value.all_quads())) == 1:
                self._returning.add(quad)
                self._fill(value, part)
                self._returning.discard(quad)
                return

    def _place(self, part: TextPart) -> tuple[TextPart, TextPart, int] | None:
        """Return the largest part that returns with this one, its host and its position there."""
        for top in part.lineage():
            own = self._own_quads(top)
            if top.kind is PartKind.VALUE and own[0] in self._revision.list_places:
                host, position, _ = self._revision.list_places[own[0]]
                is_item = top.parent is not None and top.parent.kind is PartKind.LIST
                return (top, host, position) if is_item and self._document.owns(host) else None

            if top.parent and top.index >= 0 and (found := self._hosts.of(top.parent)):
                left = top.parent.children[top.index - 1] if top.index else None
                if left in self._positions and self._positions[left][0] is found:
                    return top, found, self._positions[left][1]
                return top, found, self._forth.position_for(top, found, self._back)
        return None

    def _copy(self, top: TextPart, host: TextPart, position: int) -> bytes | None:
        """Return the text of `top` without the values that do not return, and mark it as done."""
        pruning = PartChanges()
        quads = self._kept_quads(top, pruning)
        if not quads or (labels := self._labels(top, quads)) is None:
            return None

        if top.kind is PartKind.PREDICATE and self._document.has_unique_predicates:
            # The predicate's other new values could not be given a member of their own.
            copied = {quad.relabelled(self._terms) for quad in quads}
            if self._revision.missing.intersection(self._by_slot[self._hosts.about(top)]) - copied:
                return None

        edits = EditWriter(self._source, pruning).edits()
        # The comment at the end of its line returns with it, unless that has stayed in the file.
        note = self._source.data[top.end : top.outer_end].strip()
        went = note and self._document.comment_counts[note] < self._source.comment_counts[note]
        text = edited(self._source.data, edits, top.start, top.outer_end if went else top.end)
        carried = self._document.carried(text, self._source, top, host, position)
        if carried is None:
            return None

        for blank, label in labels.items():
            self._revision.give_label(blank, label)
        for quad in quads:
            self._revision.missing.discard(quad := quad.relabelled(self._terms))
            self._revision.blank_homes.update(dict.fromkeys(quad.blanks, self._document))
        self._done.add(top)
        return carried

    def _kept_quads(self, part: TextPart, pruning: PartChanges) -> list[Quad] | None:
        """Return the quads that return with `part`, or None if it must be left out."""
        if part in self._done or not self._returning.issuperset(self._own_quads(part)):
            return None

        quads, dropped = list(part.quads), []
        for child in (*part.nested, *part.children):
            if (kept := self._kept_quads(child, pruning)) is not None:
                quads += kept
            elif part.kind is PartKind.LIST or (
                child.index < 0 and child.kind is not PartKind.VALUE
            ):
                return None
            else:
                dropped.append(child)

        if (dropped and not quads and not part.stays) or not self._is_whole(part, quads):
            return None
        pruning.removed.update(dict.fromkeys(dropped))
        return quads

    def _is_whole(self, part: TextPart, quads: list[Quad]) -> bool:
        """Return whether the anonymous nodes that begin at `part` have all their quads in it."""
        if part.kind is PartKind.VALUE:
            outer = {part.about[0], part.about[2]}
            blanks = {blank for quad in part.quads for blank in quad.blanks} - outer
        elif part.index >= 0 and part.kind in (PartKind.NODE, PartKind.BLOCKS):
            blanks = set(blanks_in(part.about[0] or part.about[2]))
        else:
            return True

        anonymous = [blank for blank in blanks if label_of(blank) is None]
        held = {quad.relabelled(self._terms) for quad in quads} if anonymous else set()
        return all(self._mentions[self._terms.get(blank, blank)] <= held for blank in anonymous)

    def _labels(self, top: TextPart, quads: list[Quad]) -> dict[str, str] | None:
        """Return the labels in the text of `top` by their nodes, or None if one is taken."""
        written = {blank for quad in quads for blank in blanks_in(quad.object)}
        implied = {top.about[0]} if top.kind is not PartKind.NODE else set()
        written |= {blank for quad in quads for blank in quad.blanks} - implied

        labels = {self._terms[it]: label for it in written if (label := label_of(it)) is not None}
        can_label = self._revision.can_label
        return labels if all(can_label(self._document, *it) for it in labels.items()) else None


def _distance(child: TextPart | None, position: int) -> float:
    return float("inf") if child is None else abs(child.index - position + 0.25)
