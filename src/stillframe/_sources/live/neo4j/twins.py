"""Keys for nodes that the identity rule gives one key.

The keys depend on the graph alone, so a restored copy gets the same ones. Each uses as little of
the graph as will do, so an edit elsewhere leaves it be: first the labels, then the properties,
then the node's own relationships, and last its place among nodes that are alike in all of those.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from stillframe._records.keys import key_of
from stillframe._sources.live.neo4j.identity import digest, hash_mark, prefixed
from stillframe._sources.live.neo4j.ordering import canonical_order

# A relationship's start, its end, and a digest of its type and properties.
Link = tuple[int, int, bytes]


@dataclass(slots=True)
class Twin:
    key: str
    labels: tuple[str, ...]
    content: bytes
    degree: int = 0
    # The sum of its relationships' digests, in which their order plays no part.
    surroundings: int = 0

    @property
    def look(self) -> bytes:
        return digest(b"%b%x" % (self.content, self.surroundings))


def tell_apart(
    twins: Mapping[int, Twin],
    links: Callable[[], Iterable[Link]],
    key_of_other: Callable[[int], str],
    is_taken: Callable[[str], bool],
) -> dict[int, str]:
    """A key for each twin. `links` gives every relationship that touches one."""
    for node, look, other in _link_ends(links(), twins):
        seen = twins[other].content if other in twins else key_of_other(other).encode()
        twins[node].degree += 1
        twins[node].surroundings += int.from_bytes(digest(look + seen))

    looks = {node: twin.look for node, twin in twins.items()}
    places = _places_among_alike(looks, links(), key_of_other)

    def rank(node: int) -> tuple[int, bytes, bytes, int]:
        # The best connected keeps the plain key, so a stray copy shows as the one that was added.
        return -twins[node].degree, twins[node].content, looks[node], places.get(node, 0)

    proposals = []
    for stem, nodes in _by_stem(twins):
        first, *others = sorted(nodes, key=rank)
        proposals.append((first, stem))

        copies = Counter(twins[node].content for node in others)
        for node in others:
            content = twins[node].content
            mark = hash_mark(content if copies[content] == 1 else looks[node])
            proposals.append((node, key_of(f"{stem} {mark}")))
    return _numbered(proposals, is_taken)


def _link_ends(
    links: Iterable[Link], nodes: Mapping[int, object]
) -> Iterable[tuple[int, bytes, int]]:
    """Each link as it looks from each of its ends that is among `nodes`."""
    for start, end, look in links:
        if start in nodes:
            yield start, (b"o" if start == end else b">") + look, end
        if end in nodes and end != start:
            yield end, b"<" + look, start


def _places_among_alike(
    looks: Mapping[int, bytes], links: Iterable[Link], key_of_other: Callable[[int], str]
) -> dict[int, int]:
    copies = Counter(looks.values())
    anchors = {node: 0 for node, look in looks.items() if copies[look] > 1}
    if not anchors:
        return {}

    between = defaultdict(list)
    for node, look, other in _link_ends(links, anchors):
        if other in anchors:
            between[node].append((look, other))
        else:
            seen = looks.get(other) or key_of_other(other).encode()
            anchors[node] += int.from_bytes(digest(look + seen))

    anchored = {node: b"%b%x" % (looks[node], anchor) for node, anchor in anchors.items()}
    return {node: place for place, node in enumerate(canonical_order(anchored, between))}


def _by_stem(twins: Mapping[int, Twin]) -> Iterable[tuple[str, list[int]]]:
    """Nodes that share key and labels. Where only the key is shared, the labels go before it."""
    groups = defaultdict(list)
    for node, twin in twins.items():
        groups[twin.key, twin.labels].append(node)

    label_sets = Counter(key for key, _ in groups)
    for (key, labels), nodes in sorted(groups.items()):
        yield key_of(prefixed(labels, key)) if labels and label_sets[key] > 1 else key, nodes


def _numbered(proposals: list[tuple[int, str]], is_taken: Callable[[str], bool]) -> dict[int, str]:
    nodes_by_key: dict[str, int] = {}
    last_number: Counter[str] = Counter()
    for node, proposal in proposals:
        key = proposal
        while key in nodes_by_key or is_taken(key):
            last_number[proposal] += 1
            key = key_of(f"{proposal}.{last_number[proposal] + 1}")
        nodes_by_key[key] = node
    return {node: key for key, node in nodes_by_key.items()}
