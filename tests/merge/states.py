"""States built straight from records, as a capture would build them."""

from stillframe._records import roots
from stillframe._records.bulk import build_state
from stillframe._records.reader import StateReader
from stillframe._records.record import entity_record, relationship_record
from stillframe._records.rekey import rekeyed
from stillframe._records.validation import _Scratch
from stillframe._storage.rows import Holding


class Blocks(_Scratch):
    """Blocks in memory."""

    def __init__(self):
        super().__init__(self)

    def prefetch(self, hashes):
        pass


def state(blocks, records, *, format="csv", key=(), **extras):
    built = build_state(blocks, rekeyed(records, key, print) if key else records, None)
    extras = roots.Extras(built.incoming, built.local_ids, format, key=list(key), **extras)
    holding = Holding(roots.put_state(blocks, built.state), None, roots.put_extras(blocks, extras))
    return StateReader(blocks, holding)


def node(id, local_id=None, /, *, labels=(), **properties):
    return entity_record(id, labels=labels, properties=properties, local_id=local_id)


def edge(local_id=None, ends="ab", type="R", /, **properties):
    return relationship_record(ends[0], type, ends[1], properties=properties, local_id=local_id)
