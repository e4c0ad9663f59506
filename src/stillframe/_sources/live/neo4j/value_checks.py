"""Finding the names and values that a server would refuse, or give back as something else."""

import math
from datetime import datetime
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import neo4j
from neo4j.exceptions import ClientError, ConfigurationError

from stillframe._errors import StorageError
from stillframe._sources.live.neo4j import times
from stillframe._sources.live.neo4j.server import ServerKind
from stillframe._sources.live.neo4j.wire_values import value_from_wire, value_to_wire
from stillframe._values.encoding import encode
from stillframe._values.types import INT64, Duration, Point, PreciseTime, Vector

_DIMENSIONS_BY_SRID = {7203: 2, 9157: 3, 4326: 2, 4979: 3}
_GEOGRAPHIC_SRIDS = (4326, 4979)
_MAX_LONGITUDE, _MAX_LATITUDE = 180, 90

_ECHO_TIME = f"WITH $t AS t RETURN {{{times.SPELLED}: toString({times.BUILD})}}"
# Every server holds these. If it cannot give one back, the fault lies with the query.
_ORDINARY_TIME, _ORDINARY_VALUE = datetime(2000, 1, 1, tzinfo=ZoneInfo("Europe/London")), 1


def name_problem(name: Any) -> str | None:
    """Return what is wrong with a label, a relationship type or a property name, or None."""
    if type(name) is not str or not name or "\0" in name:
        return f"Neo4j does not allow the name {name!r:.60}"
    return None


class ValueChecker:
    """Checks property values, and asks the server about those that depend on its release."""

    def __init__(self, session: neo4j.Session) -> None:
        self._session = session
        self.server = ServerKind(session)
        self._answers: dict[Any, bool] = {}

    def problem(self, value: Any) -> str | None:
        """Return why Neo4j cannot hold a value, or None if it can."""
        if type(value) is not list:
            return self._item_problem(value)

        kinds = set(map(_kind_of, value))
        if len(kinds) > 1:
            return "Neo4j cannot hold a list of mixed types"
        if kinds & {list, bytes, Vector}:
            return "Neo4j cannot hold a list of lists, bytes or vectors"
        if kinds <= {str, float, bool}:
            return None
        return next(filter(None, map(self._item_problem, value)), None)

    def _item_problem(self, value: Any) -> str | None:
        kind = type(value)
        if kind in (str, float, bool, bytes):
            return None
        if kind is int:
            return None if value in INT64 else "Neo4j cannot hold an integer beyond 64 bits"
        if kind is Point:
            return None if _is_valid_point(value) else "Neo4j has no such point"
        if kind is Duration:
            return None if _is_valid_duration(value) else "Neo4j cannot hold so long a duration"
        if times.is_time(value):
            return None if self._holds_time(value) else "Neo4j has no such time or time zone"
        if kind in (Vector, UUID) and self._survives_round_trip(kind, value):
            return None if self.server.has_block_format else _needs_block_format(kind)

        name = {type(None): "null", dict: "a map"}.get(kind, f"a {kind.__name__}")
        return f"Neo4j cannot hold {name} as a property"

    def _holds_time(self, value: Any) -> bool:
        parts = times.parts_of(value)
        if parts is None or (parts["zone"] and not (parts["offset"] and parts["date"])):
            return False
        if type(value) is dict:
            return self._survives_round_trip(value[times.SPELLED], value)

        moment = value.base if type(value) is PreciseTime else value
        if parts["zone"] and isinstance(moment, datetime) and times.is_skipped_by_clocks(moment):
            return False
        if getattr(moment, "fold", 0) and moment.replace(fold=0).utcoffset() == moment.utcoffset():
            return False
        return not parts["offset"] or self._survives_round_trip(
            (parts["zone"], parts["offset"]), value
        )

    def _survives_round_trip(self, question: Any, example: Any) -> bool:
        """Return whether the server gives `example` back unchanged.

        The server is asked only once for each `question`, such as a type or a time zone.
        """
        if question not in self._answers:
            try:
                answer = self._echoes(example)
            except (ClientError, ConfigurationError, ValueError, TypeError):
                answer = False
            # The server reports a bad value and a bad query alike, so a "no" is put to the test.
            control = _ORDINARY_TIME if times.is_time(example) else _ORDINARY_VALUE
            if not answer and not self._echoes(control):
                raise StorageError(
                    f"Neo4j did not give {control} back as it was sent. Nothing was changed."
                )
            self._answers[question] = answer
        return self._answers[question]

    def _echoes(self, value: Any) -> bool:
        if times.is_time(value):
            (echo,) = self._session.run(_ECHO_TIME, t=times.parts_of(value)).value()
        else:
            (echo,) = self._session.run("RETURN $t", t=value_to_wire(value)).value()
        return encode(value_from_wire(echo)) == encode(value)


def _needs_block_format(kind: type) -> str:
    return f"Neo4j holds a {kind.__name__} only in the Enterprise edition's block format"


def _kind_of(item: Any) -> Any:
    """Return an item's type as Neo4j sees it, which all items of a stored list must share."""
    if type(item) is Point:
        return Point, item.srid
    if times.is_time(item) and (parts := times.parts_of(item)):
        return bool(parts["date"]), bool(parts["clock"]), bool(parts["offset"])
    return type(item)


def _is_valid_point(point: Point) -> bool:
    coordinates = point.coordinates
    if _DIMENSIONS_BY_SRID.get(point.srid) != len(coordinates):
        return False
    if point.srid in _GEOGRAPHIC_SRIDS:
        longitude, latitude = coordinates[:2]
        if abs(longitude) > _MAX_LONGITUDE or abs(latitude) > _MAX_LATITUDE:
            return False
    return all(map(math.isfinite, coordinates))


def _is_valid_duration(duration: Duration) -> bool:
    try:
        value_to_wire(duration)
    except ValueError:
        return False
    return duration.days in INT64 and duration.seconds in INT64
