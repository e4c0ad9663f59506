"""Value types that Python lacks."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time

from stillframe._errors import UnsupportedValue

# The integers that most databases can hold.
INT64 = range(-(2**63), 2**63)
NANOSECONDS_PER_SECOND = 1_000_000_000
_NANOSECONDS_PER_MICROSECOND = 1000
_STRUCT_CODES = {"f32": "f", "f64": "d", "i8": "b", "i16": "h", "i32": "i", "i64": "q"}


@dataclass(frozen=True, slots=True)
class PreciseTime:
    """A time or datetime, and the 1 to 999 nanoseconds that follow its last microsecond."""

    base: datetime | time
    nanoseconds: int

    def __post_init__(self) -> None:
        in_range = type(self.nanoseconds) is int and (
            0 < self.nanoseconds < _NANOSECONDS_PER_MICROSECOND
        )
        if type(self.base) not in (datetime, time) or not in_range:
            raise UnsupportedValue("A PreciseTime is a time or datetime and 1 to 999 nanoseconds.")


@dataclass(frozen=True, slots=True)
class Duration:
    """A calendar duration. Months, days and seconds do not convert into one another."""

    months: int = 0
    days: int = 0
    seconds: int = 0
    nanoseconds: int = 0

    def __post_init__(self) -> None:
        parts = (self.months, self.days, self.seconds, self.nanoseconds)
        if any(type(part) is not int for part in parts):
            raise UnsupportedValue("The parts of a Duration must be integers.")

        carried, nanoseconds = divmod(self.nanoseconds, NANOSECONDS_PER_SECOND)
        object.__setattr__(self, "seconds", self.seconds + carried)
        object.__setattr__(self, "nanoseconds", nanoseconds)


@dataclass(frozen=True, slots=True)
class Point:
    """Coordinates in the reference system that `srid` names (4326 is WGS 84)."""

    srid: int
    coordinates: tuple[float, ...]

    def __post_init__(self) -> None:
        if type(self.srid) is not int:
            raise UnsupportedValue("The srid of a Point must be an integer.")
        object.__setattr__(self, "coordinates", tuple(map(float, self.coordinates)))


@dataclass(frozen=True, slots=True)
class Vector:
    """Numbers of one type (f32, f64, i8, i16, i32 or i64), packed little-endian."""

    dtype: str
    data: bytes

    def __post_init__(self) -> None:
        if type(self.data) is not bytes or len(self.data) % struct.calcsize(_code(self.dtype)):
            raise UnsupportedValue(f"The data is not a whole number of {self.dtype} values.")

    @classmethod
    def of(cls, numbers: Sequence[float], dtype: str = "f32") -> Vector:
        """Pack numbers, rounding floats to the precision of `dtype`."""
        try:
            return cls(dtype, struct.pack(f"<{len(numbers)}{_code(dtype)}", *numbers))
        except (struct.error, OverflowError) as error:
            raise UnsupportedValue(f"The numbers do not fit {dtype}: {error}.") from error

    def tolist(self) -> list[float]:
        return list(struct.unpack(f"<{len(self)}{_code(self.dtype)}", self.data))

    def __len__(self) -> int:
        return len(self.data) // struct.calcsize(_code(self.dtype))


def _code(dtype: str) -> str:
    if dtype not in _STRUCT_CODES:
        raise UnsupportedValue(f"A Vector's dtype must be one of {', '.join(_STRUCT_CODES)}.")
    return _STRUCT_CODES[dtype]
