"""The settings that all parts of one merge share, and the warnings that they gather."""

from dataclasses import dataclass, field

from stillframe._merge.new_vectors import Embed
from stillframe._merge.referee import Referee
from stillframe._merge.rules import MergeRules
from stillframe._records.changes import StoredChange, changes_in
from stillframe._records.reader import StateReader
from stillframe._records.selection import BoundSelection

_MAX_SHOWN_CHARACTERS = 200


class CountedWarnings:
    """Warnings, each with the number of records that it holds for, and one of them."""

    def __init__(self) -> None:
        self._keys: dict[str, dict[str, None]] = {}
        self._sentences: list[str] = []

    def add(self, what: str, key: str) -> None:
        self._keys.setdefault(what, {})[key] = None

    def say(self, warning: str) -> None:
        """Add a warning that is complete as it is."""
        self._sentences.append(warning)

    def warnings(self) -> list[str]:
        return self._sentences + [
            f"{what}: {len(keys):,}, such as {next(iter(keys))[:_MAX_SHOWN_CHARACTERS]}."
            for what, keys in self._keys.items()
        ]


@dataclass(frozen=True)
class MergeContext:
    """The rules and the referee of one merge.

    `selection` limits which of their changes are made. None stands for all.
    """

    rules: MergeRules
    referee: Referee
    selection: BoundSelection | None
    embed: Embed | None = None
    follow_renames: bool = False
    notes: CountedWarnings = field(default_factory=CountedWarnings)
    _changes: dict[tuple[StateReader, StateReader, str], list[StoredChange]] = field(
        default_factory=dict, init=False
    )

    def changes_in(self, old: StateReader, new: StateReader, collection: str) -> list[StoredChange]:
        """Return the keys of a collection that differ. No two trees are compared twice."""
        if (old, new, collection) not in self._changes:
            self._changes[old, new, collection] = list(changes_in(old, new, collection))
        return self._changes[old, new, collection]
