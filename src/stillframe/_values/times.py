"""Converting times to the microseconds that are stored, and to and from text."""

import re
from datetime import UTC, datetime, timedelta

from stillframe._errors import InvalidInput

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DAY = timedelta(days=1)
_UNITS = {
    "s": timedelta(seconds=1),
    "m": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": _DAY,
    "w": 7 * _DAY,
    "y": 365 * _DAY,
}
_SPAN = re.compile(r"([0-9]{1,6}) ?([smhdwy])", re.IGNORECASE)


def now() -> datetime:
    return datetime.now(UTC)


def to_micros(time: datetime) -> int:
    """Return the microseconds since 1970. A time without a zone is taken as local."""
    return span_micros(time.astimezone(UTC) - _EPOCH)


def span_micros(span: timedelta) -> int:
    return span // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def format_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_span(text: str) -> timedelta:
    """Parse a length of time: `0`, or a number followed by s, m, h, d, w or y."""
    if text.strip() == "0":
        return timedelta()

    match = _SPAN.fullmatch(text.strip())
    if not match:
        raise InvalidInput(f"{text!r} is not a length of time such as 90m, 12h, 30d, 2w or 1y.")
    return int(match[1]) * _UNITS[match[2].lower()]


def parse_time(text: str, present: datetime) -> datetime:
    """Parse ISO 8601 (local time if it has no offset), or a length of time before `present`."""
    try:
        if _SPAN.fullmatch(text.strip()):
            return present - parse_span(text)
        return datetime.fromisoformat(text.strip().upper()).astimezone(UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise InvalidInput(
            f"{text!r} is not a time such as 2026-03-01T14:30, 2026-03-01T14:30Z or 2h (ago)."
        ) from error
