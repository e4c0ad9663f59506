"""Finding the records that a selection chooses in any version, and those that go with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from stillframe._errors import InvalidInput
from stillframe._merge.groups import Place, group_of, place_in_group, place_of
from stillframe._merge.rules import MergeRules, Origin
from stillframe._operations.erase.histories import History
from stillframe._records.field_lookup import FieldPath
from stillframe._records.file_records import FILES, RECORDS, places_under
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, CLAIMS, ENTITIES, Record
from stillframe._records.record_filter import RecordFilter
from stillframe._records.record_lookup import (
    NamedRecord,
    RecordFinder,
    RecordKey,
    entity_values,
    no_such_record,
    only_one,
)
from stillframe._records.record_names import RecordName
from stillframe._records.selection import NAMESPACE, Selection, namespace_of

# The collection under which a source's only file is noted, since its records do not name it.
_THE_FILE: Place = (FILES, "")


@dataclass
class Chosen:
    """What a selection chooses in one history.

    `places` are the records that it chose in some version, which then holds for all versions. The
    number of a repeat is no identity, so those in `repeated` are each judged by their own value.
    The entities in `alone` leave their relationships. `followers` go whole because they point at a
    chosen record or were made from one.
    """

    selection: Selection
    finder: RecordFinder
    places: set[Place] = field(default_factory=set)
    repeated: set[Place] = field(default_factory=set)
    alone: set[Place] = field(default_factory=set)
    followers: set[Place] = field(default_factory=set)
    _leaders: set[Place] = field(default_factory=set)

    def __post_init__(self) -> None:
        selection, names = self.selection, (self.finder.vocabulary, self.finder.entities)
        self.filter = RecordFilter(selection.types, (), selection.where, *names)
        self._fields = RecordFilter((), selection.fields, (), *names)

    def has(self, record: Record) -> bool:
        place = place_of(record)
        if place not in self.places:
            return False
        return place not in self.repeated or self.filter.admits(record.collection, [record.value])

    def paths(self, record: Record) -> list[FieldPath]:
        """Return the paths of the chosen fields that a record has."""
        return self._fields.paths(record.collection, [record.value])

    def goes(self, record: Record, rules: MergeRules) -> bool:
        """Return whether a record is erased whole."""
        return (not self.selection.fields and self.has(record)) or self.follows(record, rules)

    def follows(self, record: Record, rules: MergeRules) -> bool:
        for origin in _origins(record, rules) if self._leaders else ():
            if origin[:2] in self._leaders and (origin.is_copied or self._takes_all(origin[:2])):
                return True
        return False

    def takes_links_to(self, entity_key: str) -> bool:
        return (ENTITIES, entity_key) in self._leaders and self._takes_all((ENTITIES, entity_key))

    def _takes_all(self, leader: Place) -> bool:
        """Return whether all that depends on a record goes, and not only its copies.

        Copies go with any part of a record. Everything else goes only with the whole record.
        """
        return not self.selection.fields and leader not in self.alone

    def add_followers(self, history: History) -> None:
        """Find the records that go because they point at a chosen one, or were made from one."""
        every_rules = {history.rules_of(it) for it in history.states.values()}
        self._leaders = self.places - self.repeated
        # Such an entity exists for as long as anything points at it.
        if any(_implies_entities(it, history.rules_of(it)) for it in history.states.values()):
            self.alone.clear()
        if any(rules.atom_field for rules in every_rules):
            self._leaders |= {(it, _last_part(key)) for it, key in self._leaders if it == ATOMS}
        if any(collection == FILES for collection, _ in self._leaders):
            self._leaders.add(_THE_FILE)

        # What was made from a follower goes too, such as the vector of a document's chunk.
        has_chains = any(rules.origins for rules in every_rules)
        while self._leaders:
            found = {
                place_of(record)
                for state, record in history.records()
                if self.follows(record, history.rules_of(state))
                or self._links_to_leader(record, history.rules_of(state))
            }
            self.followers |= found
            if not has_chains or self.selection.fields or found <= self._leaders:
                return
            self._leaders |= found

    def _links_to_leader(self, record: Record, rules: MergeRules) -> bool:
        """In RDF, a link to an entity is one statement among those of another record."""
        if rules.statements is None or record.collection != ENTITIES:
            return False
        spelling = rules.statements()
        objects = (it.object.partition(" ")[0] for it in spelling.statements(record) or ())
        return any(self.takes_links_to(spelling.key_of(it)) for it in objects)


def choose(selection: Selection, histories: Sequence[History]) -> list[Chosen]:
    """Return what is chosen in each history. Raise for a key or a name that none has."""
    scopes = [_Scope(selection, history) for history in histories]
    for part in selection.only:
        if not [scope for scope in scopes if scope.add(part)]:
            _add_by_name(part, scopes)
    return [scope.chosen() for scope in scopes]


class _Scope:
    """The part of one history that `only` names."""

    def __init__(self, selection: Selection, history: History) -> None:
        self.history = history
        self.finder = RecordFinder(list(reversed(history.states.values())))
        self.result = Chosen(selection, self.finder)
        self._named: set[Place] = set()
        self._bare: set[Place] = set()
        self._collections: set[str] = set()
        self._namespaces: list[list[str]] = []

    def add(self, part: str) -> bool:
        """Add a collection, a namespace or a key, and return False if it is none of those."""
        if part.startswith(NAMESPACE):
            self._namespaces.append(namespace_of(part))
            return True

        collection, text = self.finder.split(part)
        if part in self.finder.collections:
            if self.finder.by_key(part):
                raise InvalidInput(
                    f"{part!r} is both a collection and a record. Nothing was erased.",
                    hint="Give the record as COLLECTION:KEY.",
                )
            self._collections.add(part)
            return True

        found: list[Place] = list(self.finder.by_key(text, collection))
        if collection in (None, FILES):
            found += (
                it for state in self.history.states.values() for it in places_under(state, text)
            )
        self.add_places(found, is_bare=collection is None)
        return bool(found)

    def add_places(self, places: Sequence[Place], *, is_bare: bool) -> None:
        for collection, key in places:
            if place_in_group(collection, key)[1] > 1:
                raise InvalidInput(
                    f"{key!r} is one of several records with one key, and their numbers differ"
                    " between versions. Nothing was erased.",
                    hint=f"Name them all as {group_of(collection, key)!r}, and choose among them"
                    " with `where=...`.",
                )
        self._named.update(places)
        self._bare.update(places if is_bare else ())

    def by_name(self, part: str) -> Iterator[NamedRecord]:
        collection, text = self.finder.split(part)
        name = RecordName(text, self.finder.vocabulary)
        collections = [it for it in name.collections if collection in (None, it)]
        for state, record in self.history.records():
            if record.collection in collections:
                entities = entity_values([state]) if record.collection != ENTITIES else _no_entities
                fits = name.fits(*record[:3], entities)
                if fits and self.result.filter.admits(record.collection, [record.value]):
                    yield NamedRecord.of(RecordKey(*place_of(record)), record.value, entities)

    def chosen(self) -> Chosen:
        result, selection = self.result, self.result.selection
        result.alone = {it for it in self._named - self._bare if it[0] == ENTITIES}
        if result.filter or self._collections or self._namespaces or not selection.only:
            self._look_at_every_record()
        else:
            result.places = self._named
        result.add_followers(self.history)
        return result

    def _look_at_every_record(self) -> None:
        result, fields = self.result, self.result.selection.fields
        having_fields = set()
        for _, record in self.history.records() if result.selection else ():
            place = place_of(record)
            if place[1] != record.key and result.filter:
                result.repeated.add(place)
            if self._is_in_scope(place, record):
                if result.filter.admits(record.collection, [record.value]):
                    result.places.add(place)
                if fields and result.paths(record):
                    having_fields.add(place)
        if fields:
            result.places &= having_fields

    def _is_in_scope(self, place: Place, record: Record) -> bool:
        if not self.result.selection.only or place in self._named or place[0] in self._collections:
            return True
        namespace = record.value.get("namespace", []) if record.collection == ATOMS else []
        return any(namespace[: len(wanted)] == wanted for wanted in self._namespaces)


def _add_by_name(part: str, scopes: Sequence[_Scope]) -> None:
    found = [list(scope.by_name(part)) for scope in scopes]
    if not only_one(part, (it for records in found for it in records)):
        newest = [scope.history.steps[-1].state for scope in scopes]
        raise no_such_record(part, RecordFinder(newest).suggestions(part))
    for scope, records in zip(scopes, found, strict=True):
        scope.add_places([it.place for it in records], is_bare=scope.finder.split(part)[0] is None)


def _origins(record: Record, rules: MergeRules) -> Iterator[Origin]:
    collection, _, value, _ = record
    if collection == RELATIONSHIPS:
        yield from (Origin(ENTITIES, key_of(value[end])) for end in ("source", "target"))
    elif collection == CLAIMS:
        ends = (value[it] for it in ("subject", "object_entity") if it in value)
        yield from (Origin(ENTITIES, key_of(end)) for end in ends)
    elif collection == RECORDS and rules.holds_files:
        yield Origin(FILES, value.get("file", _THE_FILE[1]))
    elif collection == ENTITIES and rules.atom_field in value["properties"]:
        yield Origin(ATOMS, f"/{value['properties'][rules.atom_field]}", is_copied=True)
    if rules.origins:
        yield from rules.origins(record)


def _last_part(atom_key: str) -> str:
    """Return how an entity's `atom_field` names an atom: without its collection."""
    return f"/{str(id_of(atom_key)).rpartition('/')[2]}"


def _implies_entities(state: StateReader, rules: MergeRules) -> bool:
    return rules.statements is not None or rules.implies_entities(state.extras)


def _no_entities(key: str) -> list[dict[str, object]]:
    return []
