"""Finding the entries in which two trees differ, without reading the subtrees that they share."""

from collections.abc import Iterator
from itertools import compress, count
from operator import ne

from stillframe._storage.blocks import BlockSource
from stillframe._tree.node import TreeNode, node_of

# A key, its old value and its new one. None means absent.
Difference = tuple[str, bytes | None, bytes | None]

# The level of the node that an item came from, its key, and its value or child's hash.
_Item = tuple[int, str, bytes]

_ABOVE_ANY_ROOT = 256
# After this many nodes the caller wants more than a first page, so blocks are read in batches.
_LONG_COMPARISON = 100
_NO_NODE = TreeNode(-1, [], [])


def compare(
    blocks: BlockSource, old_root: bytes | None, new_root: bytes | None, *, start: str = ""
) -> Iterator[Difference]:
    """Yield the differences in key order, beginning at the key `start`."""
    # Each stack holds what is left of one tree, with the lowest keys on top.
    old: list[_Item] = [(_ABOVE_ANY_ROOT, "", old_root)] if old_root else []
    new: list[_Item] = [(_ABOVE_ANY_ROOT, "", new_root)] if new_root else []

    opened = 0
    while old or new:
        old_level = old[-1][0] if old else -1
        new_level = new[-1][0] if new else -1
        level = max(old_level, new_level)

        if old_level == new_level and old[-1] == new[-1]:
            old.pop()
            new.pop()
        elif level > 0:
            old_node = node_of(blocks.get(old.pop()[2])) if old_level == level else _NO_NODE
            new_node = node_of(blocks.get(new.pop()[2])) if new_level == level else _NO_NODE
            old_items, new_items = _unshared(old_node, new_node)
            if start:
                old_items = [item for item in old_items if item[1] >= start]
                new_items = [item for item in new_items if item[1] >= start]
            # Read ahead only if the nodes line up. Otherwise their children may still be shared.
            lines_up = old_node.keys[-1:] == new_node.keys[-1:] and old_level == new_level
            if level > 1 and (lines_up or not (old or new)):
                read_ahead = blocks.get_many if opened > _LONG_COMPARISON else blocks.prefetch
                read_ahead([item[2] for item in old_items + new_items if item[0]])
            opened += 1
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


def _unshared(old: TreeNode, new: TreeNode) -> tuple[list[_Item], list[_Item]]:
    """Return the entries of each node that the other node does not have."""
    level, keys, old_values = old
    if level == new.level and keys == new.keys:
        new_values = new.values
        changed = list(compress(count(), map(ne, old_values, new_values)))
        return (
            [(level, keys[index], old_values[index]) for index in changed],
            [(level, keys[index], new_values[index]) for index in changed],
        )

    old_items, new_items = _items(old), _items(new)
    shared = set(old_items).intersection(new_items) if old_items and new_items else ()
    return (
        [item for item in old_items if item not in shared],
        [item for item in new_items if item not in shared],
    )


def _items(node: TreeNode) -> list[_Item]:
    return [(node.level, key, value) for key, value in zip(node.keys, node.values, strict=True)]
