"""The usual case of a merge: edits of theirs whose stored bytes can be taken as they are.

Such a record is alone under its key in all three states, and ours has it as the base had it. It
keeps its key and its local id, so it cannot be in conflict or leave a relationship dangling.
"""

from collections.abc import Sequence

from stillframe._merge.groups import group_of, repeats_prefix
from stillframe._merge.lineages import States
from stillframe._records.changes import StoredChange
from stillframe._records.stored import is_inline
from stillframe._tree.overwrite import lookup_many
from stillframe._tree.read import used_prefixes


def copyable(
    states: States, collection: str, changes: Sequence[StoredChange]
) -> dict[str, StoredChange]:
    """Return, by key, those of the changes from the base to theirs that are such edits."""
    base, ours, _ = states
    repeated = {group for it in changes if (group := group_of(collection, it.key)) != it.key}
    # A value that is stored out of line is left to the full merge, which reads and so checks it.
    edits = {
        repeats_prefix(collection, it.key): it
        for it in changes
        if it.old and it.new and is_inline(it.old) and is_inline(it.new)
        if it.key not in repeated and group_of(collection, it.key) == it.key
    }
    for state in (base, ours):
        for prefix in used_prefixes(state.blocks, state.root(collection), sorted(edits)):
            del edits[prefix]

    present = lookup_many(ours.blocks, ours.root(collection), [it.key for it in edits.values()])
    return {it.key: it for it in edits.values() if present.get(it.key) == it.old}
