"""Turning sorted entries into nodes."""

from collections.abc import Callable, Iterable
from itertools import islice

from stillframe._storage.blocks import BlockSink
from stillframe._tree.boundaries import FORMAT_BOUNDARIES, Boundaries
from stillframe._tree.node import TreeNode, encode_node

# Given a level and a key, returns the hash of a stored node that a new node there resembles.
FindSimilar = Callable[[int, str], bytes | None]

_BATCH_ENTRIES = 4096


class Builder:
    """Holds, for each level, the entries that are not yet in a node.

    Each level's entries begin at a boundary, and come after all that higher levels hold.
    """

    def __init__(self, sink: BlockSink, similar: FindSimilar, boundaries: Boundaries) -> None:
        self._sink = sink
        self._similar = similar
        self._boundaries = boundaries
        self._levels: list[TreeNode] = []

    def extend(self, level: int, keys: list[str], values: list[bytes]) -> None:
        pending = self.pending(level)
        pending.keys.extend(keys)
        pending.values.extend(values)

    def pending(self, level: int) -> TreeNode:
        while len(self._levels) <= level:
            self._levels.append(TreeNode(len(self._levels), [], []))
        return self._levels[level]

    def is_empty_below(self, level: int) -> bool:
        for pending in self._levels[:level]:  # noqa: SIM110  (a generator is slower, and this is hot)
            if pending.keys:
                return False
        return True

    def cut(self, level: int) -> None:
        """Store every complete node among a level's pending entries."""
        _, keys, values = self.pending(level)
        start = 0
        while end := self._boundaries.end_of_node(keys, start, level):
            self._emit(TreeNode(level, keys[start:end], values[start:end]))
            start = end
        del keys[:start], values[:start]

    def flush(self, level: int) -> None:
        """Store all of a level's pending entries as one node, without looking for a boundary."""
        node, self._levels[level] = self._levels[level], TreeNode(level, [], [])
        self._emit(node)

    def finish(self) -> bytes | None:
        """Store what is pending, and return the root's hash, or None if there were no entries."""
        level = 0
        while rest := [pending for pending in self._levels[level:] if pending.keys]:
            if len(rest) == 1 and rest[0].level > 0 and len(rest[0].keys) == 1:
                return rest[0].values[0]

            self.cut(level)
            if self._levels[level].keys:
                self.flush(level)
            level += 1
        return None

    def _emit(self, node: TreeNode) -> None:
        level, keys, _ = node
        similar = self._similar(level, keys[len(keys) // 2])
        hash = self._sink.put(encode_node(node), similar, node if similar or level else None)
        parent = self.pending(level + 1)
        parent.keys.append(keys[-1])
        parent.values.append(hash)


def build(
    sink: BlockSink,
    entries: Iterable[tuple[str, bytes]],
    *,
    similar: FindSimilar = lambda level, key: None,
    boundaries: Boundaries = FORMAT_BOUNDARIES,
) -> bytes | None:
    """Build a tree from a stream of sorted, distinct entries, and return its root."""
    stream = iter(entries)
    batches = iter(lambda: list(islice(stream, _BATCH_ENTRIES)), [])
    columns = (([key for key, _ in it], [value for _, value in it]) for it in batches)
    return build_from_columns(sink, columns, similar=similar, boundaries=boundaries)


def build_from_columns(
    sink: BlockSink,
    columns: Iterable[tuple[list[str], list[bytes]]],
    *,
    similar: FindSimilar,
    boundaries: Boundaries = FORMAT_BOUNDARIES,
) -> bytes | None:
    """Build a tree as `build` does, from batches of keys and their values."""
    builder = Builder(sink, similar, boundaries)
    for keys, values in columns:
        builder.extend(0, keys, values)
        builder.cut(0)
        builder.cut(1)
    return builder.finish()
