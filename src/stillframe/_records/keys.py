"""Record keys: unambiguous text that a person can read and type.

    ada                       the entity, claim or atom whose id is "ada"
    #1                        ... whose id is the number 1
    #("airport","ATL")        ... whose id is the list ["airport", "ATL"]
    #"ada"#2                  the second record with the id "ada"
    ada -[WROTE]-> notes      a directed relationship
    ada -[KNOWS]- bob         an undirected one, with its ends in key order
    ada -[WROTE]-> notes [x]  a parallel one with the discriminator "x"
    ada -[WROTE]-> notes [##2]    the second of several that have no discriminator

Inside a relationship's key, `[`, `]` and `\\` are written `\\(`, `\\)` and `\\\\`.
"""

import json
import re
from typing import Any

from stillframe._values.tagged import from_tagged, to_tagged

RELATIONSHIPS = "relationships"

_MARK = "#"
_ARROW = "]-> "
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\(", "]": "\\)"})
_ESCAPED = re.compile(r"\\(.?)")
_UNESCAPES = {"(": "[", ")": "]"}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode
_first_json = json.JSONDecoder().raw_decode


def key_of(id: Any) -> str:
    """Return the key of an id, which may be any value."""
    if type(id) is str and not id.startswith(_MARK):
        return id

    text = _to_json(to_tagged(id))
    return f"{_MARK}({text[1:-1]})" if type(id) is list else _MARK + text


def id_of(key: str) -> Any:
    """Return the id that `key_of` or `repeat_key` was given."""
    if not key.startswith(_MARK):
        return key

    text = key[1:]
    if text.startswith("("):
        text = f"[{text[1 : text.rindex(')')]}]"
    return from_tagged(_first_json(text)[0])


def relationship_key(
    source: Any, type: str | None, target: Any, *, directed: bool, discriminator: Any = None
) -> str:
    """Return a relationship's key. The caller puts the ends of an undirected one in key order."""
    if type and directed and discriminator is None and source.__class__ is str is target.__class__:
        # Most keys need no mark and no escape, and one look at all their parts shows that.
        parts = source + type + target
        if not (_MARK in parts or "[" in parts or "]" in parts or "\\" in parts):
            return f"{source} -[{type}]-> {target}"

    label = "" if type is None else escape_key_part(type) or "\\"
    arrow = _ARROW if directed else "]- "
    key = f"{escape_key_part(key_of(source))} -[{label}{arrow}{escape_key_part(key_of(target))}"
    return key if discriminator is None else f"{key} [{escape_key_part(key_of(discriminator))}]"


def keys_of(ids: list[str]) -> list[str]:
    """As `key_of` for each, which is quick if none needs a mark."""
    return list(map(key_of, ids)) if _MARK in "".join(ids) else ids


def directed_keys(sources: list[str], types: list[str], targets: list[str]) -> list[str]:
    """As `relationship_key` for each directed relationship. An empty type stands for none."""
    ends = zip(sources, types, targets, strict=True)
    parts = "".join(sources + types + targets)
    if "" in types or _MARK in parts or escape_key_part(parts) is not parts:
        return [relationship_key(a, type or None, b, directed=True) for a, type, b in ends]
    return [f"{source} -[{type}]-> {target}" for source, type, target in ends]


def relationship_parts(key: str) -> tuple[str, str, str, bool]:
    """Return the source's key, the type, the target's key, and whether it is directed."""
    source, _, rest = key.partition(" -[")
    type, _, rest = rest.partition("]-")
    arrow, _, rest = rest.partition(" ")
    target = rest.partition(" [")[0]
    if "\\" in key:
        source, type, target = map(unescape_key_part, (source, type, target))
    return source, type, target, arrow == ">"


def repeat_key(collection: str, key: str, ordinal: int) -> str:
    """Return the key of the second, third… record that a source gave under one key."""
    if collection == RELATIONSHIPS:
        return f"{key} [{_MARK}{_MARK}{ordinal}]"

    marked = key if key.startswith(_MARK) else _MARK + _to_json(key)
    return f"{marked}{_MARK}{ordinal}"


def outgoing_prefix(entity_key: str) -> str:
    """Return what the keys of all relationships from an entity start with."""
    return f"{escape_key_part(entity_key)} -["


def incoming_prefix(entity_key: str) -> str:
    """Return what `incoming_key` starts with for all relationships to an entity."""
    return f"{escape_key_part(entity_key)} ["


def incoming_key(relationship_key: str) -> str:
    """Return a relationship's key in the index by target: the target, ` [`, then its own key."""
    return f"{escaped_target(relationship_key)} [{relationship_key}"


def escaped_target(relationship_key: str) -> str:
    """Return a relationship's target, as its key spells it."""
    return relationship_key.partition("]-")[2].partition(" ")[2].partition(" [")[0]


def escaped_ends(relationship_keys: list[str]) -> tuple[list[str], list[str]]:
    """Return the sources and the targets of some relationships, as their keys spell them."""
    # If all are directed and have no discriminator, one split takes them all apart.
    text = _ARROW.join(relationship_keys).replace(" -[", _ARROW)
    if "[" not in text and len(parts := text.split(_ARROW)) == 3 * len(relationship_keys):
        return parts[::3], parts[2::3]

    sources = [key.partition(" -[")[0] for key in relationship_keys]
    return sources, list(map(escaped_target, relationship_keys))


def escape_key_parts(parts: list[str]) -> list[str]:
    """As `escape_key_part` for each, which is quick if none needs it."""
    whole = "".join(parts)
    return parts if escape_key_part(whole) is whole else list(map(escape_key_part, parts))


def escape_key_part(part: str) -> str:
    """Return a part of a relationship's key, with its brackets and backslashes escaped."""
    if "[" in part or "]" in part or "\\" in part:
        return part.translate(_ESCAPES)
    return part


def unescape_key_part(part: str) -> str:
    """Return the text that `escape_key_part` was given."""
    return _ESCAPED.sub(lambda it: _UNESCAPES.get(it[1], it[1]), part)
