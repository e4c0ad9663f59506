"""Times, durations and points as Neo4j spells them. A parser raises ValueError for other text."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, tzinfo
from fractions import Fraction
from typing import TypeVar
from zoneinfo import ZoneInfo

from stillframe._values.types import NANOSECONDS_PER_SECOND, Duration, Point, PreciseTime

_Moment = TypeVar("_Moment", datetime, time)

_NANOSECOND_DIGITS = re.compile(r"(?<=[.,]\d{6})\d+")
_YEAR_FIRST = re.compile(r"\A(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4})(?!\d)")
_MONTHS = 12
_AMOUNT = r"(?:([-+]?\d{1,30}(?:[.,]\d{1,30})?)%s)?"
_DURATION = re.compile(
    "([-+]?)P{}{}{}{}(?:T{}{}{})?".format(*(_AMOUNT % unit for unit in "YMWDHMS")), re.IGNORECASE
)
_SECONDS_PER_DAY = 86_400
_SECONDS_PER_MONTH = 2_629_746  # The Gregorian mean, which Neo4j uses for part of a month.
_SRIDS = {"cartesian": 7203, "cartesian-3d": 9157, "wgs-84": 4326, "wgs-84-3d": 4979}


def parse_date(text: str) -> date:
    return date.fromisoformat(_with_iso_date(text.strip()))


def parse_moment(kind: type[_Moment], text: str, zone: str | None) -> _Moment | PreciseTime:
    """Parse ISO 8601, perhaps followed by `[Zone/Name]`. `zone` applies if the text gives none."""
    stamp, _, named = _with_iso_date(text.strip()).partition("[")
    moment = kind.fromisoformat(stamp)

    if named:
        offset = moment.utcoffset()
        moment = moment.replace(tzinfo=_zone(named.removesuffix("]")))
        if offset is not None and moment.utcoffset() != offset:
            moment = moment.replace(fold=1)
            if moment.utcoffset() != offset:
                raise ValueError("the offset is not the zone's")
    elif zone and moment.tzinfo is None:
        moment = moment.replace(tzinfo=_zone(zone))

    digits = _NANOSECOND_DIGITS.search(stamp)
    nanoseconds = int(digits[0].rstrip("0").ljust(3, "0")) if digits else 0
    return PreciseTime(moment, nanoseconds) if nanoseconds else moment


def spell_time(value: date | time | PreciseTime) -> str:
    if isinstance(value, PreciseTime):
        text = value.base.isoformat(timespec="microseconds")
        end = text.index(".") + len(".123456")
        text = f"{text[:end]}{value.nanoseconds:03}{text[end:]}"
    else:
        text = value.isoformat()
    zone = getattr(value.base if isinstance(value, PreciseTime) else value, "tzinfo", None)
    return f"{text}[{zone.key}]" if isinstance(zone, ZoneInfo) else text


def parse_duration(text: str) -> Duration:
    match = _DURATION.fullmatch(text.strip())
    if not match or not any(match.groups()[1:]):
        raise ValueError("not a duration")

    sign = -1 if match[1] == "-" else 1
    years, months, weeks, days, hours, minutes, seconds = (
        sign * Fraction((amount or "0").replace(",", ".")) for amount in match.groups()[1:]
    )
    months += _MONTHS * years
    days += 7 * weeks + (months - int(months)) * _SECONDS_PER_MONTH / _SECONDS_PER_DAY
    seconds += 3600 * hours + 60 * minutes + (days - int(days)) * _SECONDS_PER_DAY
    return Duration(int(months), int(days), 0, round(seconds * NANOSECONDS_PER_SECOND))


def spell_duration(value: Duration) -> str:
    total = value.seconds * NANOSECONDS_PER_SECOND + value.nanoseconds
    seconds, nanoseconds = divmod(abs(total), NANOSECONDS_PER_SECOND)
    fraction = f".{nanoseconds:09}".rstrip("0").rstrip(".")
    return f"P{value.months}M{value.days}DT{'-' if total < 0 else ''}{seconds}{fraction}S"


def parse_settings(text: str) -> dict[str, str]:
    """Parse text such as `{crs: 'WGS-84', x: 1}` into a map with lower-case names."""
    text = text.strip()
    if not (text.startswith("{") and text.endswith("}")):
        raise ValueError("not in braces")

    pairs = (part.partition(":") for part in text[1:-1].split(",") if part.strip())
    return {name.strip(" '\"").lower(): value.strip(" '\"") for name, _, value in pairs}


def parse_point(text: str, defaults: Mapping[str, str]) -> Point:
    given = parse_settings(text)
    system = given if "srid" in given or "crs" in given else defaults
    is_geographic = "latitude" in given
    axes = ("longitude", "latitude", "height", "z") if is_geographic else ("x", "y", "z")

    coordinates = tuple(float(given[axis]) for axis in axes if axis in given)
    if not set(axes[:2]) <= given.keys() <= {*axes, "srid", "crs"}:
        raise ValueError("not the coordinates of a point")
    if "srid" in system:
        return Point(int(system["srid"]), coordinates)

    implied = ("wgs-84" if is_geographic else "cartesian") + ("-3d" if coordinates[2:] else "")
    return Point(_SRIDS[system.get("crs", implied).lower()], coordinates)


def spell_point(value: Point) -> str:
    axes = zip("xyz", value.coordinates, strict=False)
    return f"{{srid:{value.srid}, {', '.join(f'{axis}:{number!r}' for axis, number in axes)}}}"


def _with_iso_date(text: str) -> str:
    """Respell a date whose order is certain. 01/02/2024 is left, and then refused."""
    if match := _YEAR_LAST.match(text):
        first, mark, second, year = int(match[1]), match[2], int(match[3]), match[4]
        if mark == "." or first == second or first > _MONTHS:
            return f"{year}-{second:02}-{first:02}{text[match.end() :]}"
        if second > _MONTHS:
            return f"{year}-{first:02}-{second:02}{text[match.end() :]}"
    return _YEAR_FIRST.sub(lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", text)


def _zone(name: str) -> tzinfo | None:
    if name == "Z" or name.startswith(("+", "-")):
        return time.fromisoformat(f"00:00{name}").tzinfo
    try:
        return ZoneInfo(name)
    except (LookupError, OSError) as error:
        raise ValueError("no such time zone") from error
