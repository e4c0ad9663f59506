"""A lone JSON value that becomes an array, and an array that becomes a lone value again."""

from stillframe._sources.files.rdf.splice.document import RdfDocument, Twin
from stillframe._sources.files.rdf.splice.layout import indent_at
from stillframe._sources.files.rdf.splice.parts import (
    Insertion,
    PartChanges,
    PartKind,
    TextPart,
    gap_span,
)
from stillframe._sources.files.splicing import TextEdit


def reshaped_values(
    document: RdfDocument, host: TextPart, changes: PartChanges, twin: Twin, comma: bytes
) -> list[TextEdit] | None:
    """Return the edits of `host`'s values, or None if it is an array and stays one."""
    values, size = host.scope.values, len(host.children)
    rows = changes.inserted.get(host, {})
    if size > 1 + len(changes.removed) or (values.is_array and host.kind is not PartKind.PREDICATE):
        return None
    if values.is_array and host.inside[0] == values.start:
        return None

    # A lone null gives way to a value.
    kept = [it for it in host.children if it not in changes.removed]
    kept = [it for it in kept if values.is_array or it.kind is not PartKind.FIXED]
    before: list[Insertion] = []
    after: list[Insertion] = []
    for position in sorted(rows):
        side = after if kept and position > kept[0].index else before
        side += sorted(rows[position], key=lambda item: item.order)

    count = len(before) + len(kept) + len(after)
    if values.is_array and count != 1:
        return None

    found = twin()
    was_array = bool(found and found[1].scope.values is not None and found[1].scope.values.is_array)
    if values.is_array and (was_array or not found):
        return None

    gaps = (b"", b"", b"")
    if count != 1 or was_array:
        gaps = _array_gaps(document, host, found if was_array else None, comma)
    return _edits(document, host, kept, before, after, gaps, changes)


def _edits(
    document: RdfDocument,
    host: TextPart,
    kept: list[TextPart],
    before: list[Insertion],
    after: list[Insertion],
    gaps: tuple[bytes, bytes, bytes],
    changes: PartChanges,
) -> list[TextEdit]:
    values, (opening, separator, closing) = host.scope.values, gaps
    if not kept:
        text = separator.join(item.text for item in before)
        return [TextEdit(values.start, values.end, opening + text + closing if text else b"[]")]

    [part] = kept
    head = opening + b"".join(item.text + separator for item in before)
    tail = b"".join(separator + item.text for item in after) + closing
    edits = [TextEdit(values.start, part.start, head), TextEdit(part.end, values.end, tail)]

    # A value of several lines moves in or out with its first line, unless it has edits of its own.
    old = indent_at(document.data, part.start)
    new = (
        opening.rpartition(b"\n")[2] if b"\n" in opening else indent_at(document.data, values.start)
    )
    if old != new and host.parent is not None and not any(map(changes.touches, part.walk())):
        text = document.data[part.start : part.end].replace(b"\n" + old, b"\n" + new)
        edits.insert(1, TextEdit(part.start, part.end, text))
    return edits


def _array_gaps(
    document: RdfDocument, host: TextPart, twin: tuple[RdfDocument, TextPart] | None, comma: bytes
) -> tuple[bytes, bytes, bytes]:
    """Return what opens an array, what separates its items, and what closes it."""
    layout = document.layout
    if twin and layout.is_like(twin[0].layout) and (size := len(twin[1].children)):
        source, old = twin
        first, second, last = (source.data[slice(*gap_span(old, it))] for it in (0, 1, size))
        return b"[" + first, second if size > 1 else (b"," + first if first else comma), last + b"]"

    if not layout.step:
        return b"[", comma, b"]"
    outer = layout.newline + indent_at(document.data, host.scope.values.start)
    inner = outer + (layout.step if host.parent else b"")
    return b"[" + inner, b"," + inner, outer + b"]"
