"""The change being planned: which parts go, and which quads still have to be written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from stillframe._sources.files.rdf.splice.blank_lookup import stored_components
from stillframe._sources.files.rdf.splice.blank_matching import QuadIndex, match_blank_nodes
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import ANNOTATED, PartKind, TextPart
from stillframe._sources.files.rdf.splice.quads import (
    FIRST,
    REIFIES,
    REST,
    Quad,
    QuadChanges,
    blanks_in,
    is_blank,
    label_of,
)
from stillframe._sources.files.splicing import CannotSplice


class ChildPlace(NamedTuple):
    """Where a new child goes: before the one at `position`, after new ones of a lower `rank`."""

    host: TextPart
    position: int
    rank: int


class GraphRevision:
    """Marks what must go from the documents, and keeps track of what must still be added.

    A part goes whole. Wanted quads that it also stated are then added again, which is how a blank
    node that can no longer be anonymous gets a label.

    A blank node that is in a document has that document's term. A new one keeps its record's label.
    """

    def __init__(self, documents: Sequence[RdfDocument], changes: QuadChanges) -> None:
        self.documents = documents
        self.homes = changes.homes
        self.list_places: dict[Quad, ChildPlace] = {}
        # Where quads stood in an earlier version whose text could not be copied.
        self.old_places: dict[Quad, ChildPlace] = {}
        # The labels that new blank nodes have been given, and the documents that they are in.
        self.labels: dict[str, str] = {}
        self.blank_homes: dict[str, RdfDocument] = {}
        self._new_items: dict[TextPart, list[Quad]] = defaultdict(list)
        self._used_labels: set[str] = set()
        self._vacancies: dict[tuple[str, str, str], dict[TextPart, None]] = defaultdict(dict)

        self._unwanted, self.missing, wanted = self._compare(changes)
        self.wanted_blank_quads = set(wanted)
        self._find_subjects()
        self._follow_lists(QuadIndex(wanted))
        self._follow_annotations()

        for quad in sorted(self._unwanted):
            for document, part in self._stating(quad):
                self.remove(document, part)
        checked: set[Quad] = set()
        while unchecked := sorted(self.missing - checked):
            checked.update(unchecked)
            for quad in unchecked:
                self._make_room_for(quad)

    def remove(self, document: RdfDocument, part: TextPart) -> None:
        """Remove a part, or the part that it is nested in, and note the wanted quads in it."""
        while part.index < 0 and part.kind is not PartKind.VALUE and part.parent:
            part = part.parent
        changes = document.changes
        if changes.is_gone(part):
            return

        changes.removed[part] = None
        self._forget_places_in(part)
        if part.kind is PartKind.VALUE:
            self._vacancies[part.about][part] = None
        for quad in part.all_quads():
            if quad not in self._unwanted and not self.live_parts(document, quad):
                self.missing.add(quad)
                self.homes[quad] = [document.name]
                if quad.blanks:
                    self.wanted_blank_quads.add(quad)

    def _forget_places_in(self, part: TextPart) -> None:
        for row in part.walk():
            for quad in self._new_items.pop(row, ()):
                del self.list_places[quad]

    def live_parts(self, document: RdfDocument, quad: Quad) -> list[TextPart]:
        """Return the parts that state a quad and are not removed."""
        is_gone = document.changes.is_gone
        return [part for part in document.by_quad.get(quad, ()) if not is_gone(part)]

    def hosts(
        self, document: RdfDocument, kind: PartKind, about: tuple[str, str, str]
    ) -> list[TextPart]:
        """Return the parts of one kind that can take new children about something."""
        is_gone = document.changes.is_gone
        parts = document.by_about.get(about, ())
        return [it for it in parts if it.kind is kind and it.is_open and not is_gone(it)]

    def vacancies(self, document: RdfDocument, quad: Quad) -> Iterator[TextPart]:
        """Yield the removed values whose place this quad could take."""
        return (it for it in self._vacancies.get(quad.slot, ()) if self.is_vacant(document, it))

    def count_vacancies(self, quad: Quad) -> int:
        return len(self._vacancies.get(quad.slot, ()))

    def is_vacant(self, document: RdfDocument, part: TextPart) -> bool:
        changes = document.changes
        is_removed = part.kind is PartKind.VALUE and part in changes.removed
        return is_removed and part.parent is not None and not changes.is_gone(part.parent)

    def repeatable(self, document: RdfDocument) -> list[Quad]:
        """Return the triples that stay, and that a removed value may once have stated again."""
        parts = (it for slot in self._vacancies for it in document.by_about.get(slot, ()))
        quads = {it.quads[0] for it in parts if it.kind is PartKind.VALUE} - self._unwanted
        return sorted(quad for quad in quads - self.missing if not quad.blanks)

    def fill(self, document: RdfDocument, vacancy: TextPart, text: bytes) -> None:
        self._vacancies[vacancy.about].pop(vacancy, None)
        document.changes.replace(vacancy, text)

    def is_written(self, document: RdfDocument, blank: str) -> bool:
        """Return whether text that stays holds this blank node."""
        is_gone = document.changes.is_gone
        return any(not is_gone(part) for part in document.by_blank.get(blank, ()))

    def text_label(self, blank: str) -> str | None:
        return self.labels.get(blank) or label_of(blank)

    def can_label(self, document: RdfDocument, blank: str, label: str) -> bool:
        """Return whether a blank node has this label in the document, or can be given it."""
        if own := self.text_label(blank):
            return own == label
        if label in self._used_labels or self.is_written(document, blank):
            return False

        document.mentioning(label)
        parts = document.by_blank.get(namesake := document.blank_term(label), ())
        quads = (quad for part in parts for quad in part.quads if namesake in quad.blanks)
        return namesake not in self._kept_blanks and all(it in self._unwanted for it in quads)

    def give_label(self, blank: str, label: str) -> None:
        self.labels[blank] = label
        self._used_labels.add(label)

    def _compare(self, changes: QuadChanges) -> tuple[set[Quad], set[Quad], list[Quad]]:
        """Return the quads to remove and to add, and all wanted quads of changed components."""
        removed, added = changes.old - changes.new, changes.new - changes.old
        old_labels = {blank for quad in changes.old for blank in quad.blanks}
        changed = {blank for quad in removed | added for blank in quad.blanks} & old_labels
        terms, before = stored_components(self.documents, changed, changes.old)

        labels = {term: label for label, term in terms.items()}
        after = {quad.relabelled(labels) for quad in before} - removed
        after.update(quad for quad in added if quad.blanks)
        hints = {term: changes.pairs.get(label, label) for label, term in terms.items()}
        pairs = match_blank_nodes(QuadIndex(sorted(before)), QuadIndex(sorted(after)), hints)

        self._kept_blanks = set(pairs)
        kept = {label: term for term, label in pairs.items()}
        wanted = [quad.relabelled(kept) for quad in sorted(after)]
        return (
            {quad for quad in removed if not quad.blanks} | before.difference(wanted),
            {quad for quad in added if not quad.blanks} | set(wanted) - before,
            wanted,
        )

    def _find_subjects(self) -> None:
        quads = sorted(self._unwanted | self.missing)
        for document in self.documents:
            document.parse_graph_names()
            for quad in quads:
                document.find(quad)

        if not all(self._stating(quad) for quad in self._unwanted):
            for document in self.documents:
                document.parse_all()
        if not all(self._stating(quad) for quad in self._unwanted):
            raise CannotSplice("a triple to remove was not found in the text")

    def _stating(self, quad: Quad) -> list[tuple[RdfDocument, TextPart]]:
        return [(it, part) for it in self.documents for part in it.by_quad.get(quad, ())]

    def _follow_lists(self, wanted: QuadIndex) -> None:
        """Leave out the links between the cells of a collection, which its text implies."""
        lists = {
            part: None
            for quad in sorted(self._unwanted)
            for blank in quad.blanks
            for document in self.documents
            for part in document.by_blank.get(blank, ())
            if part.kind is PartKind.LIST
        }
        for part in lists:
            self._follow_list(part, wanted)

    def _follow_list(self, part: TextPart, wanted: QuadIndex) -> None:
        owner = part.parent
        positions = {item.about[0]: item.index for item in part.children}
        head = next((cell for cell in positions if cell in wanted.nodes), None)
        if head is None or owner is None or owner.kind is not PartKind.VALUE:
            return

        for _ in wanted.nodes:
            if not wanted.is_cell(head) or wanted.incoming[head][0].predicate != REST:
                break
            head = wanted.incoming[head][0].subject
        cells = wanted.list_from(head)
        if not cells or (link := wanted.incoming[head][0]).slot != owner.about:
            return

        kept = [positions[first.subject] for first, _ in cells if first.subject in positions]
        is_in_order = all(one < other for one, other in pairwise(kept))
        if not is_in_order or len(kept) != sum(cell in wanted.nodes for cell in positions):
            return
        if any(quad.graph != link.graph for cell in cells for quad in cell):
            return

        self._unwanted -= {owner.quads[0], *part.quads}
        self.missing -= {link, *(rest for _, rest in cells)}
        owner.quads = (link, *owner.quads[1:])
        part.quads = tuple(rest for _, rest in cells)

        position = 0
        for rank, (first, _) in enumerate(cells):
            if first.subject in positions:
                position = positions[first.subject] + 1
            else:
                self.list_places[first] = ChildPlace(part, position, rank)
                self._new_items[part].append(first)

    def _follow_annotations(self) -> None:
        """Keep the annotations of an object that is replaced, if they go over to the new one."""
        reifying = {quad.object for quad in self.missing if quad.predicate == REIFIES}
        successors = {it.slot: it for it in sorted(self.missing) if it.triple_term in reifying}
        for old in sorted(self._unwanted) if successors else ():
            new = successors.get(old.slot)
            for document, bare in self._stating(old):
                if not new or new.blanks or bare.form != ANNOTATED or not (value := bare.parent):
                    continue
                moved = [quad._replace(object=new.triple_term) for quad in value.quads[1:]]
                if self.missing.issuperset(moved):
                    self.missing.difference_update(moved)
                    for quad in value.quads:
                        document.by_quad[quad].remove(value)
                    value.quads = (new, *moved)

    def _make_room_for(self, quad: Quad) -> None:
        """Remove the anonymous nodes whose present text cannot express this quad."""
        for document in self.documents:
            needing_labels = [*blanks_in(quad.object), *blanks_in(quad.graph)]
            if not self._has_room(document, quad):
                needing_labels += blanks_in(quad.subject)
                if (place := self.list_places.get(quad)) and document.owns(place.host):
                    self.remove(document, place.host)
            if quad.graph and document.by_about.get(("", "", quad.graph)):
                needing_labels = [blank for blank in needing_labels if blank != quad.graph]

            for blank in needing_labels:
                if label_of(blank) is None:
                    for part in list(self._holding(document, blank)):
                        self.remove(document, part)

    def _has_room(self, document: RdfDocument, quad: Quad) -> bool:
        about = quad.subject, "", quad.graph
        is_item = quad.predicate == FIRST and not self.hosts(document, PartKind.NODE, about)
        if is_item and not document.has_literal_items and quad.object.startswith(('"', "<<")):
            return False
        if not is_blank(quad.subject) or quad in self.list_places:
            return True
        has_host = self.hosts(document, PartKind.NODE, about)
        return bool(has_host or next(self.vacancies(document, quad), None))

    def _holding(self, document: RdfDocument, blank: str) -> Iterable[TextPart]:
        for part in document.by_blank.get(blank, ()):
            nodes = [it for it in part.lineage() if it.about[0] == blank or it is part]
            yield nodes[-1]
