"""What becomes of a predicate, a statement or a graph when all that it held is removed."""

from itertools import islice

from stillframe._sources.files.rdf.splice.counterparts import Counterparts
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import PartKind, TextPart


def remove_emptied(document: RdfDocument) -> None:
    """Remove the parts that have nothing left, unless they were there and empty before."""
    changes = document.changes
    filled = (it for part in (*changes.inserted, *changes.replaced) for it in part.lineage())
    verdicts = dict.fromkeys(filled, True)

    def has_content(part: TextPart) -> bool:
        if part not in verdicts:
            below = (it for parts in (part.nested, part.children) for it in parts)
            is_stating = bool(part.quads) or any(map(has_content, below))
            verdicts[part] = part not in changes.removed and is_stating
        return verdicts[part]

    emptied: dict[TextPart, None] = {}
    # Values that named a subject and described it, and now only name it.
    bare: dict[TextPart, None] = {}
    for removed in changes.removed:
        for part in removed.lineage():
            if has_content(part):
                if part.kind is PartKind.VALUE and not any(map(has_content, part.nested)):
                    bare[part] = None
                break
            if part.index >= 0 and not part.stays and part not in changes.removed:
                emptied[part] = None

    candidates = [
        *(it for it in bare if not it.quads[0].blanks and not changes.is_gone(it)),
        *(it for it in emptied if it.kind is PartKind.BLOCKS or document.has_empty_nodes),
    ]
    if candidates and (source := document.earlier.likeliest):
        twins = Counterparts(document, source)
        for part in candidates:
            if (twin := twins.of(part)) and _restore(document, part, source, twin):
                for kept in part.lineage():
                    emptied.pop(kept, None)
    changes.removed.update(emptied)


def _restore(document: RdfDocument, part: TextPart, source: RdfDocument, twin: TextPart) -> bool:
    """Give a part its earlier text, such as `[]`, if that stated no more than the part now does."""
    quads = part.quads if part.kind is PartKind.VALUE else ()
    if twin.form != part.form or tuple(islice(twin.all_quads(), len(quads) + 1)) != quads:
        return False

    assert part.parent is not None
    # While the part is marked as removed, its name is free for the text that replaces it.
    document.changes.removed[part] = None
    text = source.data[twin.start : twin.end]
    if (carried := document.carried(text, source, twin, part.parent, part.index)) is None:
        del document.changes.removed[part]
        return False
    document.changes.replace(part, carried)
    return True
