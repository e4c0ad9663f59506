"""Every kind of value that a record can hold."""

import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

from stillframe import Duration, Point, PreciseTime, Vector

LONDON = ZoneInfo("Europe/London")

# No two of these are the same value.
EVERY_KIND = [
    *(None, True, False, 0, 1, -1, 2**53 + 1, 2**64 - 1, 2**70, -(2**70), 7**2000),
    *(0.0, -0.0, 1.0, 0.1, math.inf, -math.inf, math.nan),
    *("", "1", "é\u2028\0😀", b"", b"1", [], [[]], {}, {"$date": "text"}, {"$map": {"$int": 1}}),
    date(1815, 12, 10),
    time(1, 2, 3, 4),
    time(1, 2, 3, 4, UTC),
    datetime(2026, 10, 25, 1, 30),
    datetime(2026, 10, 25, 1, 30, tzinfo=UTC),
    datetime(2026, 10, 25, 2, 30, tzinfo=timezone(timedelta(hours=1))),
    datetime(2026, 10, 25, 1, 30, tzinfo=LONDON),
    datetime(2026, 10, 25, 1, 30, tzinfo=LONDON, fold=1),
    PreciseTime(datetime(2026, 1, 1, tzinfo=LONDON), 7),
    PreciseTime(time(1, 2, tzinfo=UTC), 7),
    *(timedelta(days=-1, microseconds=1), Duration(months=1), Duration(days=30, nanoseconds=-1)),
    *(Decimal("1"), Decimal("1.0"), Decimal("NaN"), UUID(int=1)),
    *(Point(4326, (1.0, 2.0)), Point(4979, (1.0, 2.0, -0.0))),
    *(Vector.of([1.0, 0.5]), Vector.of([1.0, 0.5], "f64"), Vector.of([1, -2], "i8")),
]
