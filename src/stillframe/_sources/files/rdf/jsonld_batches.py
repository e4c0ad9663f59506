"""Parsing a large JSON-LD `@graph` in batches, since pyoxigraph holds a whole object in memory."""

import mmap
import os
from bisect import bisect_left
from collections.abc import Iterator
from typing import IO

from stillframe._sources.files.syntax.json_spans import JsonSpan

BATCH_BYTES = 2 * 1024 * 1024


def graph_batches(copy: IO[bytes]) -> Iterator[IO[bytes] | bytes]:
    """Yield documents that together hold the quads of `copy`, which is valid JSON in UTF-8.

    Each has the context and some of the nodes. A small document, or one of another shape, is
    yielded whole. A blank node's label means the same in all of them.
    """
    if os.fstat(copy.fileno()).st_size <= BATCH_BYTES:
        yield copy
        return

    with mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) as data:
        top = JsonSpan.at(data, 0)
        names = {member.name for member in top.list_members(depth=1)}
        graph = top.get("@graph")
        if names - {"@context", "@graph"} or not graph or not graph.is_array or not graph.siblings:
            yield copy
            return

        nodes, first = graph.siblings, 0
        opening, closing = data[: nodes.start], data[nodes.end :]
        while first < len(nodes):
            end = bisect_left(nodes.starts, nodes.starts[first] + BATCH_BYTES)
            yield opening + data[nodes.starts[first] : nodes.ends[end - 1]] + closing
            first = end
