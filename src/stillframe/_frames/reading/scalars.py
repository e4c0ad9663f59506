"""Readers for values that are copied as one piece of text.

A reader fills in a node from a value. It calls only the methods of `base`, a type that it knows.
"""

from __future__ import annotations

import hashlib
from typing import Any

from stillframe._frames.reading.budget import Budget
from stillframe._frames.reading.class_layout import (
    class_attribute,
    class_data,
    full_name,
    origin_of,
)
from stillframe._frames.reading.node import ADDRESS, Node

# Longer text is kept as its start and a hash of the whole.
_MAX_KEPT_CHARACTERS = 64 * 1024
_PREVIEW_CHARACTERS = 200

# Python can be set to refuse decimal conversion from 640 digits on.
MAX_DECIMAL_BITS = 2000

_TIME_FIELDS = ("hour", "minute", "second", "microsecond")
_PLAIN_ZONES = ("builtins.NoneType", "datetime.timezone", "zoneinfo.ZoneInfo")


def sha256_hex(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def read_repr(node: Node, value: Any, base: Any, budget: Budget) -> None:
    node.text = base.__repr__(value)


def read_int(node: Node, value: Any, base: Any, budget: Budget) -> None:
    bits = int.bit_length(value)
    if bits <= MAX_DECIMAL_BITS:
        node.text = int.__repr__(value)
    elif budget.spend_bytes(node, bits // 8):
        node.text = f"<{bits:,} bits>"
        node.digest = sha256_hex(hex(int.__index__(value)).encode())


def read_text(node: Node, value: Any, base: Any, budget: Budget) -> None:
    """Read a str, bytes or bytearray."""
    length = base.__len__(value)
    if not budget.spend_bytes(node, length):
        return

    whole = base.__getitem__(value, slice(None))
    if length <= _MAX_KEPT_CHARACTERS:
        node.text = repr(whole)
    else:
        node.text = f"{whole[:_PREVIEW_CHARACTERS]!r}… ({length:,} long)"
        node.digest = sha256_hex(whole.encode(errors="surrogatepass") if base is str else whole)


def read_stream(node: Node, value: Any, base: Any, budget: Budget) -> None:
    """Read a StringIO or BytesIO."""
    if base.closed.__get__(value):
        node.text = "<closed>"
        return

    content = base.getvalue(value)
    read_text(node, content, type(content), budget)
    node.text += f" at {base.tell(value)}"


def read_time(node: Node, value: Any, base: Any, budget: Budget) -> list[tuple[str, Any]]:
    """Read a datetime or time. A custom time zone becomes a child, so that it is never called."""
    names = ("year", "month", "day", *_TIME_FIELDS) if hasattr(base, "year") else _TIME_FIELDS
    fields = [getattr(base, name).__get__(value) for name in names]
    zone = base.tzinfo.__get__(value)
    is_plain = full_name(type(zone)) in _PLAIN_ZONES

    copy = base(*fields, tzinfo=zone if is_plain else None, fold=base.fold.__get__(value))
    node.text = repr(copy).replace("datetime.", "")
    return [] if is_plain else [("tzinfo", zone)]


def read_timestamp(node: Node, value: Any, base: Any, budget: Budget) -> None:
    """Read a pandas Timestamp. Its repr is used only if that would call no custom time zone."""
    zone = value.tzinfo
    if full_name(type(zone)) in _PLAIN_ZONES:
        node.text = repr(value)
    else:
        node.text = f"Timestamp('{value.to_datetime64()}Z')"
        node.unseen = "its time zone is not visible without running its code"


def read_pattern(node: Node, value: Any, base: Any, budget: Budget) -> None:
    source = value.pattern
    read_text(node, source, str if issubclass(type(source), str) else bytes, budget)
    node.text = f"re.compile({node.text}, {value.flags})"


def read_enum(node: Node, value: Any, base: Any, budget: Budget) -> None:
    fields = base.__dict__["__dict__"].__get__(value)
    name, number = fields.get("_name_"), fields.get("_value_")

    if type(name) is str:
        node.text = f"{node.type}.{name}"
    else:  # A combination of flags.
        node.text = f"{node.type}({number if type(number) is int else '?'})"


def read_class(node: Node, value: Any, base: Any, budget: Budget) -> list[tuple[str, Any]]:
    node.text = f"<class {class_attribute(value, '__qualname__')}>"
    node.origin = origin_of(value)

    data = class_data(value)
    return budget.take(node, data.items(), len(data))


def read_module(node: Node, value: Any, base: Any, budget: Budget) -> None:
    name = base.__dict__["__dict__"].__get__(value).get("__name__")
    node.text = f"<module {name if type(name) is str else '?'}>"


def read_sentinel(node: Node, value: Any, base: Any, budget: Budget) -> None:
    """Read a bare `object()`, whose only state is its identity."""
    node.text = "<object>"
    node.digest = f"{ADDRESS}{id(value)}"


def read_generator(node: Node, value: Any, base: Any, budget: Budget) -> None:
    frame = value.gi_frame
    place = "finished" if frame is None else f"at line {frame.f_lineno}"
    node.text = f"<generator {value.__qualname__} {place}>"

    if frame is not None:
        node.digest = f"{ADDRESS}{id(value)}"
        node.unseen = "a generator's state is not visible without running it"
