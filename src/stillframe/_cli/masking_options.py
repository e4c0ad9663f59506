"""The options that give masking rules, and those that allow writing placeholders."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from stillframe._cli.arguments import option
from stillframe._errors import InvalidInput

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

Patterns = Annotated[
    list[str] | None,
    option("--mask", metavar="PATTERN,...", help="Mask email, phone, card, api-key, or all."),
]
Fields = Annotated[
    list[str] | None,
    option("--mask-field", metavar="PATH", help="Mask a field, such as ssn; repeatable."),
]
NoMask = Annotated[bool, option("--no-mask", help="Stop masking this timeline.")]
AllowMasked = Annotated[
    bool, option("--allow-masked", help="Let placeholders replace real values.")
]
SafetyFile = Annotated[
    str | None,
    option("--safety-file", metavar="FILE", help="Under masking, where the safety copy goes."),
]


def rules_of(patterns: Sequence[str] | None, fields: Sequence[str] | None) -> Masking | None:
    if not patterns and not fields:
        return None

    from stillframe._masking.rules import Masking

    return Masking(patterns=_split(patterns), fields=_split(fields))


def choice_of(
    patterns: Sequence[str] | None, fields: Sequence[str] | None, no_mask: bool
) -> Masking | Literal[False] | None:
    """None leaves the masking as it was last time."""
    rules = rules_of(patterns, fields)
    if rules and no_mask:
        raise InvalidInput("--no-mask contradicts --mask and --mask-field.")
    return False if no_mask else rules


def describe(rules: Masking) -> str:
    parts = (("patterns", rules.patterns), ("fields", rules.fields))
    return "; ".join(f"{what} {', '.join(names)}" for what, names in parts if names)


def _split(texts: Sequence[str] | None) -> list[str]:
    """Commas separate, except in a path that quotes a name."""
    groups = ([text] if "['" in text or '["' in text else text.split(",") for text in texts or ())
    return [part for group in groups for part in group if part.strip()]
