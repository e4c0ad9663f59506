"""Writing the quads that no earlier version could supply, next to what they belong with."""

from collections import Counter, defaultdict
from itertools import count

from stillframe._sources.files.rdf.splice.blank_lookup import components_of
from stillframe._sources.files.rdf.splice.blank_matching import QuadIndex
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import Insertion, NewTerm, PartKind, TextPart
from stillframe._sources.files.rdf.splice.quads import Quad, blanks_in, renamed
from stillframe._sources.files.rdf.splice.revision import GraphRevision
from stillframe._sources.files.rdf.syntaxes import N_QUADS, N_TRIPLES
from stillframe._sources.files.rdf.terms import RDF_TYPE
from stillframe._sources.files.splicing import CannotSplice

# Deeper blank nodes get labels, and are described at the top level.
_MAX_INLINE_DEPTH = 40


def compose_missing(revision: GraphRevision) -> None:
    groups = [[quad] for quad in revision.missing if not quad.blanks]
    by_document: dict[RdfDocument, list[Quad]] = defaultdict(list)
    for quads in (*groups, *components_of(sorted(revision.missing))):
        by_document[_home_of(revision, quads)] += quads
    for document, quads in by_document.items():
        _Composer(revision, document, quads).run()


def _home_of(revision: GraphRevision, quads: list[Quad]) -> RdfDocument:
    """Return the file with these quads' blank nodes, else their records', else their subject's."""

    def claim(document: RdfDocument) -> tuple[bool, ...]:
        blanks = (blank for quad in quads for blank in quad.blanks)
        return (
            any(
                it in document.by_blank or revision.blank_homes.get(it) is document for it in blanks
            ),
            any(document.name in revision.homes.get(quad, ()) for quad in quads),
            any(document.by_about.get((quad.subject, "", quad.graph)) for quad in quads),
        )

    documents = revision.documents
    return documents[0] if len(documents) == 1 else max(documents, key=claim)


