"""Parsing one stanza of OBO, or the header, into clauses and records.

fastobo refuses a whole file for one unknown tag or loosely written value, and gives no positions.
Values are kept as written here, so all that needs parsing is where a line's comment starts.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stillframe._records.keys import id_of
from stillframe._records.record import Fields, Record, entity_record, relationship_record
from stillframe._sources.files.attributes import GRAPH, GRAPH_ATTRIBUTES

# One of these tags gives a text, unless it is repeated. Any other gives a list.
_SINGLE_TAGS = {
    *("id", "name", "namespace", "def", "comment", "created_by", "creation_date"),
    *("domain", "range", "builtin", "inverse_of"),
    *("format-version", "data-version", "date", "saved-by", "auto-generated-by"),
    *("default-namespace", "ontology"),
}
_EDGE_TAGS = ("is_a", "instance_of")

_match_opening = re.compile(r"\[([^\]]+)\]\s*(?:!.*)?").fullmatch
# A comment starts at a `!` that follows a blank, and is neither escaped nor in quotes.
_match_clause = re.compile(
    r'([^\s:]+)\s*:((?:"(?:[^"\\]|\\.)*+"|\\.|[^\s"\\]++|\s(?!!)|["\\])*+)(?:\s!.*)?'
).fullmatch
_match_link = re.compile(r"(?:([^\s{]+)\s+)?([^\s{]+)\s*(?:\{(.*)\})?").fullmatch


class Clause(NamedTuple):
    """A line's tag, and its value with any trailing modifiers, but without its comment."""

    tag: str
    value: str


class StanzaError(ValueError):
    """A fault in a stanza. `offset` counts lines from the stanza's first."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


class Stanza:
    """One stanza, or the header. `kind` is the word in brackets, which the header lacks.

    `clauses` has an entry for each line, which is None for the opening, a comment or a blank.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self.kind: str | None = None
        self.clauses: list[Clause | None] = []
        for offset, line in enumerate(it.strip(" \t\r\n") for it in lines):
            clause = None
            if not offset and (opening := _match_opening(line)):
                self.kind = opening[1].strip()
            elif has_content(line):
                if not (found := _match_clause(line)):
                    cause = f"{line!r:.80} is neither `tag: value` nor a stanza's `[Kind]`"
                    raise StanzaError(cause, offset)
                clause = Clause(found[1], found[2].strip())
            self.clauses.append(clause)

        ids = [it.value for it in self.clauses if it and it.tag == "id" and it.value]
        if self.kind and len(ids) != 1:
            raise StanzaError(f"the stanza has {len(ids) or 'no'} ids, and needs one", 0)
        self.id = ids[0] if self.kind else None

    def record(self) -> Record | None:
        """Return the stanza's entity or the header's record. An empty header has none."""
        values = defaultdict(list)
        for clause in self.clauses:
            if clause and not self.edge(clause):
                values[clause.tag].append(clause.value)
        properties: Fields = {
            tag: texts[0] if len(texts) == 1 and is_single(tag) else texts
            for tag, texts in values.items()
        }
        if self.kind is None:
            return Record(GRAPH, GRAPH_ATTRIBUTES, {"properties": properties}) if values else None

        del properties["id"]
        name = properties.pop("name") if type(properties.get("name")) is str else None
        return entity_record(self.id, type=self.kind, name=name, properties=properties)

    def edges(self) -> Iterator[Record]:
        return filter(None, (self.edge(it) for it in self.clauses if it))

    def edge(self, clause: Clause) -> Record | None:
        """Return the relationship that a clause states, if it states one."""
        names_type = clause.tag == "relationship"
        if not (self.kind and (names_type or clause.tag in _EDGE_TAGS)):
            return None
        found = _match_link(clause.value)
        if not found or names_type != bool(found[1]):
            return None
        properties = {} if found[3] is None else {"modifiers": found[3]}
        return relationship_record(self.id, found[1] or clause.tag, found[2], properties=properties)


def has_content(line: str) -> bool:
    """Return whether a stripped line is more than a comment."""
    return bool(line) and not line.startswith("!")


def is_single(tag: str) -> bool:
    return tag in _SINGLE_TAGS or (tag.startswith("is_") and tag != "is_a")


def clauses_of(record: Record) -> dict[str, list[str]]:
    """Return the values of each tag that an entity or the header needs."""
    fields = {} if record.collection == GRAPH else {"id": id_of(record.key)}
    if "name" in record.value:
        fields["name"] = record.value["name"]
    fields |= record.value["properties"]
    return {tag: [*map(str, it if type(it) is list else [it])] for tag, it in fields.items()}


def clause_of(edge: Record) -> Clause:
    kind, text = edge.value.get("type", ""), str(edge.value["target"])
    if "modifiers" in edge.value["properties"]:
        text += f" {{{edge.value['properties']['modifiers']}}}"
    return Clause(kind, text) if kind in _EDGE_TAGS else Clause("relationship", f"{kind} {text}")
