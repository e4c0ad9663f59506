"""The tree into which every syntax is parsed, and the changes that are planned for it."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from stillframe._sources.files.rdf.splice.quads import NIL, REST, Quad

# The form of an object that is nested in a value, because annotations follow it.
ANNOTATED = "annotated"


class PartKind(Enum):
    BLOCKS = auto()  # A whole document, or the block of a named graph.
    NODE = auto()  # What is said about one subject in one place.
    PREDICATE = auto()  # A predicate with its objects.
    VALUE = auto()  # One object.
    LIST = auto()  # The items of a collection.
    FIXED = auto()  # Text that states no triple, such as a prefix or an `@id`.


@dataclass(eq=False, slots=True)
class TextPart:
    """The text from `start` up to `end`, and what it means.

    `about` is the subject, predicate and graph that the part concerns, as far as it fixes them.
    `quads` are those that it states itself; a value's own triple comes first.

    `children` stand in a row within `inside`, and can come and go. `nested` parts belong to this
    one, as the `[ ... ]` that is a value does. `index` is the place among the parent's children,
    and -1 for a nested part.

    `scope` is the syntax's own note of the prefixes or context in force. Children can be copied
    between two parts only if those have the same `form`. A part that `stays` is not removed when
    it becomes empty, and one that is not `is_open` takes no new children.
    """

    kind: PartKind
    start: int
    end: int
    about: tuple[str, str, str] = ("", "", "")
    quads: tuple[Quad, ...] = ()
    children: "Sequence[TextPart] | LazyParts" = ()
    nested: Sequence["TextPart"] = ()
    inside: tuple[int, int] = (0, 0)
    scope: Any = None
    form: str = ""
    stays: bool = False
    is_open: bool = True
    parent: "TextPart | None" = field(default=None, repr=False)
    index: int = -1

    @property
    def outer_end(self) -> int:
        """The end, counting the comment that follows a Turtle statement on its line."""
        return max(self.end, self.inside[1])

    def walk(self) -> Iterator["TextPart"]:
        """Yield this part and all below it, in the order of the text."""
        pending: list[Iterator[TextPart]] = [iter((self,))]
        while pending:
            if (part := next(pending[-1], None)) is None:
                pending.pop()
            else:
                yield part
                pending += (iter(part.children), iter(part.nested))

    def all_quads(self) -> Iterator[Quad]:
        return (quad for part in self.walk() for quad in part.quads)

    def lineage(self) -> Iterator["TextPart"]:
        """Yield this part, its parent, and so on up to the document."""
        part: TextPart | None = self
        while part:
            yield part
            part = part.parent

    def within(self, container: "TextPart") -> "TextPart | None":
        """Return the child of `container` that this part is in, if it is in one."""
        return next((it for it in self.lineage() if it.parent is container and it.index >= 0), None)


def gap_span(host: TextPart, index: int) -> tuple[int, int]:
    """Return where the gap before the child with this index starts and ends."""
    children = host.children
    start = children[index - 1].outer_end if index else host.inside[0]
    return start, children[index].start if index < len(children) else host.inside[1]


def link_cells(owner: TextPart, row: TextPart, items: list[TextPart]) -> str:
    """Make `row` the collection of these items, nest it in `owner`, and return its first cell."""
    firsts = [item.quads[0] for item in items if item.quads]
    rests = [*(first.subject for first in firsts[1:]), NIL]
    links = zip(firsts, rests, strict=True)
    row.quads = tuple(Quad(first.subject, REST, rest, first.graph) for first, rest in links)
    row.children, row.stays = items, True
    owner.nested = (*owner.nested, row)
    return firsts[0].subject


class LazyParts:
    """The blocks of a document or graph. Each is parsed when it is first asked for."""

    def __init__(
        self, starts: Sequence[int], ends: Sequence[int], parse: Callable[[int], TextPart]
    ) -> None:
        self.starts = starts
        self.ends = ends
        self._parse = parse
        self._parsed: dict[int, TextPart] = {}

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> TextPart:
        if index not in self._parsed:
            self._parsed[index] = self._parse(index)
        return self._parsed[index]

    def __iter__(self) -> Iterator[TextPart]:
        return map(self.__getitem__, range(len(self)))

    def at(self, position: int) -> TextPart | None:
        index = bisect_right(self.starts, position) - 1
        return self[index] if index >= 0 and position < self.ends[index] else None


class Insertion(NamedTuple):
    """A new child. `source` is the part of an earlier version that it was copied from.

    Insertions at one place are sorted by `order`.
    """

    text: bytes
    order: float = float("inf")
    source: TextPart | None = None


@dataclass
class PartChanges:
    """What happens to parts. An insertion's position is the index of the child that follows it."""

    removed: dict[TextPart, None] = field(default_factory=dict)
    replaced: dict[TextPart, bytes] = field(default_factory=dict)
    inserted: dict[TextPart, dict[int, list[Insertion]]] = field(default_factory=dict)

    def insert(self, host: TextPart, position: int, insertion: Insertion) -> None:
        self.inserted.setdefault(host, {}).setdefault(position, []).append(insertion)

    def replace(self, part: TextPart, text: bytes) -> None:
        self.removed.pop(part, None)
        self.replaced[part] = text

    @property
    def is_empty(self) -> bool:
        return not (self.removed or self.replaced or self.inserted)

    def touches(self, part: TextPart) -> bool:
        return part in self.removed or part in self.replaced or part in self.inserted

    def is_gone(self, part: TextPart) -> bool:
        return any(each in self.removed or each in self.replaced for each in part.lineage())


@dataclass
class NewTerm:
    """A subject or object to write anew.

    `term` is empty for a blank node that needs no label. It is then a collection of `items`, or
    else has `properties`, which map each predicate to its objects.
    """

    term: str
    properties: dict[str, list["NewTerm"]] = field(default_factory=dict)
    items: list["NewTerm"] | None = None
