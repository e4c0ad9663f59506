"""The state from which both sides of a merge are taken to have started.

That is the merge base's. Where there are several, they are merged first, as git does. Choosing just
one would hide what the others changed, and so undo a later revert of that change.

The bases may conflict, and each side has then settled that conflict already. If the sides settled
it differently, it must come up again. So the place gets a value that neither side has.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from stillframe._core.merge_bases import divergence
from stillframe._core.results import short_version_id
from stillframe._diff.walk import ABSENT
from stillframe._errors import SnapshotNotFound
from stillframe._merge.decisions import KEEP, TAKE, Decisions
from stillframe._merge.groups import group_of
from stillframe._merge.rewriting import rewrite
from stillframe._merge.values import same
from stillframe._operations.write_back.merging import merge_sides
from stillframe._records.changes import changes_between
from stillframe._records.reader import StateReader
from stillframe._records.record import Record, RecordChange
from stillframe._records.roots import EMPTY
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding, VersionRow
from stillframe._storage.versions import Versions


class BaseState(NamedTuple):
    """The state that a merge starts from.

    `rivals` is empty, unless the bases conflict. Then it has their merge, settled each way.
    """

    holding: Holding
    rivals: tuple[Holding, ...] = ()


def base_state(
    versions: Versions, blocks: Blocks, bases: Sequence[VersionRow], sides: Sequence[Holding]
) -> BaseState:
    """Return the state of some merge bases, for a merge of the two `sides`."""
    if not bases:
        return BaseState(EMPTY)

    holding = _kept(bases[0])
    rivals: tuple[Holding, ...] = ()
    for done, other in enumerate(bases[1:], 1):
        present, theirs = StateReader(blocks, holding), _kept(other)
        older_bases = divergence(versions, bases[:done], other).bases
        older = base_state(versions, blocks, older_bases, (holding, theirs)).holding

        kept = merge_sides(blocks, present, older, theirs, decisions=Decisions(KEEP))
        holding, rivals = kept.holding, ()
        if kept.decided:
            taken = merge_sides(blocks, present, older, theirs, decisions=Decisions(TAKE))
            rivals = (kept.holding, taken.holding)
            states = [StateReader(blocks, it) for it in (older, *rivals, *sides)]
            holding = rewrite(blocks, states[1], _unsettled(states)).state.holding
    return BaseState(holding, rivals)


def _kept(base: VersionRow) -> Holding:
    if base.expired:
        raise SnapshotNotFound(
            f"The two sides parted at version {short_version_id(base.hash)}, which has expired, so"
            " it is not known what each has changed. Nothing was changed.",
            hint="`repo.restore(REF, only=...)` copies chosen records from the other side.",
        )
    return base.holding


def _unsettled(states: list[StateReader]) -> Iterator[RecordChange]:
    """Yield the changes to the first rival that leave each conflict open.

    `states` are the older base, the two rivals and the two sides.
    """
    _, kept, taken, *_ = states
    for collection, key, *_ in changes_between(kept, taken):
        values = [ABSENT if (value := it.get(collection, key)) is None else value for it in states]
        old, new = values[1], _unlike_the_sides(values)
        if not same(old, new):
            yield RecordChange(
                None if old is ABSENT else Record(collection, key, old),
                None if new is ABSENT else Record(collection, group_of(collection, key), new),
            )


def _unlike_the_sides(values: list[Any]) -> Any:
    """Return the rivals' value if they agree, and else a candidate that neither side has.

    A conflict has three different values, so one of them will do.
    """
    older, kept, taken, *sides = values
    if same(kept, taken):
        return kept

    if type(kept) is dict and type(taken) is dict:
        maps = [it if type(it) is dict else {} for it in values]
        fields = {
            name: _unlike_the_sides([it.get(name, ABSENT) for it in maps]) for name in kept | taken
        }
        return {name: value for name, value in fields.items() if value is not ABSENT}

    unlike = (it for it in (older, kept, taken) if not any(same(it, side) for side in sides))
    return next(unlike, older)
