"""Finding the entries in which two trees differ, without reading the subtrees that they share."""

from collections.abc import Iterator
from itertools import compress, count
from operator import ne

from stillframe._storage.blocks import Block, BlockSource
from stillframe._tree.node import TreeNode, is_leaf, node_of
from stillframe._tree.offsets import only_difference

# A key, its old value and its new one. None means absent.
Difference = tuple[str, bytes | None, bytes | None]

# A key that two nodes share, with its value or its child's hash in each.
_Pair = tuple[str, bytes, bytes]

# The level of the node that an item came from, its key, and its value or child's hash.
_Item = tuple[int, str, bytes]

_ABOVE_ANY_ROOT = 256
# After this many nodes the caller wants more than a first page, so blocks are read in batches.
_LONG_COMPARISON = 100
# Many callers want only a first page, so the batches of pairs start small.
_FIRST_BATCH, _BATCH_GROWTH, _MAX_BATCH = 12, 4, 256
_NO_NODE = TreeNode(-1, [], [])


def compare(
    blocks: BlockSource, old_root: bytes | None, new_root: bytes | None, *, start: str = ""
) -> Iterator[Difference]:
    """Yield the differences in key order, beginning at the key `start`."""
    comparison = _Comparison(blocks, start)
    if old_root and new_root and old_root != new_root:
        return comparison.of_pairs([("", old_root, new_root)])
    return comparison.of_any(old_root, new_root)


def changed_entries(old: Block, new: Block) -> list[_Pair] | None:
    """Return the entries in which two nodes differ, or None unless they have the same keys."""
    if not (old.decoded and new.decoded) and (pair := only_difference(old.data, new.data)):
        return [pair]

    (level, keys, old_values), (new_level, new_keys, new_values) = node_of(old), node_of(new)
    if level != new_level or keys != new_keys:
        return None
    changed = compress(count(), map(ne, old_values, new_values))
    return [(keys[index], old_values[index], new_values[index]) for index in changed]


class _Comparison:
    """One comparison. Its two ways of descending hand subtrees to each other."""

    def __init__(self, blocks: BlockSource, start: str) -> None:
        self._blocks = blocks
        self._start = start
        self._opened = 0

    def of_pairs(self, pairs: list[_Pair]) -> Iterator[Difference]:
        """Compare pairs of subtrees that cover the same keys, with a few queries for each level.

        If two nodes have the same keys, their children are such pairs again.
        """
        blocks, start = self._blocks, self._start
        done, size = 0, _FIRST_BATCH
        while batch := pairs[done : done + size]:
            done, size = done + size, min(size * _BATCH_GROWTH, _MAX_BATCH)
            nodes = blocks.get_many([hash for _, old, new in batch for hash in (old, new)])

            below: list[_Pair] = []
            for (_, *roots), old, new in zip(batch, nodes[::2], nodes[1::2], strict=True):
                changed = changed_entries(old, new)
                if changed and start:
                    changed = [pair for pair in changed if pair[0] >= start]
                if changed is not None and not is_leaf(old):
                    below += changed
                    continue

                if below:
                    yield from self.of_pairs(below)
                    below = []
                yield from (self.of_any(*roots) if changed is None else changed)
            yield from self.of_pairs(below)

    def of_any(self, old_root: bytes | None, new_root: bytes | None) -> Iterator[Difference]:
        """Compare two trees of any shapes."""
        # Each stack holds what is left of one tree, with the lowest keys on top.
        old: list[_Item] = [(_ABOVE_ANY_ROOT, "", old_root)] if old_root else []
        new: list[_Item] = [(_ABOVE_ANY_ROOT, "", new_root)] if new_root else []

        blocks, start = self._blocks, self._start
        while old or new:
            old_level = old[-1][0] if old else -1
            new_level = new[-1][0] if new else -1
            level = max(old_level, new_level)

            if old_level == new_level and old[-1] == new[-1]:
                old.pop()
                new.pop()
            elif _are_paired(old, new):
                pairs = []
                while _are_paired(old, new):
                    (_, key, old_child), (_, _, new_child) = old.pop(), new.pop()
                    if old_child != new_child:
                        pairs.append((key, old_child, new_child))
                yield from self.of_pairs(pairs)
            elif level > 0:
                old_node = node_of(blocks.get(old.pop()[2])) if old_level == level else _NO_NODE
                new_node = node_of(blocks.get(new.pop()[2])) if new_level == level else _NO_NODE
                old_items, new_items = _unshared(old_node, new_node)
                if start:
                    old_items = [item for item in old_items if item[1] >= start]
                    new_items = [item for item in new_items if item[1] >= start]
                # Read ahead only if the nodes line up. Otherwise their children may be shared.
                lines_up = old_node.keys[-1:] == new_node.keys[-1:] and old_level == new_level
                if level > 1 and (lines_up or not (old or new)):
                    read_ahead = (
                        blocks.get_many if self._opened > _LONG_COMPARISON else blocks.prefetch
                    )
                    read_ahead([item[2] for item in old_items + new_items if item[0]])
                self._opened += 1
                old += reversed(old_items)
                new += reversed(new_items)
            elif not new or (old and old[-1][1] < new[-1][1]):
                _, key, value = old.pop()
                yield key, value, None
            elif not old or new[-1][1] < old[-1][1]:
                _, key, value = new.pop()
                yield key, None, value
            else:
                _, key, value = old.pop()
                yield key, value, new.pop()[2]


def _are_paired(old: list[_Item], new: list[_Item]) -> bool:
    """Whether the next subtrees end at the same key, and so can be compared by themselves."""
    return bool(old and new) and 0 < old[-1][0] < _ABOVE_ANY_ROOT and old[-1][:2] == new[-1][:2]


def _unshared(old: TreeNode, new: TreeNode) -> tuple[list[_Item], list[_Item]]:
    """Return the entries of each node that the other node does not have."""
    old_items, new_items = _items(old), _items(new)
    shared = set(old_items).intersection(new_items) if old_items and new_items else ()
    return (
        [item for item in old_items if item not in shared],
        [item for item in new_items if item not in shared],
    )


def _items(node: TreeNode) -> list[_Item]:
    return [(node.level, key, value) for key, value in zip(node.keys, node.values, strict=True)]
