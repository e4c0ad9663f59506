"""Giving a TOML text another value. tomlkit keeps the comments and layout of all that stays."""

import re
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable, Table

from stillframe._diff.fields import paired_items, same_value
from stillframe._sources.files.plain.documents import TOML, parse
from stillframe._sources.files.splicing import CannotSplice

_LINE_ENDING = r"\r?\n"


def edited_toml(text: str, value: Any, earlier: str | None) -> str:
    """What returns is spelled as in `earlier`, if that has it."""
    try:
        document = tomlkit.parse(text)
        _edit(document, parse(TOML, text), value, tomlkit.parse(earlier or ""))
    except TOMLKitError as error:
        raise CannotSplice("the TOML cannot be edited there") from error
    result = document.as_string()
    if len(endings := set(re.findall(_LINE_ENDING, text))) == 1:
        result = re.sub(_LINE_ENDING, endings.pop(), result)
    return result if text.endswith("\n") or not text else result.rstrip("\r\n")


def _edit(container: Any, old: Any, new: Any, then: Any) -> None:
    """Change a table or an array that holds `old`. `then` is the same one in the earlier text."""
    if type(new) is dict:
        steps: list[Any] = [(it, it if it in new else None) for it in old]
        steps += [(None, it) for it in new if it not in old]
        sources = dict(then) if isinstance(then, dict) else {}
    else:
        steps = paired_items(old, new)
        items = list(then) if isinstance(then, list) else []
        pairs = paired_items([_plain(it) for it in items], new)
        sources = {step: items[index] for index, step in pairs if index is not None}

    position = 0
    for index, step in steps:
        place = position if type(new) is list else index or step
        if step is None:
            del container[place]
            continue
        position += 1

        value, source = new[step], sources.get(step)
        if index is not None and same_value(old[index], value):
            continue
        if index is not None and _has_parts_like(container[place], value):
            _edit(container[place], old[index], value, source)
            continue

        spelled = source if source is not None and same_value(_plain(source), value) else value
        if isinstance(container, Array | InlineTable) and isinstance(spelled, AoT | Table):
            spelled = value
        if index is None and type(new) is list:
            container.insert(place, spelled)
        elif (
            index is not None and hasattr(spelled, "trivia") and not isinstance(value, dict | list)
        ):
            # A new item has no comment of its own, and so inherits the present one.
            container[place] = tomlkit.value(spelled.as_string())
        else:
            container[place] = spelled


def _has_parts_like(item: Any, value: Any) -> bool:
    if isinstance(item, AoT):
        return type(value) is list and {type(it) for it in value} == {dict}
    return bool(type(value) in (dict, list) and isinstance(item, type(value)) and value)


def _plain(item: Any) -> Any:
    return item.unwrap() if hasattr(item, "unwrap") else item
