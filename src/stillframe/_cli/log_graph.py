"""The lines that `log` draws beside its versions, to show where history forks and joins."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stillframe._core.results import Version


class Margin(NamedTuple):
    """What goes beside a version's heading and its details, and any rows above and below them."""

    above: str = ""
    heading: str = ""
    details: str = ""
    below: str = ""


def margins(versions: Sequence[Version]) -> Iterator[Margin]:
    """Yield a margin for each version of a log. They are empty if there is no merge."""
    if all(len(version.parents) < 2 for version in versions):
        yield from (Margin() for _ in versions)
        return

    # Each lane waits for a version, or is free.
    lanes: list[str | None] = [versions[0].id]
    for version in versions:
        own, *ending = (place for place, it in enumerate(lanes) if it == version.id)
        above = _branch(lanes, own, ending, "┴┘")
        for place in ending:
            lanes[place] = None
        while lanes[-1] is None:
            lanes.pop()

        heading = _row(lanes, {own: "*"})
        lanes[own] = version.parents[0] if version.parents else None
        details = _row(lanes, {})

        starting = []
        for parent in version.parents[1:]:
            if None not in lanes[own + 1 :]:
                lanes.append(None)
            starting.append(lanes.index(None, own + 1))
            lanes[starting[-1]] = parent
        yield Margin(above, heading, details, _branch(lanes, own, starting, "┬┐"))


def _row(lanes: list[str | None], marks: dict[int, str]) -> str:
    return "".join(marks.get(place, "│" if it else " ") + " " for place, it in enumerate(lanes))


def _branch(lanes: list[str | None], own: int, others: list[int], corners: str) -> str:
    """Return the row that links a lane to others on its right, or nothing if there are none."""
    if not others:
        return ""
    last = others[-1]
    marks = {place: "┼" if lanes[place] else "─" for place in range(own, last)}
    marks |= dict.fromkeys(others, corners[0]) | {own: "├", last: corners[1]}
    row = _row(lanes, marks)
    return (row[: 2 * own] + row[2 * own : 2 * last].replace(" ", "─") + row[2 * last :]).rstrip()
