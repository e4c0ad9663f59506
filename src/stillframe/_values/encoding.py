"""Encoding values as canonical bytes. Two values have the same bytes only if they are equal."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import ormsgpack

from stillframe._errors import LimitExceeded, StillframeError, UnsupportedValue
from stillframe._limits import MAX_NESTING
from stillframe._values.paths import Step, format_path
from stillframe._values.special import SPECIALS
from stillframe._values.types import Vector

_OPTIONS = (
    ormsgpack.OPT_SORT_KEYS
    | ormsgpack.OPT_PASSTHROUGH_BIG_INT
    | ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)
_BY_CODE = {special.code: special for special in SPECIALS.values()}
_VECTOR_CODE = SPECIALS[Vector].code
_PLAIN = (type(None), bool, int, bytes)

# MessagePack markers: the three sizes of binary, a float, and the two starts of a NaN.
_BIN8, _BIN16, _BIN32, _FLOAT = 0xC4, 0xC5, 0xC6, 0xCB
_NAN_START, _NEGATIVE_NAN_START = 0x7F, 0xFF
_NAN, _NEGATIVE_NAN = b"\xcb\x7f", b"\xcb\xff"


def encode(value: Any) -> bytes:
    """Return a value's bytes. Raise `UnsupportedValue` if `decode` would not give it back."""
    try:
        data = ormsgpack.packb(value, _to_extension, _OPTIONS)
    except TypeError as error:
        _checked(value, [])
        raise UnsupportedValue(f"The value cannot be stored: {error}.") from error

    # ormsgpack accepts a bytearray as bytes, and keeps a NaN's sign and payload. Searching the
    # output for their markers rules out both far faster than walking the value would.
    may_hold_binary = _BIN8 in data or _BIN16 in data or _BIN32 in data
    if (_FLOAT in data and _may_hold_nan(data)) or (may_hold_binary and _holds_buffer(value)):
        return ormsgpack.packb(_checked(value, []), _to_extension, _OPTIONS)
    return data


def encode_parsed(values: Sequence[Any]) -> list[bytes]:
    """As `encode` for each, but quicker. It is for what a parser made, which has no bytearray."""
    with suppress(TypeError):
        encoded = list(map(ormsgpack.packb, values, repeat(_to_extension), repeat(_OPTIONS)))
        if _FLOAT not in (whole := b"".join(encoded)) or not _may_hold_nan(whole):
            return encoded
    return list(map(encode, values))


def decode(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_from_extension)


def _may_hold_nan(data: bytes) -> bool:
    is_positive = _NAN_START in data and _NAN in data
    return is_positive or (_NEGATIVE_NAN_START in data and _NEGATIVE_NAN in data)


def _holds_buffer(value: Any) -> bool:
    """Return whether a value contains a bytearray or memoryview. This is faster than `_checked`."""
    waiting = [value]
    for item in waiting:
        kind = type(item)
        if kind is dict:
            waiting += item.values()
        elif kind is list:
            waiting += item
        elif kind is bytearray or kind is memoryview:
            return True
    return False


def _to_extension(value: Any) -> ormsgpack.Ext:
    if type(value) is Vector:
        return ormsgpack.Ext(_VECTOR_CODE, ormsgpack.packb([value.dtype, value.data]))

    special = SPECIALS[type(value)]
    return ormsgpack.Ext(special.code, ormsgpack.packb(special.spell(value)))


def _from_extension(code: int, payload: bytes) -> Any:
    plain = ormsgpack.unpackb(payload)
    return Vector(*plain) if code == _VECTOR_CODE else _BY_CODE[code].parse(plain)


def _checked(value: Any, steps: list[Step]) -> Any:
    """Return a copy whose NaNs are all the same, or raise for the first unsupported part."""
    kind = type(value)
    if kind is str:
        check_text(value, steps)
    elif kind is float:
        return math.nan if math.isnan(value) else value
    elif kind is dict or kind is list:
        return _checked_container(value, steps)
    elif kind not in _PLAIN:
        _check_special(value, steps)
    return value


def _checked_container(value: Any, steps: list[Step]) -> Any:
    if len(steps) >= MAX_NESTING:
        raise LimitExceeded(
            f"{format_path(steps[:4])}…: nested more than {MAX_NESTING} deep, or holds itself."
        )

    copy = value.copy()
    is_map = type(value) is dict
    for step, item in value.items() if is_map else enumerate(value):
        if is_map:
            if type(step) is not str:
                raise _unsupported(steps, f"a map's keys must be text, and {step!r} is not")
            check_text(step, steps)

        steps.append(step)
        copy[step] = _checked(item, steps)
        steps.pop()
    return copy


def check_text(text: str, steps: list[Step]) -> None:
    """Raise `UnsupportedValue` for text that is not Unicode. `steps` lead to it."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise _unsupported(steps, "the text holds half of a surrogate pair") from None


def _check_special(value: Any, steps: list[Step]) -> None:
    kind = type(value)
    if kind not in SPECIALS:
        raise _unsupported(steps, f"a value of type {kind.__name__} would not come back as one")

    try:
        _to_extension(value)
    except TypeError as error:
        raise _unsupported(steps, str(error)) from None


def _unsupported(steps: list[Step], reason: str) -> StillframeError:
    path = format_path(steps)
    return UnsupportedValue(
        f"{path or 'The value'}: {reason}.",
        path=path,
        hint="Convert it to text, a number, bytes, a list, or a map with text keys.",
    )
