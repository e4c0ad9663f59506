"""The splicer for GraphML."""

from collections.abc import Collection, Mapping, Sequence

from stillframe._merge.values import same
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange
from stillframe._sources.files.attributes import (
    DOCUMENT_ATTRIBUTES,
    GRAPH,
    attributes_like,
    record_properties,
)
from stillframe._sources.files.graphml import vocabulary as words
from stillframe._sources.files.graphml.document import (
    DIRECTED,
    ID,
    SOURCE,
    TAGS,
    TARGET,
    DeclaredKey,
    ElementList,
    GraphmlDocument,
    ParsedElement,
)
from stillframe._sources.files.graphml.edge_ids import EdgeIds
from stillframe._sources.files.graphml.element_editing import ElementEditor
from stillframe._sources.files.graphml.key_declarations import KeyDeclarations
from stillframe._sources.files.graphml.key_editing import KeyChooser
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.planning import (
    ListPlan,
    Rewrite,
    flips_direction,
    plan_changes,
)
from stillframe._sources.files.in_place.respelling import ItemFields, ends_like, patched, respelled
from stillframe._sources.files.in_place.versions import EarlierVersions
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import edited
from stillframe._sources.files.syntax.xml_spans import XmlSpan

_Plans = Mapping[ElementList, ListPlan[ElementList]]


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    document = _open(request.files)
    earlier = EarlierVersions(request.earlier, _open)
    plans = _plan(request, document, earlier)

    splicer = _GraphmlSplicer(request, document, earlier, plans, retired=())
    edits = splicer.edits()
    if splicer.keys.taken_ids & {key.id for key in splicer.declarations.removed}:
        # A key that returns can have its own id after all, since the key that has it now goes.
        edits = _GraphmlSplicer(
            request, document, earlier, plans, splicer.declarations.removed
        ).edits()
    return {document.file.name: document.text.file_edits(edits)} if edits else {}


def _open(files: Sequence[InputFile]) -> GraphmlDocument:
    if len(files) != 1:
        raise CannotSplice("there is not exactly one GraphML file")
    return GraphmlDocument(files[0])


def _plan(
    request: SpliceRequest,
    document: GraphmlDocument,
    earlier: EarlierVersions[GraphmlDocument],
) -> _Plans:
    of_items: list[RecordChange] = []
    for old, new in request.changes:
        if old and new and old.collection in TAGS and _graph_of(old) != _graph_of(new):
            of_items += (RecordChange(old, None), RecordChange(None, new))
        elif not any(record and record.collection == GRAPH for record in (old, new)):
            of_items.append(RecordChange(old, new))

    coming = {
        id_of(new.key)
        for old, new in of_items
        if new and not old and words.NESTED in record_properties(new)
    }
    by_name = {home.name: home for home in document.lists}
    by_parent = {home.parent: home for home in document.lists}

    def home_of(record: Record, was_in: ElementList | None) -> ElementList | None:
        number, parent = _graph_of(record)
        if was_in is not None and was_in.parent in coming:
            # It returns inside the node that holds it.
            return None
        is_same_graph = was_in and was_in.number == number and was_in.name in by_name
        if was_in and is_same_graph and record.collection != ENTITIES:
            return by_name[was_in.name]

        home = by_name.get((number, None)) if parent is None else by_parent.get(parent)
        if home is None or not home.may_hold(record):
            raise CannotSplice(f"the document has no graph for {record.key!r:.200}")
        return home

    return plan_changes(
        of_items, document.lists, (it.lists for it in earlier), home_of, request.former_ids
    )


def _graph_of(record: Record) -> tuple[int, str | None]:
    """Return the number of the graph that a record is in, and the node that holds it, if any."""
    properties = record_properties(record)
    number, parent = properties.get(words.GRAPH_NUMBER), properties.get(words.PARENT)
    is_nested = record.collection == ENTITIES and type(parent) is str
    return number if type(number) is int else 1, parent if is_nested else None


