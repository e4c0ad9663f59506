"""Random histories of a small graph, in which every record's true identity is known."""

import random
from dataclasses import dataclass, field, replace
from itertools import count

SETS = ("labels", "tags", "knows")
LISTS = ("steps", "observations")
POINTS = ("spot",)
INTEGERS = ("born", "rank", "amount", "year")

NODE_FIELDS = ("name", "city", "born", "note", "phone", "rank")
EDGE_FIELDS = ("amount", "state", "memo", "year", "via")
LABELS = ("Agent", "Person", "Robot", "Staff")
EDGE_TYPES = ("PAID", "MET")

_AWKWARD = (
    "a, b",
    'say "hi"',
    "Zoë 東京",
    "<x> & y",
    "back\\slash",
    "it's",
    "two\nlines",
    "+44 20",
)
_MAX_PARALLEL = 4


@dataclass(frozen=True)
class Record:
    """`uid` is the truth, which no file shows. `place` is `(name,)` or `(source, type, target)`.

    An RDF blank node is an edge with no target, and with no source if nothing points at it.
    """

    uid: int
    place: tuple
    fields: dict
    id: str | None = None

    @property
    def is_node(self):
        return len(self.place) == 1

    @property
    def ends(self):
        return () if self.is_node else tuple(filter(None, self.place[::2]))


@dataclass(frozen=True)
class Shape:
    """What the graphs of one history hold. No node fields means that edges imply the nodes."""

    node_fields: tuple = NODE_FIELDS
    edge_fields: tuple = EDGE_FIELDS
    max_labels: int = 1
    edge_ids: bool = False
    directed: bool = True
    keyed: bool = False
    repeats_ids: bool = False
    is_rdf: bool = False
    has_comments: bool = False

    def group(self, record):
        """Records of one group can only be told apart by their fields, or by their edge ids."""
        if record.is_node or self.directed:
            return record.place
        source, kind, target = record.place
        return min(source, target), kind, max(source, target)


@dataclass(frozen=True)
class Style:
    """How a tool writes a graph. Each number is a seed, or picks one of the format's layouts."""

    layout: int = 0
    order: int = 0
    numbering: int = 0


@dataclass(frozen=True)
class Version:
    """`columns` are the fields that a header declares, whether or not a record has them."""

    records: tuple
    columns: frozenset
    style: Style = field(default_factory=Style)
    comments: tuple = ()

    def position(self, uid):
        return hash((self.style.order, uid * 7919, 1)) % 1_000_003

    def in_order(self, *, nodes):
        chosen = (it for it in self.records if it.is_node == nodes)
        return sorted(chosen, key=lambda it: self.position(it.uid))

    def with_comments(self, *, nodes):
        """The nodes or the edges in order, with the text of each comment among them."""
        items = [(self.position(it.uid), it) for it in self.in_order(nodes=nodes)]
        items += [(self.position(it), f"remark {it}.") for it in self.comments if it % 2 == nodes]
        return [item for _, item in sorted(items, key=lambda pair: pair[0])]

    def node_id(self, name):
        """Under `key=`, a tool may give the nodes one another's ids."""
        numbering = self.style.numbering
        return f"n{(int(name[1:]) + numbering) % 97}" if numbering else name


