"""The value types that MessagePack and JSON both lack, and the plain form that both store."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

from stillframe._values.types import Duration, Point, PreciseTime, Vector

_Time = TypeVar("_Time", datetime, time)

# Python refuses to convert far longer numbers to decimal, which takes quadratic time.
_MAX_DECIMAL_BITS = 4096
_LATER = "[later]"


@dataclass(frozen=True, slots=True)
class Special:
    """`spell` converts a value to text or a list of text and integers. `parse` reverses it."""

    code: int
    tag: str
    spell: Callable[[Any], Any]
    parse: Callable[[Any], Any]


def _format_int(number: int) -> str:
    return str(number) if number.bit_length() <= _MAX_DECIMAL_BITS else hex(number)


def _format_time(moment: datetime | time) -> str:
    """Return ISO 8601 text, followed by any `[Zone/Name]`, and by `[later]` if `fold` is set.

    A named zone is written without its offset, so that no hash depends on the zone database.
    """
    zone = moment.tzinfo
    if isinstance(zone, ZoneInfo) and zone.key:
        text = f"{moment.replace(tzinfo=None).isoformat()}[{zone.key}]"
    elif zone is None or type(zone) is timezone:
        text = moment.isoformat()
    else:
        raise TypeError("its time zone is neither a datetime.timezone nor a named ZoneInfo")

    return text + _LATER if moment.fold else text


def _parse_time(kind: type[_Time], text: str) -> _Time:
    stamp, _, zone = text.removesuffix(_LATER).partition("[")
    moment = kind.fromisoformat(stamp).replace(fold=int(text.endswith(_LATER)))
    return moment.replace(tzinfo=ZoneInfo(zone.removesuffix("]"))) if zone else moment


def _parse_precise(parts: list[Any]) -> PreciseTime:
    text, nanoseconds = parts
    has_date = "T" in text.partition("[")[0]
    base = _parse_time(datetime, text) if has_date else _parse_time(time, text)
    return PreciseTime(base, nanoseconds)


SPECIALS: dict[type, Special] = {
    int: Special(1, "$int", _format_int, lambda text: int(text, 0)),
    date: Special(2, "$date", date.isoformat, date.fromisoformat),
    time: Special(3, "$time", _format_time, lambda text: _parse_time(time, text)),
    datetime: Special(4, "$datetime", _format_time, lambda text: _parse_time(datetime, text)),
    PreciseTime: Special(
        5, "$precise", lambda it: [_format_time(it.base), it.nanoseconds], _parse_precise
    ),
    timedelta: Special(
        6,
        "$timedelta",
        lambda it: [it.days, it.seconds, it.microseconds],
        lambda parts: timedelta(*parts),
    ),
    Duration: Special(
        7,
        "$duration",
        lambda it: [it.months, it.days, it.seconds, it.nanoseconds],
        lambda parts: Duration(*parts),
    ),
    Decimal: Special(8, "$decimal", str, Decimal),
    UUID: Special(9, "$uuid", str, UUID),
    Point: Special(
        10,
        "$point",
        lambda it: [it.srid, *map(repr, it.coordinates)],
        lambda parts: Point(parts[0], parts[1:]),
    ),
    Vector: Special(
        11,
        "$vector",
        lambda it: [it.dtype, base64.b64encode(it.data).decode()],
        lambda parts: Vector(parts[0], base64.b64decode(parts[1], validate=True)),
    ),
}