class _GraphmlSplicer:
    """Turns the plans into edits. `retired` keys are known to go, so their ids are free."""

    def __init__(
        self,
        request: SpliceRequest,
        document: GraphmlDocument,
        earlier: EarlierVersions[GraphmlDocument],
        plans: _Plans,
        retired: Collection[DeclaredKey],
    ) -> None:
        self._request = request
        self._document = document
        self._earlier = earlier
        self._plans = plans
        self._ids = EdgeIds(document, plans)
        self.keys = KeyChooser(document, retired)
        self._editor = ElementEditor(document, self.keys)
        self.declarations = KeyDeclarations(document, earlier, self._editor, self.keys, retired)

    def edits(self) -> list[TextEdit]:
        for home, plan in self._plans.items():
            if not self._is_removed(home):
                self._edit_list(home, plan)

        for change in self._request.changes:
            collection, key = change.record[:2]
            if collection == GRAPH and key == words.KEYS:
                self.declarations.edit_notes(*map(record_properties, change))
            elif collection == GRAPH:
                self._edit_heading(key, *map(record_properties, change))

        self.declarations.finish()
        return self._editor.edits()

    def _is_removed(self, home: ElementList) -> bool:
        if home.holder is None:
            return False
        outer, index = home.holder
        return (outer in self._plans and index in self._plans[outer].removed) or self._is_removed(
            outer
        )

    def _edit_list(self, home: ElementList, plan: ListPlan[ElementList]) -> None:
        directed = home.directed
        nested = (it.graph for it in self._document.lists if it.holder and it.holder[0] is home)
        if flips_direction([home], self._plans, directed=directed) and all(
            "edgedefault" in graph.attributes for graph in nested
        ):
            directed = not directed
            self._editor.add(
                home.graph.set_attribute("edgedefault", b"directed" if directed else b"undirected")
            )

        for index, rewrite in plan.changed.items():
            present, earlier = home.element(index), _element_of(rewrite.earlier)
            self._editor.change(
                present, self._fields(home, rewrite, present, earlier, directed), earlier
            )

        changes = self._editor.children_of(home.graph)
        changes.removed.update(plan.removed)
        for gap, rewrites in plan.inserted.items():
            changes.inserted.setdefault(gap, []).extend(
                self._new_item(home, it, directed) for it in rewrites
            )

    def _new_item(
        self, home: ElementList, rewrite: Rewrite[ElementList], directed: bool
    ) -> NewItem:
        """Copy the earlier element, or start from an empty one, and give it the wanted fields."""
        document, earlier = self._document, _element_of(rewrite.earlier)
        fields = self._ids.with_id(self._fields(home, rewrite, None, earlier, directed), rewrite)
        indentation = self._editor.inner_indentation(home.graph)

        text, gaps = f"<{document.prefix}{TAGS[rewrite.new.collection]}/>".encode(), None
        if earlier and rewrite.earlier:
            text = self._editor.copy(earlier.span, earlier.document, "graph", indentation)
            if document.is_formatted_like(earlier.document):
                gaps = rewrite.earlier.home.siblings.gaps_around(rewrite.earlier.index)
        if earlier and same(earlier.fields, fields):
            return NewItem(text, gaps)

        # The copy may use keys that the document does not have yet, so it is read as it was.
        span = XmlSpan(indentation + text, len(indentation))
        element = earlier.moved_to(span) if earlier else ParsedElement(document, span)
        editor = ElementEditor(document, self.keys)
        editor.change(element, fields, None)
        return NewItem(edited(span.data, editor.edits(), span.start), gaps)

    def _fields(
        self,
        home: ElementList,
        rewrite: Rewrite[ElementList],
        present: ParsedElement | None,
        earlier: ParsedElement | None,
        directed: bool,
    ) -> Fields:
        def of(item: Item[ElementList] | None, element: ParsedElement | None) -> ItemFields | None:
            if not (item and element):
                return None
            written = self._written(item.record, element.fields, item.home.directed)
            return ItemFields(element.fields, written)

        return respelled(
            rewrite.new,
            of(rewrite.present, present),
            of(rewrite.earlier, earlier),
            write=lambda record, model: self._written(record, model, directed),
            read=lambda fields: home.read(TAGS[rewrite.new.collection], fields, directed=directed),
        )

    def _written(self, record: Record, model: Fields, directed: bool) -> Fields:
        """Return a record's fields in a graph with this default direction."""
        fields = dict(record_properties(record))
        if record.collection != words.HYPEREDGES:
            fields = attributes_like(words.CONVENTION, self._request.layout, record, model)
        fields.pop(words.GRAPH_NUMBER, None)

        if record.collection == ENTITIES:
            fields.pop(words.PARENT, None)
            return {ID: id_of(record.key), **fields}
        if record.collection != RELATIONSHIPS:
            return fields

        source, target = ends_like(
            record.value, model.get(SOURCE), model.get(TARGET), self._request.former_ids
        )
        if key_of(source) != key_of(record.value["source"]):
            fields = words.with_ports_swapped(fields)
        structure = {SOURCE: source, TARGET: target}
        if record.value.get("directed", True) != directed:
            structure[DIRECTED] = "false" if directed else "true"
        return structure | fields

    def _edit_heading(self, key: str, old: Fields, new: Fields) -> None:
        """Edit the attributes of a graph, or of the document."""

        def element_in(document: GraphmlDocument | None) -> ParsedElement | None:
            if document is None:
                return None
            spans = {words.graph_key(number): it for number, it in enumerate(document.graphs, 1)}
            span = document.root if key == DOCUMENT_ATTRIBUTES else spans.get(key)
            return ParsedElement(document, span) if span else None

        present, earlier = element_in(self._document), element_in(self._earlier.first())
        if present is None:
            raise CannotSplice("a whole <graph> cannot be added in place")

        fields = patched(ItemFields(present.fields, old), new, None)
        if earlier and earlier.fields.get(ID) == words.USUAL_GRAPH_ID and ID not in fields:
            # The reader does not keep this id.
            fields |= {ID: words.USUAL_GRAPH_ID} if ID in old else {}
        self._editor.change(present, fields, earlier)


def _element_of(item: Item[ElementList] | None) -> ParsedElement | None:
    return item.home.element(item.index) if item else None
