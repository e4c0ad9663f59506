"""A predicate whose objects are laid out differently when there is one and when there are several.

Some serializers put a lone object on the predicate's line, and each of several on its own.
"""

import re

from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import PartChanges, TextPart, gap_span
from stillframe._sources.files.splicing import TextEdit

_match_blanks_before_mark = re.compile(rb"\s*+(?=[;.\]])").match


def earlier_layout(
    document: RdfDocument,
    group: TextPart,
    changes: PartChanges,
    source: RdfDocument,
    twin: TextPart,
) -> list[TextEdit] | None:
    """Return edits that give a predicate its earlier text, if that differs only in white space."""
    opening, old_opening = (
        it.data[slice(*gap_span(p, 0))] for it, p in ((document, group), (source, twin))
    )
    if (b"\n" in opening) == (b"\n" in old_opening) or not document.layout.is_like(source.layout):
        return None

    old = [source.data[it.start : it.end] for it in twin.children]
    kept = [it for it in group.children if it not in changes.removed]
    if any(changes.touches(part) for value in kept for part in value.walk()):
        return None
    new = [document.data[it.start : it.end] for it in kept]
    new += (it.text for row in changes.inserted.get(group, {}).values() for it in row)
    if sorted(map(bytes.split, new)) != sorted(map(bytes.split, old)) or _has_comment(
        document, group
    ):
        return None

    held = {quad.masked for quad in twin.all_quads()}
    if any(quad.masked not in held for value in kept for quad in value.all_quads()):
        return None

    edits = [TextEdit(group.inside[0], group.end, source.data[twin.inside[0] : twin.end])]
    blanks = _match_blanks_before_mark(document.data, group.end)
    old_blanks = _match_blanks_before_mark(source.data, twin.end)
    if blanks and old_blanks and not _is_followed_by_change(group, changes):
        edits.append(TextEdit(*blanks.span(), old_blanks[0]))
    return edits


def _has_comment(document: RdfDocument, part: TextPart) -> bool:
    found = document.verbatim.findall(document.data, part.start, part.end)
    return any(text.startswith(b"#") for text in found)


def _is_followed_by_change(group: TextPart, changes: PartChanges) -> bool:
    node, index = group.parent, group.index + 1
    assert node is not None
    is_removed = index < len(node.children) and node.children[index] in changes.removed
    return is_removed or index in changes.inserted.get(node, {})
