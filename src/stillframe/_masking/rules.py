"""The rules that say what to mask, and how they are stored without their key."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stillframe._errors import InvalidInput, LimitExceeded
from stillframe._limits import MAX_MASKED_FIELDS, MAX_NAME_CHARACTERS
from stillframe._masking.digests import Digests, check_key
from stillframe._masking.field_paths import parse_path
from stillframe._masking.patterns import PATTERNS

_KEY_HINT = "Give the key with `stillframe.open(mask_key=...)`."
_PATTERNS_BY_NAME = {name.replace("-", ""): (name,) for name in PATTERNS} | {"all": PATTERNS}


@dataclass(frozen=True, kw_only=True)
class Masking:
    """Values to replace with keyed digests.

    `fields` are paths such as `ssn`, `*_token` or `contacts[*].phone`. `patterns` are any of
    "email", "phone", "card" and "api-key", or "all". `key` is never stored; without it, the one
    given to `stillframe.open` is used.
    """

    fields: Sequence[str] = ()
    patterns: Sequence[str] = ()
    key: str | bytes | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        paths = sorted(set(_texts(self.fields)))
        if len(paths) > MAX_MASKED_FIELDS or any(len(it) > MAX_NAME_CHARACTERS for it in paths):
            raise LimitExceeded(
                f"Masking takes at most {MAX_MASKED_FIELDS} fields,"
                f" of at most {MAX_NAME_CHARACTERS} characters each."
            )
        for path in paths:
            parse_path(path)

        named = {name for text in _texts(self.patterns) for name in _patterns_named(text)}
        if not paths and not named:
            raise InvalidInput("A masking with no field and no pattern would mask nothing.")
        if self.key is not None:
            check_key(self.key)

        object.__setattr__(self, "fields", tuple(paths))
        object.__setattr__(self, "patterns", tuple(name for name in PATTERNS if name in named))


def with_key(rules: Masking, fallback: str | bytes | None) -> Masking:
    """Return the rules with a key: their own, or else `fallback`."""
    if not isinstance(rules, Masking):
        raise InvalidInput("Masking rules must be a stillframe.Masking.")
    return rules if rules.key else replace(rules, key=_required(fallback))


def keyed_digests(rules: Masking) -> Digests:
    return Digests(_required(rules.key))


def recorded(rules: Masking) -> str:
    """Return the rules and their key's fingerprint as text. Equal maskings give equal text."""
    return json.dumps([rules.fields, rules.patterns, keyed_digests(rules).fingerprint])


def keyless(record: str) -> Masking:
    """Return the rules in a text from `recorded`, without a key."""
    fields, patterns, _ = json.loads(record)
    return Masking(fields=fields, patterns=patterns)


def unlocked(record: str, key: str | bytes | None, subject: str) -> Masking:
    """Return recorded rules with `key`, after checking it. An error names `subject` as masked."""
    if key is None:
        raise InvalidInput(
            f"{subject} is masked, and the masking key was not given.",
            hint=_KEY_HINT,
        )
    if Digests(key).fingerprint != json.loads(record)[-1]:
        raise InvalidInput(f"{subject} is masked with a different key.", hint=_KEY_HINT)
    return replace(keyless(record), key=key)


def _required(key: str | bytes | None) -> str | bytes:
    if key is None:
        raise InvalidInput(
            "Masking needs a secret key. Nothing was changed.",
            hint=f"`secrets.token_hex()` makes one. {_KEY_HINT}",
        )
    return key


def _texts(given: Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(text, str) for text in texts):
        raise InvalidInput("The fields and the patterns of a masking must be text.")
    return [text.strip() for text in texts]


def _patterns_named(text: str) -> Sequence[str]:
    names = _PATTERNS_BY_NAME.get(re.sub("[ _-]", "", text.lower()))
    if names is None:
        raise InvalidInput(
            f"There is no masking pattern {text!r}.",
            hint=f"The patterns are {', '.join(PATTERNS)} and all. A field is given separately.",
        )
    return names