class _Composer:
    def __init__(self, revision: GraphRevision, document: RdfDocument, quads: list[Quad]) -> None:
        self._revision = revision
        self._document = document
        self._changes = document.changes
        self._quads = sorted(quads, key=lambda it: (it.subject, it.predicate != RDF_TYPE, it))
        self._graph = QuadIndex(self._quads)
        self._numbers = count(1)
        self._anonymous = self._needing_no_label()

    def run(self) -> None:
        if not self._document.syntax.has_graphs and any(quad.graph for quad in self._quads):
            raise CannotSplice("this syntax has no named graphs")

        descriptions: dict[tuple[str, str], NewTerm] = {}
        for quad in self._quads:
            if quad.subject in self._anonymous and self._graph.incoming[quad.subject]:
                continue
            value = self._value(quad.object)
            if not self._place_value(quad, value):
                node = descriptions.setdefault((quad.subject, quad.graph), NewTerm(""))
                node.properties.setdefault(quad.predicate, []).append(value)

        for (subject, graph), node in descriptions.items():
            self._place_properties(subject, graph, node)

    def _needing_no_label(self) -> set[str]:
        """Return the new blank nodes that form trees, and can be written where they are used."""
        if self._document.syntax in (N_TRIPLES, N_QUADS):
            return set()

        revision, graph = self._revision, self._graph
        quoted = Counter(
            it for quad in self._quads for it in blanks_in(quad.object) + blanks_in(quad.graph)
        )
        candidates = {
            node
            for node in graph.nodes
            if quoted[node] == len(graph.incoming[node]) <= 1
            and len({it.graph for it in (*graph.incoming[node], *graph.outgoing[node])}) == 1
            and not revision.text_label(node)
            and not revision.is_written(self._document, node)
            and not any(quad in revision.list_places for quad in graph.outgoing[node])
        }

        # A node in a cycle is never reached from above, and so keeps its label.
        found = {node for node in candidates if not graph.incoming[node]}
        pending = [(it, 0) for it in graph.outgoing if it in found or it not in candidates]
        while pending:
            node, depth = pending.pop()
            for quad in graph.outgoing[node]:
                if quad.object in candidates:
                    below = depth + (not graph.is_cell(node) or not graph.is_cell(quad.object))
                    if below <= _MAX_INLINE_DEPTH:
                        found.add(quad.object)
                    pending.append((quad.object, below if quad.object in found else 0))
        return found

    def _value(self, term: str) -> NewTerm:
        if term not in self._anonymous:
            return NewTerm(self._labelled(term))

        cells = self._graph.list_from(term)
        if cells and all(first.subject in self._anonymous for first, _ in cells):
            return NewTerm("", items=[self._value(first.object) for first, _ in cells])

        node = NewTerm("")
        for quad in self._graph.outgoing[term]:
            node.properties.setdefault(quad.predicate, []).append(self._value(quad.object))
        return node

    def _labelled(self, term: str) -> str:
        return renamed(term, lambda blank: f"_:{self._label(blank)}")

    def _label(self, blank: str) -> str:
        revision = self._revision
        while not (label := revision.text_label(blank)):
            if revision.is_written(self._document, blank):
                raise CannotSplice("an anonymous blank node would need a label")
            if revision.can_label(self._document, blank, label := f"b{next(self._numbers)}"):
                revision.give_label(blank, label)
        return label

    def _place_value(self, quad: Quad, value: NewTerm) -> bool:
        """Try to put a value into a list, in a removed value's place, or beside a value."""
        revision, document = self._revision, self._document
        if place := revision.list_places.get(quad):
            text = document.write_value(place.host.children[0], place.position, value)
            if text is None or self._changes.is_gone(place.host):
                raise CannotSplice("an item cannot be added to its collection")
            self._changes.insert(place.host, place.position, Insertion(text, place.rank))
            return True

        for vacancy in revision.vacancies(document, quad):
            if (text := document.write_value(vacancy, vacancy.index, value)) is not None:
                revision.fill(document, vacancy, text)
                return True

        for like in reversed(document.by_about.get(quad.slot, ())):
            host, position = like.parent, like.index + 1
            if like.kind is not PartKind.VALUE or not position or not host:
                continue
            if not host.is_open:
                break
            text = (
                None if self._changes.is_gone(host) else document.write_value(like, position, value)
            )
            if text is not None and host.kind is not PartKind.LIST:
                self._insert(host, position, text, quad)
                return True
        return False

    def _place_properties(self, subject: str, graph: str, node: NewTerm) -> None:
        document = self._document
        firsts = {it.predicate: it for it in self._graph.outgoing[subject] if it.graph == graph}
        if hosts := self._revision.hosts(document, PartKind.NODE, (subject, "", graph)):
            host = max(hosts, key=lambda it: len(it.children))
            for predicate, values in node.properties.items():
                for text in document.write_property(host, predicate, values):
                    self._insert(host, len(host.children), text, firsts[predicate])
            return

        node.term = "" if subject in self._anonymous else self._labelled(subject)
        graphs = self._revision.hosts(document, PartKind.BLOCKS, ("", "", graph))
        host = graphs[-1] if graph and graphs else document.root
        position = self._block_position(host, subject, graph)
        name = "" if host is not document.root else self._labelled(graph)
        for text in document.write_block(host, position, node, name):
            self._insert(host, position, text, next(iter(firsts.values())))

    def _insert(self, host: TextPart, position: int, text: bytes, quad: Quad) -> None:
        """Insert the text of a quad where it stood before, if that is known, or at `position`."""
        place = self._revision.old_places.get(quad)
        # Turtle is written with the prefixes that are in force at `position`.
        if place and place.host is host and (host.parent or not self._document.has_line_comments):
            self._changes.insert(host, place.position, Insertion(text, place.rank))
        else:
            self._changes.insert(host, position, Insertion(text))

    def _block_position(self, host: TextPart, subject: str, graph: str) -> int:
        """Return the position after the subject's last block, or else the end."""
        nodes = self._document.by_about.get((subject, "", graph), ())
        blocks = filter(None, (node.within(host) for node in nodes))
        return max((block.index + 1 for block in blocks), default=len(host.children))
