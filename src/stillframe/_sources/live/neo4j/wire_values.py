"""Converting property values between Stillframe's types and the driver's."""

from typing import Any
from uuid import UUID

import neo4j.spatial
import neo4j.time

from stillframe._errors import UnsupportedValue
from stillframe._records.record import Fields
from stillframe._sources.live.neo4j import times
from stillframe._values.types import Duration, Point, Vector

try:
    from neo4j.vector import Vector as DriverVector
except ModuleNotFoundError:
    # Drivers before 6.0, which some tools require, cannot send or receive the type VECTOR.
    DriverVector = None  # type: ignore[assignment, misc]

_PLAIN = frozenset({str, int, float, bool, bytes, UUID})

# Cypher: set on `e` the properties in `row`, which holds the results of `to_wire`.
SET_PROPERTIES = f"""
    SET e += row.plain
    FOREACH (each IN row.times | FOREACH (built IN [[t IN each.parts | {times.BUILD}]] |
        SET e[each.name] = CASE WHEN each.is_list THEN built ELSE built[0] END))"""


def from_wire(properties: Fields) -> Fields:
    """Return properties with Stillframe's types.

    Raise `UnsupportedValue` for a date or time that the query did not turn into text.
    """
    if _PLAIN.issuperset(map(type, properties.values())):
        return properties
    return {name: value_from_wire(value) for name, value in properties.items()}


def value_from_wire(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is list:
        # All items of a stored list have one type.
        is_plain = not value or type(value[0]) in _PLAIN
        return value if is_plain else [value_from_wire(item) for item in value]
    if kind is dict and times.is_time(value):
        return times.parse_time(value[times.SPELLED])
    if kind is neo4j.time.Duration:
        return Duration(value.months, value.days, value.seconds, value.nanoseconds)
    if isinstance(value, neo4j.spatial.Point) and value.srid is not None:
        return Point(value.srid, tuple(value))
    if kind is DriverVector:
        return Vector(value.dtype.value, value.raw(byteorder="little"))

    raise UnsupportedValue(
        f"Neo4j holds a value that its driver cannot read: {value!r:.80}. Nothing was changed.",
        hint="Update the Python package neo4j.",
    )


def to_wire(properties: Fields) -> Fields:
    """Return the parameters of `SET_PROPERTIES`, for values that Neo4j can hold."""
    if _PLAIN.issuperset(map(type, properties.values())):
        return {"plain": properties}

    plain, spelled = {}, []
    for name, value in properties.items():
        is_list = type(value) is list
        items = value if is_list else [value]
        if items and times.is_time(items[0]):
            parts = [times.parts_of(item) for item in items]
            spelled.append({"name": name, "parts": parts, "is_list": is_list})
        else:
            plain[name] = value_to_wire(value)
    return {"plain": plain, "times": spelled}


def value_to_wire(value: Any) -> Any:
    kind = type(value)
    if kind is list and value and type(value[0]) not in _PLAIN:
        return [value_to_wire(item) for item in value]
    if kind is Duration:
        return neo4j.time.Duration(
            months=value.months,
            days=value.days,
            seconds=value.seconds,
            nanoseconds=value.nanoseconds,
        )
    if kind is Point:
        point = neo4j.spatial.Point(value.coordinates)
        point.srid = value.srid
        return point
    if kind is Vector and DriverVector is not None:
        return DriverVector.from_bytes(value.data, value.dtype, byteorder="little")
    return value
