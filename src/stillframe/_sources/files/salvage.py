"""What a reader does with a damaged part: raise its error or, when salvaging, leave it out."""

from stillframe._errors import SourceError
from stillframe._sources.files.interface import Reading

_CUT_HINT = (
    "`repo.restore('head')` puts back the last good file; "
    "`salvage=True` keeps what comes before the damage."
)


class Omissions:
    """Parts that can be stepped over. `parts` is their name, such as "Lines"."""

    def __init__(self, reading: Reading, parts: str) -> None:
        self._reading = reading
        self._parts = parts
        self._first: SourceError | None = None
        self.count = 0

    def add(self, error: SourceError) -> None:
        if not self._reading.salvage:
            raise error from None
        self._first = self._first or error
        self.count += 1

    def report(self) -> None:
        if self._first:
            self._reading.warn(
                f"{self._parts} left out: {self.count:,}. The first is {self._first}"
            )


def stop_at(damage: SourceError, reading: Reading, *, has_records: bool) -> None:
    """For damage after which nothing can be trusted. With nothing before it, it stays an error."""
    if not has_records:
        raise damage from None
    if not reading.salvage:
        raise SourceError(str(damage), hint=damage.hint or _CUT_HINT) from None
    reading.warn(f"Only what comes before this is kept: {damage}")
