"""Distinct keys for nodes to which `KeyRule` gives the same key.

The keys depend on the graph alone, so a restored copy gets the same ones. Each uses as little of
the graph as it can, so that an edit elsewhere does not change it: first the labels, then the
properties, then the node's own relationships, and last its position among nodes that are alike in
all of those.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from stillframe._records.keys import key_of
from stillframe._sources.live.neo4j.canonical_order import canonical_order
from stillframe._sources.live.neo4j.key_rule import digest, hash_mark, prefixed

# A relationship's start, its end, and a digest of its type and properties.
LinkDigest = tuple[int, int, bytes]


@dataclass(slots=True)
class DuplicateNode:
    """A node that shares its key. `content` is the digest of its labels and properties."""

    key: str
    labels: tuple[str, ...]
    content: bytes
    degree: int = 0
    # The sum of its relationships' digests, in which their order plays no part.
    links_digest: int = 0

    @property
    def signature(self) -> bytes:
        """A digest of the node and its relationships."""
        return digest(b"%b%x" % (self.content, self.links_digest))


def distinct_keys(
    duplicates: Mapping[int, DuplicateNode],
    links: Callable[[], Iterable[LinkDigest]],
    key_of_other: Callable[[int], str],
    is_taken: Callable[[str], bool],
) -> dict[int, str]:
    """Return a unique key for each duplicate, by node id.

    `links` yields every relationship that touches a duplicate. `key_of_other` returns the key of
    any other node, and `is_taken` says whether such a node has a given key.
    """
    for node, signature, other in _link_ends(links(), duplicates):
        seen = duplicates[other].content if other in duplicates else key_of_other(other).encode()
        duplicates[node].degree += 1
        duplicates[node].links_digest += int.from_bytes(digest(signature + seen))

    signatures = {node: duplicate.signature for node, duplicate in duplicates.items()}
    places = _places_among_alike(signatures, links(), key_of_other)

    def rank(node: int) -> tuple[int, bytes, bytes, int]:
        # The best connected keeps the plain key, so a stray copy shows as the one that was added.
        return (
            -duplicates[node].degree,
            duplicates[node].content,
            signatures[node],
            places.get(node, 0),
        )

    proposals = []
    for stem, nodes in _grouped_by_stem(duplicates):
        first, *others = sorted(nodes, key=rank)
        proposals.append((first, stem))

        copies = Counter(duplicates[node].content for node in others)
        for node in others:
            content = duplicates[node].content
            mark = hash_mark(content if copies[content] == 1 else signatures[node])
            proposals.append((node, key_of(f"{stem} {mark}")))
    return _made_unique(proposals, is_taken)


def _link_ends(
    links: Iterable[LinkDigest], nodes: Mapping[int, object]
) -> Iterable[tuple[int, bytes, int]]:
    """Yield each end of a link that is in `nodes`, the link's signature, and the other end."""
    for start, end, signature in links:
        if start in nodes:
            yield start, (b"o" if start == end else b">") + signature, end
        if end in nodes and end != start:
            yield end, b"<" + signature, start


def _places_among_alike(
    signatures: Mapping[int, bytes], links: Iterable[LinkDigest], key_of_other: Callable[[int], str]
) -> dict[int, int]:
    """Number the nodes that have equal signatures, in an order that depends only on the graph."""
    copies = Counter(signatures.values())
    anchors = {node: 0 for node, signature in signatures.items() if copies[signature] > 1}
    if not anchors:
        return {}

    between = defaultdict(list)
    for node, signature, other in _link_ends(links, anchors):
        if other in anchors:
            between[node].append((signature, other))
        else:
            seen = signatures.get(other) or key_of_other(other).encode()
            anchors[node] += int.from_bytes(digest(signature + seen))

    anchored = {node: b"%b%x" % (signatures[node], anchor) for node, anchor in anchors.items()}
    return {node: place for place, node in enumerate(canonical_order(anchored, between))}


def _grouped_by_stem(duplicates: Mapping[int, DuplicateNode]) -> Iterable[tuple[str, list[int]]]:
    """Yield each group of nodes that share key and labels, with the start of their new keys.

    That start is the shared key, with the labels before it if other groups have the same key.
    """
    groups = defaultdict(list)
    for node, duplicate in duplicates.items():
        groups[duplicate.key, duplicate.labels].append(node)

    label_sets = Counter(key for key, _ in groups)
    for (key, labels), nodes in sorted(groups.items()):
        yield key_of(prefixed(labels, key)) if labels and label_sets[key] > 1 else key, nodes


def _made_unique(
    proposals: list[tuple[int, str]], is_taken: Callable[[str], bool]
) -> dict[int, str]:
    """Return each node's proposed key, with a number added where the key is already in use."""
    nodes_by_key: dict[str, int] = {}
    last_number: Counter[str] = Counter()
    for node, proposal in proposals:
        key = proposal
        while key in nodes_by_key or is_taken(key):
            last_number[proposal] += 1
            key = key_of(f"{proposal}.{last_number[proposal] + 1}")
        nodes_by_key[key] = node
    return {node: key for key, node in nodes_by_key.items()}
