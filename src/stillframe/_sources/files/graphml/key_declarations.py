"""Edits of the <key> elements of a document that is being spliced."""

from collections.abc import Collection

from stillframe._merge.values import same
from stillframe._records.record import Fields
from stillframe._sources.files.graphml.document import (
    DeclaredKey,
    GraphmlDocument,
)
from stillframe._sources.files.graphml.element_editing import ElementEditor
from stillframe._sources.files.graphml.key_editing import KeyChooser, keys_out_of_use, same_key
from stillframe._sources.files.in_place.respelling import differing_names
from stillframe._sources.files.in_place.versions import EarlierVersions
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.siblings import NewItem
from stillframe._sources.files.syntax.source_text import edited, in_order
from stillframe._sources.files.syntax.xml_spans import XmlSpan
from stillframe._sources.files.syntax.xml_text import quote


class KeyDeclarations:
    """Gives `editor` the edits of keys. `removed` starts with the keys that are known to go."""

    def __init__(
        self,
        document: GraphmlDocument,
        earlier: EarlierVersions[GraphmlDocument],
        editor: ElementEditor,
        chooser: KeyChooser,
        removed: Collection[DeclaredKey],
    ) -> None:
        self._document = document
        self._earlier = earlier
        self._editor = editor
        self._chooser = chooser
        self.removed = set(removed)

    def edit_notes(self, old: Fields, new: Fields) -> None:
        """Take a key whose default or description changes from the earlier version."""
        document, earlier = self._document, self._earlier.first()
        for domain in differing_names(old, new):
            wanted = new.get(domain, {})
            for name in differing_names(old.get(domain, {}), wanted):
                notes = earlier.reader.key_notes.get(domain, {}).get(name) if earlier else None
                if earlier is None or not same(notes, wanted.get(name)):
                    raise CannotSplice(f"the key of {name!r:.80} is not as it was earlier")

                now, then = (
                    [it for it in each.keys if it[1:3] == (domain, name)]
                    for each in (document, earlier)
                )
                for key in then:
                    if (present := same_key(key, document)) is None:
                        self._chooser.for_earlier(key, earlier, domain)
                    else:
                        span = document.root.children[present.position]
                        self._editor.add(
                            TextEdit(span.start, span.end, self._key_text(key, earlier, present.id))
                        )
                self.removed |= {key for key in now if same_key(key, earlier) is None}

    def finish(self) -> None:
        """Add the keys that the edits need, and remove the added ones that they leave unused."""
        document = self._document
        for key in keys_out_of_use(document, in_order(self._editor.edits())):
            earlier = self._earlier.first()
            has_notes = key.name in document.reader.key_notes.get(key.domain, {})
            if earlier and not has_notes and same_key(key, earlier) is None:
                self.removed.add(key)

        changes = self._editor.children_of(document.root)
        changes.removed.update(key.position for key in self.removed)
        first = (
            document.keys[0].position
            if document.keys
            else document.root.children.index(document.graphs[0])
        )
        added = sorted(
            self._chooser.added.items(), key=lambda it: (it[1].document is None, it[1].key.position)
        )
        for id, (key, source, markup) in reversed(added):
            gap, item = document.keys[-1].position + 1 if document.keys else first, NewItem(markup)
            if source:
                before = (
                    same_key(it, document)
                    for it in reversed(source.keys)
                    if it.position < key.position
                )
                gap = next((it.position + 1 for it in before if it), first)
                gaps = (
                    source.root.siblings.gaps_around(key.position)
                    if document.is_formatted_like(source)
                    else None
                )
                item = NewItem(self._key_text(key, source, id), gaps)
            changes.inserted.setdefault(gap, []).insert(0, item)

    def _key_text(self, key: DeclaredKey, source: GraphmlDocument, id: str) -> bytes:
        indentation = self._editor.inner_indentation(self._document.root)
        text = self._editor.copy(source.root.children[key.position], source, "graphml", indentation)
        if id == key.id:
            return text
        return edited(text, [XmlSpan(text, 0).set_attribute("id", quote(id)[1:-1].encode())])
