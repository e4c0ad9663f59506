"""Finding the same part in another version of a file, which may have been edited or reordered."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice

from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import LazyParts, PartKind, TextPart
from stillframe._sources.files.rdf.splice.quads import is_blank
from stillframe._sources.files.syntax.position_index import PositionIndex

_MAX_FEATURES = 24
_MAX_HOLDERS = 16
# All children of a part with so few are compared. Among more, the subject or the text must agree.
_FEW_CHILDREN = 32
# How many neighbours on each side are tried, to find a part's place.
_REACH = 12


class Counterparts:
    """Finds parts of `source` in `target`."""

    def __init__(self, source: RdfDocument, target: RdfDocument) -> None:
        self._source = source
        self._target = target
        self._holders: dict[tuple[TextPart, str], dict[Hashable, list[TextPart]]] = {}
        self._texts: dict[TextPart, PositionIndex] = {}
        # Pairs that content does not show, such as a value and the one that it replaces.
        self.known: dict[TextPart, TextPart] = {}

    def of(self, part: TextPart) -> TextPart | None:
        """Return the part that has the same place below the counterpart of its parent."""
        if part.parent is None:
            return self._target.root
        if (host := self.of(part.parent)) is None:
            return self._by_subject(part)
        if part.index >= 0:
            return self.among(part, host)
        return next(
            (it for it in host.nested if (it.kind, it.form) == (part.kind, part.form)), None
        )

    def among(self, part: TextPart, host: TextPart) -> TextPart | None:
        """Return the child of `host` that has most in common with `part`."""
        if (known := self.known.get(part)) and (child := known.within(host)):
            return child

        subject = ""
        if isinstance(host.children, LazyParts) and len(host.children) > _FEW_CHILDREN:
            subject = part.about[0]
            if not subject or is_blank(subject):
                return self._by_text(part, host, host.children)

        holders = self._holders_in(host, subject)
        votes: dict[TextPart, float] = defaultdict(float)
        for feature in _features(self._source, part):
            for child in holders.get(feature, ())[:_MAX_HOLDERS]:
                votes[child] += 1 / len(holders[feature])

        about = _masked_about(part)
        alike = (it for it in votes if it.kind is part.kind and _masked_about(it) == about)
        return max(alike, key=lambda it: (votes[it], -abs(it.index - part.index)), default=None)

    def position_for(self, part: TextPart, host: TextPart, back: "Counterparts") -> int:
        """Return where a part belongs among the children of `host`, judging by its neighbours."""
        assert part.parent is not None
        siblings, size = part.parent.children, len(host.children)
        for distance in range(1, _REACH):
            left, right = part.index - distance, part.index + distance
            if left >= 0 and (found := self.among(siblings[left], host)):
                # The neighbours in between were not found. They may have been edited.
                position = found.index + 1
                limit = min(size, position + distance - 1)
                while position < limit and not back.among(host.children[position], part.parent):
                    position += 1
                return position
            if right < len(siblings) and (found := self.among(siblings[right], host)):
                return found.index
            if part.index == 0 or right == len(siblings) == part.index + 1:
                break
        return min(part.index, size) if part.index < len(siblings) - 1 or not part.index else size

    def _by_subject(self, part: TextPart) -> TextPart | None:
        if part.kind is not PartKind.NODE or is_blank(part.about[0]):
            return None
        self._target.describing(part.about[0])
        nodes = self._target.by_about.get(part.about, ())
        return next((node for node in nodes if node.kind is PartKind.NODE), None)

    def _by_text(self, part: TextPart, host: TextPart, blocks: LazyParts) -> TextPart | None:
        data = self._target.data
        if host not in self._texts:
            spans = enumerate(zip(blocks.starts, blocks.ends, strict=True))
            self._texts[host] = PositionIndex((data[start:end], it) for it, (start, end) in spans)

        text = self._source.data[part.start : part.end]
        indexes = self._texts[host].positions(text)[:_MAX_HOLDERS]
        equal = (it for it in indexes if data[blocks.starts[it] : blocks.ends[it]] == text)
        index = min(equal, key=lambda it: abs(it - part.index), default=None)
        return None if index is None else blocks[index]

    def _holders_in(self, host: TextPart, subject: str) -> dict[Hashable, list[TextPart]]:
        if (host, subject) not in self._holders:
            children: Iterable[TextPart] = host.children
            if subject:
                blocks = self._target.describing(subject)
                children = dict.fromkeys(filter(None, (block.within(host) for block in blocks)))

            holders = self._holders[host, subject] = defaultdict(list)
            for child in children:
                for feature in _features(self._target, child):
                    holders[feature].append(child)
        return self._holders[host, subject]


def _features(document: RdfDocument, part: TextPart) -> Iterable[Hashable]:
    if part.kind is PartKind.FIXED:
        return [part.form or document.data[part.start : part.end]]

    features: set[Hashable] = {it.masked for it in islice(part.all_quads(), _MAX_FEATURES)}
    # A statement that can hold many triples is still the same one when they have all changed.
    if part.kind is not PartKind.VALUE and part.is_open and _masked_about(part) != ("_:", "", ""):
        features.add(_masked_about(part))
    return features


def _masked_about(part: TextPart) -> tuple[str, ...]:
    return tuple("_:" if is_blank(term) else term for term in part.about)
