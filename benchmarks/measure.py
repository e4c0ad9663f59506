"""Timing, and the rows that benchmarks report."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

_SCALES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "B": ((1e6, "MB"), (1e3, "KB"), (1, "B")),
}


@dataclass(frozen=True)
class Row:
    """Samples of one thing, in `unit`: "s" for seconds, "B" for bytes, or any other word.

    `max_ratio` is a target for our median over the peer's, and `max_value` one for ours alone.
    "At least 5 times faster" is `max_ratio=1 / 5`. Rows of one name that have a `column` are shown
    side by side.
    """

    name: str
    samples: Sequence[float]
    unit: str = "s"
    peer: str | None = None
    peer_samples: Sequence[float] = ()
    max_ratio: float | None = None
    max_value: float | None = None
    column: str | None = None

    @property
    def ratio(self) -> float | None:
        if not self.peer_samples:
            return None
        return statistics.median(self.samples) / statistics.median(self.peer_samples)

    @property
    def is_met(self) -> bool | None:
        if self.max_ratio is not None and self.ratio is not None:
            return self.ratio <= self.max_ratio
        if self.max_value is not None:
            return statistics.median(self.samples) <= self.max_value
        return None


class WrongResult(Exception):
    pass


def check(condition: object, what: str) -> None:
    """A benchmark of a wrong result is worthless, so it stops."""
    if not condition:
        raise WrongResult(what)


def timed(action: Callable[[], object]) -> tuple[float, object]:
    """The seconds that an action took, and its result."""
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def sample(action: Callable[[], object], repeats: int) -> list[float]:
    gc.collect()
    return [timed(action)[0] for _ in range(repeats)]


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def table(rows: Sequence[Row]) -> str:
    """Return the rows as a Markdown table. Each figure is a median."""
    header, *body = _side_by_side(rows) if rows[0].column else _one_to_a_line(rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body))


def _one_to_a_line(rows: Sequence[Row]) -> Iterator[list[str]]:
    yield ["Measure", "Stillframe", "Peer", "Ratio", "Target", "Met"]
    for row in rows:
        peer = f"{row.peer}: {_spread(row.peer_samples, row.unit)}" if row.peer_samples else ""
        met = {None: "", True: "yes", False: "**no**"}[row.is_met]
        yield [row.name, _spread(row.samples, row.unit), peer, _ratio(row), _target(row), met]


def _side_by_side(rows: Sequence[Row]) -> Iterator[list[str]]:
    yield ["Measure", *dict.fromkeys(str(row.column) for row in rows), "Target"]
    for name in dict.fromkeys(row.name for row in rows):
        line = [row for row in rows if row.name == name]
        yield [name, *map(_figure_and_ratio, line), _target(line[0])]


def _figure_and_ratio(row: Row) -> str:
    ratio = f"**{_ratio(row)}**" if row.is_met is False else _ratio(row)
    return f"{quantity(statistics.median(row.samples), row.unit)}, {ratio}"


def _ratio(row: Row) -> str:
    return "" if row.ratio is None else f"{row.ratio:#.2g}x".replace(".x", "x")


def _target(row: Row) -> str:
    if row.max_ratio is not None:
        return f"{row.max_ratio:.3g}x"
    return "" if row.max_value is None else quantity(row.max_value, row.unit)


def quantity(value: float, unit: str) -> str:
    size, name = _scale(value, unit)
    return f"{_number(value / size)} {name}".strip()


def _spread(samples: Sequence[float], unit: str) -> str:
    """Return the median, with the first and third quartiles after it."""
    median = statistics.median(samples)
    if len(samples) < 3:
        return quantity(median, unit)

    size, _ = _scale(median, unit)
    low, _, high = statistics.quantiles(samples, method="inclusive")
    return f"{quantity(median, unit)} ({_number(low / size)}–{_number(high / size)})"


def _scale(value: float, unit: str) -> tuple[float, str]:
    scales = _SCALES.get(unit, ((1, unit),))
    return next((scale for scale in scales if value >= scale[0]), scales[-1])


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
