"""Reading rules from a TOML file, or from the same data in Python. An unknown key is an error."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from stillframe._errors import InvalidInput, LimitExceeded
from stillframe._records.selection import Selection
from stillframe._records.suggestions import did_you_mean, nearest
from stillframe._sources.files.plain import documents
from stillframe._values.saved_text import decode_saved_text

# A TOML file, its content as a mapping, or the list of its rules.
Rules = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]

LIMITS = ("max_removed", "max_added", "max_modified", "min_count", "max_dangling")
_KEYS = ("name", "collection", "type", "field", "where", *LIMITS)
_MAY_EXCEED_ALL = ("max_added", "min_count")
_MAX_FILE_BYTES = 1024 * 1024
_MAX_RULES = 1000
_AMOUNT = re.compile(
    r"\s*(?:(?P<count>[0-9]{1,18})|(?P<percent>[0-9]{0,9}\.?[0-9]{1,18})\s*%)\s*",
)
_EXAMPLE = 'A rule is a line [[rule]], followed by lines such as max_removed = "5%".'


class Limit(NamedTuple):
    """A number of records, or a percentage. `text` is how the rule gave it."""

    name: str
    amount: Fraction
    is_percent: bool
    text: str

    def in_records(self, total: int) -> int:
        """Return the limit as a whole number of records, given the number that is 100%."""
        exact = self.amount * total / 100 if self.is_percent else self.amount
        return math.ceil(exact) if self.name == "min_count" else math.floor(exact)


class Rule(NamedTuple):
    """`selection.only` holds the rule's collections. `place` names the rule in an error."""

    name: str
    place: str
    selection: Selection
    limits: tuple[Limit, ...]
    table: Mapping[str, Any]


def read_rules(given: Rules) -> tuple[Rule, ...]:
    """Return the rules, or raise `InvalidInput` for the first mistake in them."""
    origin = "The rules"
    data: Any = given
    if isinstance(given, str | os.PathLike):
        origin, data = os.fspath(given), _parse(Path(given))

    if isinstance(data, Mapping):
        for key in data:
            if key in _KEYS:
                raise InvalidInput(f"{origin}: {key} stands outside any rule.", hint=_EXAMPLE)
            if key != "rule":
                near = did_you_mean(nearest(str(key), ["rule"]))
                raise InvalidInput(f"{origin}: {key!r:.80} is unknown.{near}", hint=_EXAMPLE)
        data = data.get("rule", [])

    tables = list(data) if isinstance(data, Iterable) and not isinstance(data, Mapping) else [data]
    if not tables or not all(isinstance(it, Mapping) for it in tables):
        raise InvalidInput(f"{origin}: no rule was found.", hint=_EXAMPLE)
    if len(tables) > _MAX_RULES:
        raise LimitExceeded(f"{origin}: there can be at most {_MAX_RULES:,} rules.")
    return tuple(_rule(table, number, origin) for number, table in enumerate(tables, 1))


def rules_as_json(rules: Iterable[Rule]) -> str:
    """Return rules as a list that `read_rules` takes. A value such as a date becomes its text."""
    tables = [it.table for it in rules]
    return json.dumps(tables, default=lambda it: dict(it) if isinstance(it, Mapping) else str(it))


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            content = stream.read(_MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidInput(f"{path}: the rules cannot be read: {cause}.") from None
    if len(content) > _MAX_FILE_BYTES:
        raise LimitExceeded(f"{path}: a file of rules has at most {_MAX_FILE_BYTES:,} bytes.")

    try:
        return dict(documents.parse(documents.TOML, decode_saved_text(content)))
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text.", hint="Save it as UTF-8.") from None
    except ValueError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}.", hint=_EXAMPLE) from None


def _rule(table: Mapping[str, Any], number: int, origin: str) -> Rule:
    name = table.get("name", f"Rule {number}")
    if not isinstance(name, str) or not name.strip():
        raise InvalidInput(f"{origin}, rule {number}: a name is text that is not blank.")
    place = f"{origin}, rule {number}" + (f" ({name!r:.80})" if "name" in table else "")

    try:
        for key in table:
            if key not in _KEYS:
                raise InvalidInput(
                    f"{key!r:.80} is no key of a rule.{did_you_mean(nearest(str(key), _KEYS)[:1])}",
                    hint=f"The keys are {', '.join(_KEYS)}.",
                )
        limits = tuple(_limit(key, table[key]) for key in table if key in LIMITS)
        if not limits:
            raise InvalidInput("It has no limit.", hint=f"Give one of {', '.join(LIMITS)}.")
        return Rule(name, place, _selection(table), limits, table)
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}", hint=error.hint) from None


def _selection(table: Mapping[str, Any]) -> Selection:
    for key in ("collection", "type", "field", "where"):
        if key not in table:
            continue
        value = table[key]
        items = value if isinstance(value, list | tuple) else [value]
        is_table = key == "where" and isinstance(value, Mapping)
        if not value or not (is_table or all(isinstance(it, str) and it for it in items)):
            raise InvalidInput(f"{key} takes a text or a list of texts, not {value!r:.80}.")

    where = table.get("where", ())
    return Selection.of(
        only=table.get("collection", ()),
        type=table.get("type", ()),
        field=table.get("field", ()),
        where=_dotted(where) if isinstance(where, Mapping) else where,
    )


def _dotted(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Undo the nesting that TOML makes of a key such as `address.city`."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            flat |= _dotted(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def _limit(name: str, given: Any) -> Limit:
    amount = _AMOUNT.fullmatch(str(given)) if type(given) in (int, str) else None
    if amount is None:
        raise InvalidInput(
            f'{name} takes a whole number or a percentage such as "5%", not {given!r:.80}.'
        )
    if amount["count"]:
        return Limit(name, Fraction(amount["count"]), False, f"{int(amount['count']):,}")

    percent = Fraction(amount["percent"])
    if percent > 100 and name not in _MAY_EXCEED_ALL:
        raise InvalidInput(f"{name} cannot be more than 100%.")
    return Limit(name, percent, True, f"{amount['percent']}%")
