"""Names for tables and columns, in engines that ignore letter case."""

from collections.abc import Iterable


class UniqueNames:
    """Gives out names that differ in more than case. One that is taken gets `_2`, `_3`…"""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}

    def claim(self, wanted: str) -> str:
        stem = name = wanted.replace("\0", "_") or "_"
        number = 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name.casefold())
        return name
