"""Changing a tree by rewriting only the nodes near the edits.

The result is always the root that `build` gives for the same entries, because:

- a subtree is reused only when every lower level of the builder is empty, so the new tree has a
  boundary where that subtree begins, and the subtree's own boundaries follow as before;
- a node keeps its end without a new search only if its keys are the same, and either it ended at
  a true boundary or nothing follows it. The last node of a level ends merely because the keys do.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import cast

from stillframe._storage.blocks import Blocks
from stillframe._tree.boundaries import FORMAT_BOUNDARIES, Boundaries
from stillframe._tree.builder import Builder, build
from stillframe._tree.node import TreeNode, node_of, route
from stillframe._tree.overwrite import overwrite


def apply_edits(
    blocks: Blocks,
    root: bytes | None,
    edits: Mapping[str, bytes | None],
    *,
    boundaries: Boundaries = FORMAT_BOUNDARIES,
) -> tuple[bytes | None, dict[str, bytes]]:
    """Set each key to its value, which is never empty, or remove it if the value is None.

    Return the new root, and the values that those keys had before.
    """
    if root is None:
        entries = filter(itemgetter(1), sorted(edits.items(), key=itemgetter(0)))
        return build(blocks, cast(Iterable[tuple[str, bytes]], entries), boundaries=boundaries), {}
    if not edits:
        return root, {}

    if overwritten := overwrite(blocks, root, edits):
        return overwritten

    rewrite = _TreeRewrite(blocks, edits, boundaries)
    return rewrite.run(root), rewrite.replaced


class _TreeRewrite:
    def __init__(
        self, blocks: Blocks, edits: Mapping[str, bytes | None], boundaries: Boundaries
    ) -> None:
        self.replaced: dict[str, bytes] = {}
        self._blocks = blocks
        self._edits = edits
        self._keys = sorted(edits)
        self._visited: dict[int, bytes] = {}
        self._builder = Builder(blocks, lambda level, key: self._visited.get(level), boundaries)

    def run(self, old_root: bytes) -> bytes | None:
        self._visit(old_root, 0, len(self._keys), is_last=True)
        root = self._builder.finish()

        # Removals can leave a reused subtree alone under a chain of parents with one child.
        while root and (node := node_of(self._blocks.get(root))).level and len(node.keys) == 1:
            root = node.values[0]
        return root

    def _visit(self, hash: bytes, low: int, high: int, *, is_last: bool) -> None:
        """Give the builder a node's entries, with the edits from `low` up to `high` applied."""
        builder = self._builder
        node = node_of(self._blocks.get(hash))
        level = node.level
        self._visited[level] = hash
        if level:
            self._visit_children(node, low, high, is_last)
        else:
            self._merge_leaf(node, low, high)

        same_keys = builder.pending(level).keys == node.keys
        if same_keys and (not is_last or builder.is_empty_below(level)):
            builder.flush(level)
        else:
            builder.cut(level)

    def _visit_children(self, node: TreeNode, low: int, high: int, is_last: bool) -> None:
        level, keys, children = node
        last = len(keys) - 1
        edited = route(node, self._keys, low, high)
        self._blocks.prefetch([children[index] for index in edited])

        done = 0
        for index in (*edited, len(keys)):
            while done < index and not self._builder.is_empty_below(level):
                self._visit(children[done], 0, 0, is_last=is_last and done == last)
                done += 1
            self._builder.extend(level, keys[done:index], children[done:index])
            if index <= last:
                self._visit(children[index], *edited[index], is_last=is_last and index == last)
            done = index + 1

    def _merge_leaf(self, node: TreeNode, low: int, high: int) -> None:
        _, old_keys, old_values = node
        _, keys, values = self._builder.pending(0)
        done = 0
        for key in self._keys[low:high]:
            index = bisect_left(old_keys, key, done)
            keys += old_keys[done:index]
            values += old_values[done:index]
            done = index
            if index < len(old_keys) and old_keys[index] == key:
                self.replaced[key] = old_values[index]
                done += 1

            value = self._edits[key]
            if value is not None:
                keys.append(key)
                values.append(value)

        keys += old_keys[done:]
        values += old_values[done:]
