"""Looking things up in a tree. A root of None is the empty tree."""

from bisect import bisect_left
from collections.abc import Iterator

from stillframe._storage.blocks import BlockSource
from stillframe._tree.node import TreeNode, node_of


def lookup(blocks: BlockSource, root: bytes | None, key: str) -> bytes | None:
    while root is not None:
        level, keys, values = node_of(blocks.get(root))
        index = bisect_left(keys, key)
        if index == len(keys):
            return None
        if level == 0:
            return values[index] if keys[index] == key else None
        root = values[index]
    return None


def used_prefixes(blocks: BlockSource, root: bytes | None, prefixes: list[str]) -> Iterator[str]:
    """Yield those of some sorted prefixes that a key starts with.

    One search answers for all the prefixes that come before the key that it finds.
    """
    following = None
    for prefix in prefixes:
        if following is None or following < prefix:
            keys, _ = entries_from(blocks, root, prefix)
            if not keys:
                return
            following = keys[0]
        if following.startswith(prefix):
            yield prefix


def entries_from(
    blocks: BlockSource, root: bytes | None, key: str
) -> tuple[list[str], list[bytes]]:
    """Return the first two keys of a tree that are not before `key`, and their values.

    The second is left out if it is in another leaf.
    """
    while root is not None:
        level, keys, values = node_of(blocks.get(root))
        index = bisect_left(keys, key)
        if level == 0 or index == len(keys):
            return keys[index : index + 2], values[index : index + 2]
        root = values[index]
    return [], []


def node_covering(blocks: BlockSource, root: bytes | None, level: int, key: str) -> bytes | None:
    """Return the hash of the node at `level` in which a key is or would be, without reading it."""
    if root is None:
        return None

    node = node_of(blocks.get(root))
    if node.level <= level:
        return root if node.level == level else None

    while True:
        child = node.values[bisect_left(node.keys, key, 0, len(node.keys) - 1)]
        if node.level == level + 1:
            return child
        node = node_of(blocks.get(child))


def leaves(
    blocks: BlockSource, root: bytes | None, *, prefix: str = "", start: str = ""
) -> Iterator[TreeNode]:
    """Yield the entries whose keys have `prefix` and are not before `start`, a leaf at a time."""
    if root is not None:
        yield from _leaves_below(blocks, node_of(blocks.get(root)), prefix, max(prefix, start))


def entries(
    blocks: BlockSource, root: bytes | None, *, prefix: str = "", start: str = ""
) -> Iterator[tuple[str, bytes]]:
    for leaf in leaves(blocks, root, prefix=prefix, start=start):
        yield from zip(leaf.keys, leaf.values, strict=True)


def _leaves_below(
    blocks: BlockSource, node: TreeNode, prefix: str, start: str
) -> Iterator[TreeNode]:
    level, keys, values = node
    first = bisect_left(keys, start)
    end = len(keys)
    if prefix:
        end = bisect_left(keys, True, first, key=lambda key: not key.startswith(prefix))

    if level == 0:
        if first < end:
            yield TreeNode(0, keys[first:end], values[first:end])
        return

    # The child after the last matching key may begin with matching keys.
    children = values[first : end + 1]
    is_long_scan = level == 1 and len(children) > 2
    for child in blocks.stream(children) if is_long_scan else map(blocks.get, children):
        yield from _leaves_below(blocks, node_of(child), prefix, start)
