"""Finding the keys that an erased record may have had before or after it was renamed or moved."""

from collections.abc import Iterator

from stillframe._merge.groups import Place, place_of
from stillframe._operations.erase.chosen_records import Chosen
from stillframe._operations.erase.histories import History
from stillframe._operations.erase.words import telling_values
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Record
from stillframe._records.stored import load_value


def other_keys(history: History, chosen: Chosen) -> Iterator[Place]:
    """Yield each record that went as a chosen one came, or the reverse, and held much the same.

    That is only a likeness, so such a record is reported and stays.
    """
    if chosen.selection.fields or not chosen.places:
        return
    gone = chosen.places | chosen.followers

    for step, changes in history.changes():
        if not step.base.state:
            continue
        came_or_went = [
            (place_of(Record(collection, key, {})), old is None, stored)
            for collection, key, old, new in changes
            if collection != RELATIONSHIPS and not (old and new) and (stored := old or new)
        ]

        blocks = step.state.blocks
        erased_values: dict[tuple[str, bool], set[str]] = {}
        for place, came, stored in came_or_went:
            if place in chosen.places:
                values = telling_values(load_value(blocks, stored))
                erased_values.setdefault((place[0], came), set()).update(values)

        for place, came, stored in came_or_went:
            if place not in gone and (erased := erased_values.get((place[0], not came))):
                own = set(telling_values(load_value(blocks, stored)))
                if own and 2 * len(own & erased) >= len(own):
                    yield place
