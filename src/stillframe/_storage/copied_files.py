"""Finding which stored blocks stand on line copies, from their rows alone."""

from collections.abc import Sequence

from stillframe._storage.blocks import BATCH_BLOCKS, Fetch
from stillframe._storage.line_copies import LINE_COPIES


def copied_files(fetch: Fetch, hashes: Sequence[bytes]) -> dict[bytes, bytes]:
    """Map each block that is line copies, or a patch above such, to the file that it needs."""
    roots: dict[bytes, bytes] = {}
    patches_on: dict[bytes, list[bytes]] = {}
    seen, level = set(hashes), list(dict.fromkeys(hashes))
    while level:
        for first in range(0, len(level), BATCH_BLOCKS):
            batch = level[first : first + BATCH_BLOCKS]
            rows = fetch(batch)
            for hash in batch:
                base, packed = rows.get(hash, (None, b""))
                if base and isinstance(packed, bytes) and packed.startswith(LINE_COPIES):
                    roots[hash] = base
                elif base:
                    patches_on.setdefault(base, []).append(hash)
        level = [base for base in patches_on if base not in seen]
        seen.update(level)

    waiting = list(roots)
    for base in waiting:
        above = patches_on.pop(base, [])
        roots.update(dict.fromkeys(above, roots[base]))
        waiting += above
    return {hash: roots[hash] for hash in hashes if hash in roots}
