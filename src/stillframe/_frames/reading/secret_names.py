"""Deciding from its name whether a variable, field or key holds a secret."""

import re
from functools import lru_cache

from stillframe._frames.reading.node import SET, Node, Step

MASK = "<masked>"
ROW_LABELS = "index"

# HTTP libraries keep a header as (name, value), or as (name, lower-case name, value).
_PAIR_LENGTHS = {"tuple": (2, 3), "list": (2,)}
_MAX_NAME_CHARACTERS = 100

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# `token` and `auth` count only at the end, so `token_count` and `auth_url` stay readable.
_SECRET = re.compile(
    r"pass_?(word|wd|phrase|code)|secret(?!ar)|credential"
    r"|(api|access|private|signing|encryption|session|ssh|license)_?keys?(_|$)"
    r"|(^|_)(pwd|authorization|cookies?|jwt|bearer|dsn|connection_string|database_url)(_|$)"
    r"|(token|(^|_)auth|_pass)$"
)


@lru_cache(maxsize=4096)
def looks_secret(name: str) -> bool:
    words = "_".join(_WORD.findall(name)).lower()
    return _SECRET.search(words) is not None


def holds_secret(parent: Node, step: Step) -> bool:
    """Return whether a child's name looks secret. The members of a set have no names."""
    if parent.kind == SET:
        return False
    if not isinstance(step, int):
        return looks_secret(step if isinstance(step, str) else step[0])

    name = _name_of_position(parent, step)
    if name is None or name.type not in ("str", "bytes"):
        return False
    is_name = len(name.text) <= _MAX_NAME_CHARACTERS and " " not in name.text
    return is_name and looks_secret(name.text)


def _name_of_position(parent: Node, position: int) -> Node | None:
    """Return the node that names an item: its row label, or the first half of its pair."""
    children = parent.children
    if parent.type == "Series" and ROW_LABELS in children:
        return children[ROW_LABELS].children.get(position)
    if position and len(children) in _PAIR_LENGTHS.get(parent.type, ()):
        return children.get(0)
    return None
