"""The options that give masking rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stillframe._cli.declarations import option

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

patterns = option(
    "--mask patterns", "PATTERN,...", "Mask email, phone, card, api-key, or all.", multiple=True
)
fields = option(
    "--mask-field fields", "PATH", "Mask a field, such as ssn; repeatable.", multiple=True
)


def rules_of(patterns: Sequence[str], fields: Sequence[str]) -> Masking | None:
    """Return the rules that the options give, or None if they give none."""
    if not patterns and not fields:
        return None

    from stillframe._masking.rules import Masking

    return Masking(patterns=_split(patterns), fields=_split(fields))


def describe(rules: Masking) -> str:
    parts = (("patterns", rules.patterns), ("fields", rules.fields))
    return "; ".join(f"{what} {', '.join(names)}" for what, names in parts if names)


def _split(texts: Sequence[str]) -> list[str]:
    """Split at commas, except in a path that quotes a name."""
    groups = ([text] if "['" in text or '["' in text else text.split(",") for text in texts)
    return [part for group in groups for part in group if part.strip()]
