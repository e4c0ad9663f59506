"""What the writers of JSON and XML formats share: the stream, and the spelling of values."""

import io
import json
from typing import Any

from stillframe._sources.files.interface import Output
from stillframe._values.tagged import to_tagged


def create_text(output: Output, default_name: str) -> io.TextIOWrapper:
    """A UTF-8 stream for the one file of a format. In a folder it gets `default_name`."""
    return io.TextIOWrapper(output.create(output.file_name or default_name), "utf-8", newline="\n")


def _nearest_json(value: Any) -> Any:
    """A date as its ISO text, bytes as base64, and so on: the tagged form without its tag."""
    (spelled,) = to_tagged(value).values()
    return spelled


to_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_nearest_json
).encode

_to_finite_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_nearest_json
).encode


def to_strict_json(value: Any) -> str:
    """For readers that are not Python's, which fail on `NaN` and `Infinity`."""
    try:
        return _to_finite_json(value)
    except ValueError:
        return to_json(json.loads(to_json(value), parse_constant=str))
