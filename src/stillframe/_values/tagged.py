"""Converting values to and from JSON. A type that JSON lacks is tagged: `{"$date": "…"}`."""

import base64
import math
from typing import Any

from stillframe._errors import UnsupportedValue
from stillframe._values.special import SPECIALS

# JavaScript rounds integers beyond this.
_MAX_SAFE_INTEGER = 2**53 - 1
_ESCAPE = "$map"

_PARSERS = {special.tag: special.parse for special in SPECIALS.values()} | {
    "$float": float,
    "$bytes": lambda text: base64.b64decode(text, validate=True),
}


def to_tagged(value: Any) -> Any:
    """Return data that `json.dumps` writes as strict JSON, and `from_tagged` restores exactly."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int and abs(value) <= _MAX_SAFE_INTEGER:
        return value
    if kind is float:
        return value if math.isfinite(value) else {"$float": repr(value)}
    if kind is bytes:
        return {"$bytes": base64.b64encode(value).decode()}
    if kind is list:
        return [to_tagged(item) for item in value]
    if kind is dict:
        fields = {name: to_tagged(item) for name, item in value.items()}
        return {_ESCAPE: fields} if _tag_of(fields) else fields
    if kind not in SPECIALS:
        raise UnsupportedValue(f"A value of type {kind.__name__} has no JSON form.")

    special = SPECIALS[kind]
    return {special.tag: special.spell(value)}


def from_tagged(data: Any) -> Any:
    kind = type(data)
    if kind is list:
        return [from_tagged(item) for item in data]
    if kind is not dict:
        return data

    tag = _tag_of(data)
    if tag is None:
        return {name: from_tagged(item) for name, item in data.items()}

    try:
        if tag == _ESCAPE:
            return {name: from_tagged(item) for name, item in data[tag].items()}
        return _PARSERS[tag](data[tag])
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, OSError) as error:
        raise UnsupportedValue(f"{data[tag]!r:.80} is not a valid {tag}.") from error


def _tag_of(fields: dict[str, Any]) -> str | None:
    if len(fields) != 1:
        return None
    (name,) = fields
    return name if name in _PARSERS or name == _ESCAPE else None