class Author:
    """Makes versions. It keeps returning to a few records, so that its edits meet."""

    def __init__(self, chance: random.Random, shape: Shape):
        self._chance, self._shape = chance, shape
        self._numbers = count(100)
        self._records = {}
        self._columns = set()
        self._comments = []
        self._names = []
        self._style = Style(chance.randrange(12), chance.randrange(1000))
        self._has_look_alikes = chance.random() < 0.3
        self._restyles = chance.random() < 0.45
        self._renumbers = self._restyles and chance.random() < (0.7 if shape.keyed else 0.2)

    def history(self):
        chance, shape = self._chance, self._shape
        self._columns = {*shape.node_fields, *shape.edge_fields} - {"phone", "rank", "via"}
        for _ in range(chance.randint(3, 5)):
            self._add_node()
        for _ in range(chance.randint(3, 7)):
            self._add_edge()
        self._add_comment()
        self._add_comment()
        self._favourites = chance.sample(list(self._records), 3)

        self._versions = versions = [self._version()]
        for _ in range(chance.randint(2, 5)):
            while self._version() == versions[-1]:
                for _ in range(chance.choice((1, 1, 2, 3))):
                    self._edit()
            if self._restyles and chance.random() < 0.4:
                self._restyle()
            versions.append(self._version())
        return versions

    def _version(self):
        records, columns = tuple(self._records.values()), frozenset(self._columns)
        return Version(records, columns, self._style, tuple(self._comments))

    def _edit(self):
        weights = {
            self._change_field: 14,
            self._add_node: 2,
            self._add_edge: 4,
            self._remove_record: 4,
            self._add_or_drop_column: 2,
            self._add_comment: 1,
            self._go_back: 2,
        }
        self._chance.choices(list(weights), list(weights.values()))[0]()

    def _restyle(self):
        chance = self._chance
        part = chance.choice(("layout", "order"))
        self._style = replace(self._style, **{part: chance.randrange(1000)})
        if self._renumbers and self._shape.keyed:
            self._style = replace(self._style, numbering=chance.randrange(1, 4))
        elif self._renumbers and self._shape.edge_ids:
            for number, edge in enumerate(self._version().in_order(nodes=False)):
                self._records[edge.uid] = replace(edge, id=f"e{number}")

    def _add_comment(self):
        if self._shape.has_comments:
            self._comments.append(next(self._numbers))

    def _add_node(self):
        shape, present = self._shape, self._node_names()
        name = f"n{len(self._names)}"
        if shape.repeats_ids and present and self._chance.random() < 0.6:
            name = present[0]
        else:
            self._names.append(name)
        if shape.node_fields:
            self._add((name,), shape.node_fields, {"code": name}, None)

    def _add_edge(self):
        chance, shape, names = self._chance, self._shape, self._node_names()
        if not shape.edge_fields:
            return
        edges = [it for it in self._records.values() if not it.is_node]
        if edges and chance.random() < 0.5:
            place = chance.choice(edges).place
            place = place if shape.directed or chance.random() < 0.5 else place[::-1]
        elif shape.is_rdf:
            is_free = chance.random() < 0.15
            place = (None, None, None) if is_free else (chance.choice(names), "dose", None)
        else:
            place = (chance.choice(names), chance.choice(EDGE_TYPES), chance.choice(names))
        self._add(
            place, shape.edge_fields, {}, f"e{next(self._numbers)}" if shape.edge_ids else None
        )

    def _add(self, place, names, fixed, id):
        record = Record(next(self._numbers), place, {}, id)
        if self._has_room(record):
            fields = {it: self._new_value(it, record) for it in names if it in self._columns}
            self._records[record.uid] = replace(record, fields=fixed | fields)

    def _remove_record(self):
        record = self._pick()
        going = [record]
        if record.is_node:
            going += [it for it in self._records.values() if record.place[0] in it.ends]
        staying = [it for it in self._records.values() if it not in going]
        # A file with no rows of a kind no longer shows what kind of file it is.
        if {it.is_node for it in staying} == {it.is_node for it in self._records.values()}:
            self._records = {it.uid: it for it in staying}

    def _go_back(self):
        """Give a record a value that it once had, or type it in again if it is gone."""
        pairs = [
            (old, self._records.get(old.uid))
            for version in self._versions
            for old in version.records
            if old.fields.keys() - {"code"} <= self._columns
        ]
        old, now = self._chance.choice([it for it in pairs if it[0] != it[1]] or [(None, None)])
        if now:
            name = self._chance.choice(sorted(old.fields))
            self._set(now, name, old.fields[name])
        elif old and set(old.ends) <= set(self._node_names()):
            is_id_taken = old.id and any(it.id == old.id for it in self._records.values())
            if self._has_room(old) and not is_id_taken:
                self._records[old.uid] = old

    def _has_room(self, record):
        group = self._shape.group(record)
        return sum(self._shape.group(it) == group for it in self._records.values()) < _MAX_PARALLEL

    def _add_or_drop_column(self):
        shape = self._shape
        optional = {"phone", "rank", "note", "via", "year"}
        name = self._chance.choice(sorted(optional & {*shape.node_fields, *shape.edge_fields}))
        self._columns ^= {name}
        for record in list(self._records.values()):
            if name in self._fields_of(record):
                is_filled = name in self._columns and self._chance.random() < 0.8
                self._set(record, name, self._new_value(name, record) if is_filled else None)

    def _change_field(self):
        chance, record = self._chance, self._pick()
        name = chance.choice([it for it in self._fields_of(record) if it in self._columns])
        old = record.fields.get(name)
        if old is None:
            new = self._new_value(name, record)
        elif name == "labels" and self._shape.max_labels > 1:
            new = (old ^ {chance.choice(LABELS)}) or old
        elif name in (*SETS, *LISTS) and name != "labels":
            items = sorted(old) if name in SETS else list(old)
            if len(items) > 1 and chance.random() < 0.5:
                items.pop(chance.randrange(len(items)))
            elif len(items) < 4:
                items.insert(chance.randint(0, len(items)), self._word(name))
            new = type(old)(items)
        elif name in POINTS:
            new = chance.choice([(old[0], next(self._numbers)), (next(self._numbers), old[1])])
        elif name not in ("labels", "amount", "state") and chance.random() < 0.15:
            new = None
        else:
            new = self._new_value(name, record)
        self._set(record, name, new)

    def _set(self, record, name, value):
        fields = {key: it for key, it in (record.fields | {name: value}).items() if it is not None}
        self._records[record.uid] = replace(record, fields=fields)

    def _new_value(self, name, record):
        chance = self._chance
        if name == "labels":
            return frozenset(chance.sample(LABELS, chance.randint(1, self._shape.max_labels)))
        if name in (*SETS, *LISTS):
            words = [self._word(name) for _ in range(chance.randint(1, 3))]
            return frozenset(words) if name in SETS else tuple(words)
        if name in POINTS:
            return next(self._numbers), next(self._numbers)

        is_common = self._has_look_alikes and (self._shape.repeats_ids or not record.is_node)
        number = chance.randint(1, 2) if is_common else next(self._numbers)
        if name in INTEGERS:
            return number
        is_awkward = name in ("note", "memo", "phone") and not is_common
        return f"{chance.choice(_AWKWARD) if is_awkward else name}{number}"

    def _word(self, name):
        return f"{name[0]}{self._chance.randrange(10)}x{next(self._numbers)}"

    def _fields_of(self, record):
        return self._shape.node_fields if record.is_node else self._shape.edge_fields

    def _node_names(self):
        if not self._shape.node_fields:
            return self._names
        return [it.place[0] for it in self._records.values() if it.is_node]

    def _pick(self):
        favourites = [self._records[it] for it in self._favourites if it in self._records]
        newest = list(self._records.values())[-1]
        is_favourite = self._chance.random() < 0.65
        return self._chance.choice(
            [*favourites, newest] if is_favourite else [*self._records.values()]
        )
