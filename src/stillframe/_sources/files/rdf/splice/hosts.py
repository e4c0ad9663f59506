"""Deciding whether returning text joins a part that is there, or brings its own with it."""

from collections.abc import Collection, Mapping
from itertools import islice

from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import PartKind, TextPart
from stillframe._sources.files.rdf.splice.quads import Quad, is_anonymous
from stillframe._sources.files.rdf.splice.revision import GraphRevision

_MAX_HOSTS = 32


class HostFinder:
    """Finds the parts of `document` that continue those of `source`, an earlier version.

    `terms` maps the blank nodes of `source` to the wanted ones.
    """

    def __init__(
        self,
        revision: GraphRevision,
        document: RdfDocument,
        source: RdfDocument,
        terms: Mapping[str, str],
        returning: Collection[Quad],
    ) -> None:
        self._revision = revision
        self._document = document
        self._source = source
        self._changes = document.changes
        self._terms = terms
        self._returning = returning
        self._alike: dict[object, dict[TextPart, None]] = {}
        self.known: dict[TextPart, TextPart | None] = {}

    def about(self, part: TextPart) -> tuple[str, str, str]:
        """Return what an earlier part is about, in the terms of the wanted graph."""
        subject, predicate, graph = (self._terms.get(term, term) for term in part.about)
        return subject, predicate, graph

    def of(self, part: TextPart) -> TextPart | None:
        """Return the present part that takes the children of an earlier one, if there is one."""
        if part not in self.known:
            self.known[part] = self._find_host(part)
        return self.known[part]

    def _find_host(self, part: TextPart) -> TextPart | None:
        if part.parent is None:
            root = self._document.root
            return root if root.form == part.form else None
        if not part.is_open or part.kind is PartKind.LIST:
            return None

        about = self.about(part)
        if about[0].startswith("<"):
            self._document.describing(about[0])
        hosts = self._candidates(part, about)
        if part.kind is PartKind.PREDICATE and part.parent.is_open:
            # An element has one row of attributes, and a JSON object has one member of a name.
            node = (
                self.of(part.parent) if part.stays or self._document.has_unique_predicates else None
            )
            if (
                own := next((it for it in (*node.nested, *node.children) if it in hosts), None)
                if node
                else None
            ):
                return own
        if len(hosts) > 1:
            quads = (quad.relabelled(self._terms) for quad in part.all_quads())
            live = (it for quad in quads for it in self._revision.live_parts(self._document, quad))
            if shared := next((up for it in live for up in it.lineage() if up in hosts), None):
                return shared

        if hosts and (is_anonymous(about[0]) or (part.stays and not part.parent.is_open)):
            return next(iter(hosts))

        went_whole = all(it.relabelled(self._terms) in self._returning for it in part.all_quads())
        if went_whole:
            return next((it for it in islice(hosts, _MAX_HOSTS) if self._took_place_of(it)), None)
        return next(iter(hosts), None)

    def _candidates(self, part: TextPart, about: tuple[str, str, str]) -> dict[TextPart, None]:
        """Return the present parts that are about the same thing, and could take its children."""
        key = part.kind, part.form, about
        if key not in self._alike:
            hosts = self._revision.hosts(self._document, part.kind, about)
            self._alike[key] = {it: None for it in hosts if it.form == part.form}
        return self._alike[key]

    def _took_place_of(self, host: TextPart) -> bool:
        """Return whether `host` is empty, or holds only what is removed now and what came since."""
        if host.kind is PartKind.BLOCKS:
            return not len(host.children)
        if not (values := [part for part in host.walk() if part.quads]):
            return not host.stays
        staying = [part for part in values if not self._changes.is_gone(part)]
        is_new = not any(part.quads[0] in self._source.by_quad for part in staying)
        return is_new and 0 < len(staying) < len(values)
