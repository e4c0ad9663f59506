"""Documents: the maps and lists that JSON, JSON Lines, YAML and TOML files hold."""

import json
import re
from typing import Any

from stillframe._limits import MAX_NESTING
from stillframe._sources.files.json_stream import unique_fields

JSON, JSON_LINES, YAML, TOML = SYNTAXES = ("json", "jsonl", "yaml", "toml")
BYTE_ORDER_MARK = "\ufeff"

_BY_SUFFIX = {name: name for name in SYNTAXES} | {"ndjson": JSON_LINES, "yml": YAML}

# tomllib takes quadratic time in the parts of a dotted key.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_DEEP_TOML_KEY = rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}){{{MAX_NESTING}}}"


def syntax_of(name: str) -> str | None:
    _, has_suffix, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if has_suffix else None


def parse(syntax: str, text: str) -> Any:
    """Return a text's map or list. Raise `ValueError` if fields would not show all that it says."""
    text = text.removeprefix(BYTE_ORDER_MARK)
    try:
        if syntax == JSON:
            document = _from_json(text)
        elif syntax == JSON_LINES:
            document = [_from_json(line) for line in text.split("\n") if line.strip()]
        elif syntax == YAML:
            from stillframe._sources.files.plain.yaml_spans import yaml_span

            document = yaml_span(text).value
        else:
            import tomllib

            if re.search(_DEEP_TOML_KEY, text):
                raise ValueError("it is nested too deeply")
            document = tomllib.loads(text)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error

    if type(document) not in (dict, list):
        raise ValueError("it is no map or list")
    return document


_from_json = json.JSONDecoder(object_pairs_hook=unique_fields).decode
