"""Dates and times, which travel as text.

The driver's own classes round offsets to minutes and fail outside the years 1 to 9999. A value
that Python cannot hold either stays as Neo4j spells it, in a map with the one key `neo4j_time`.
No property can be a map, so nothing else looks like that.
"""

import re
from datetime import UTC, date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from stillframe._sources.files.tables.notation import spell_time
from stillframe._values.types import PreciseTime

SPELLED = "neo4j_time"
TIME_TYPES = (date, time, datetime, PreciseTime)

_TEXT = re.compile(
    r"(?P<date>[+-]?\d{4,9}-\d\d-\d\d)?T?"
    r"(?P<clock>\d\d:\d\d(?::\d\d(?:\.(?P<fraction>\d{1,9}))?)?)?"
    r"(?P<offset>Z|[+-]\d\d:\d\d(?::\d\d)?)?"
    r"(?:\[(?P<zone>[^\]]+)\])?"
)
_MICROSECOND_DIGITS = 6
_NANOSECOND_DIGITS = 9

_ANY_TIME = "DATE | LOCAL TIME | ZONED TIME | LOCAL DATETIME | ZONED DATETIME"

# Cypher: the property value `v`, with each date or time in it spelled out. Neo4j 5.26 does not
# match a stored list against a list of a union type, so the first item stands for all.
SPELL = f"""CASE
    WHEN v IS :: {_ANY_TIME} THEN {{{SPELLED}: toString(v)}}
    WHEN NOT v IS :: LIST<ANY> THEN v
    WHEN v[0] IS NOT NULL AND v[0] IS :: {_ANY_TIME} THEN [t IN v | {{{SPELLED}: toString(t)}}]
    ELSE v END"""

# Cypher: the value that `t`, a result of `parts_of`, stands for.
BUILD = """CASE
    WHEN t.clock IS NULL THEN date(t.date)
    WHEN t.date IS NULL AND t.offset IS NULL THEN localtime(t.clock)
    WHEN t.date IS NULL THEN time({time: localtime(t.clock), timezone: t.offset})
    WHEN t.offset IS NULL THEN localdatetime(t.date + 'T' + t.clock)
    ELSE datetime({
        datetime: datetime({datetime: localdatetime(t.date + 'T' + t.clock), timezone: t.offset}),
        timezone: coalesce(t.zone, t.offset)
    }) END"""


def is_time(value: Any) -> bool:
    """Return whether a value is a date or a time, including one that is kept as text."""
    if type(value) is dict:
        return value.keys() == {SPELLED} and type(value[SPELLED]) is str
    return type(value) in TIME_TYPES


def parse_time(text: str) -> Any:
    """Return the value that Neo4j's `toString` wrote as `text`."""
    parts = _TEXT.fullmatch(text)
    if parts is None:
        return {SPELLED: text}

    try:
        if not parts["clock"]:
            return date.fromisoformat(text)
        moment = _parse_moment(text, has_date=bool(parts["date"]), zone=parts["zone"])
    except (ValueError, LookupError, OSError):
        return {SPELLED: text}

    digits = (parts["fraction"] or "").ljust(_NANOSECOND_DIGITS, "0")
    nanoseconds = int(digits[_MICROSECOND_DIGITS:])
    return PreciseTime(moment, nanoseconds) if nanoseconds else moment


def _parse_moment(text: str, *, has_date: bool, zone: str | None) -> datetime | time:
    if not has_date:
        return time.fromisoformat(text)

    fixed = datetime.fromisoformat(text.partition("[")[0])
    if zone is None:
        return fixed

    for fold in (0, 1):
        named = fixed.replace(tzinfo=ZoneInfo(zone), fold=fold)
        if named.utcoffset() == fixed.utcoffset() and not is_skipped_by_clocks(named):
            return named
    raise ValueError("The server has other rules for this zone.")


def is_skipped_by_clocks(moment: datetime) -> bool:
    """Return whether a local time does not exist, because clocks went forward over it."""
    try:
        return moment.astimezone(UTC).astimezone(moment.tzinfo) != moment
    except OverflowError:
        return False


def parts_of(value: Any) -> dict[str, str | None] | None:
    """Return the date, clock, offset and zone of a value, or None if Neo4j cannot express it."""
    parts = _TEXT.fullmatch(value[SPELLED] if type(value) is dict else spell_time(value))
    if parts is None or not (parts["date"] or parts["clock"]):
        return None
    return {name: parts[name] for name in ("date", "clock", "offset", "zone")}
