"""Stored values in plain forms that a query can compare, such as ISO text for a date."""

import json
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from stillframe._values.tagged import to_tagged
from stillframe._values.types import INT64, Vector


def plain(value: Any) -> Any:
    """Return the plain form of a value whose type JSON lacks. No digit is lost."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Vector):
        return value.tolist()
    if isinstance(value, Decimal) and value.is_finite():
        if value.as_tuple().exponent == 0 and INT64.start <= value < INT64.stop:
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    return str(value) if isinstance(value, Decimal | UUID) else to_tagged(value)


_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"), default=plain
).encode


def json_text(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:
        return _encode(_with_tagged_numbers(value))


def _with_tagged_numbers(value: Any) -> Any:
    """Tag the numbers that JSON cannot spell, such as NaN."""
    if type(value) is dict:
        return {name: _with_tagged_numbers(item) for name, item in value.items()}
    if type(value) in (list, Vector):
        return list(map(_with_tagged_numbers, value if type(value) is list else value.tolist()))
    is_odd = type(value) is float or (type(value) is int and value not in INT64)
    return to_tagged(value) if is_odd else value
