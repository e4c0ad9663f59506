"""Which names look as if they hold a secret."""

import re
from functools import lru_cache

from stillframe._frames.reading.node import SET, Node, Step

MASK = "<masked>"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# `token` and `auth` count only at the end, so `token_count` and `auth_url` stay readable.
_SECRET = re.compile(
    r"pass_?(word|wd|phrase)|secret(?!ar)|credential"
    r"|(api|access|private|signing|encryption|session|ssh|license)_?keys?(_|$)"
    r"|(^|_)(pwd|authorization|cookies?|jwt|bearer|dsn|connection_string|database_url)(_|$)"
    r"|(token|(^|_)auth|_pass)$"
)


@lru_cache(maxsize=4096)
def looks_secret(name: str) -> bool:
    words = "_".join(_WORD.findall(name)).lower()
    return _SECRET.search(words) is not None


def holds_secret(parent: Node, step: Step) -> bool:
    """Whether a child is under a secret-looking name. The members of a set have no names."""
    if isinstance(step, int) or parent.kind == SET:
        return False
    return looks_secret(step if isinstance(step, str) else step[0])
