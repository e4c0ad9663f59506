"""Opening a text stream for a writer, and encoding values as JSON."""

import io
import json
from typing import Any

from stillframe._sources.files.interface import Output
from stillframe._values.tagged import to_tagged


def create_text(output: Output, default_name: str) -> io.TextIOWrapper:
    """Return a UTF-8 stream for a format's only file. In a folder it gets `default_name`."""
    return io.TextIOWrapper(output.create(output.file_name or default_name), "utf-8", newline="\n")


def _nearest_json(value: Any) -> Any:
    """Return a value that JSON lacks as text: a date in ISO form, bytes as base64, and so on."""
    (spelled,) = to_tagged(value).values()
    return spelled


to_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_nearest_json
).encode

_to_finite_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_nearest_json
).encode


def to_strict_json(value: Any) -> str:
    """Return JSON with `NaN` and `Infinity` as strings, since most parsers refuse them."""
    try:
        return _to_finite_json(value)
    except ValueError:
        return to_json(json.loads(to_json(value), parse_constant=str))
