"""The store that the role `reader` gets. This is the one place where readers are masked.

While an admin has set rules, its catalogs are masked and it has no blocks. So code that knows
nothing of masking either gets masked data or finds nothing.
"""

from collections.abc import Callable
from typing import Any

from stillframe._errors import InvalidInput, PermissionDenied
from stillframe._masking.readers.lens import Lens
from stillframe._masking.readers.masked_catalog import MaskedSnapshots, MaskedVersions
from stillframe._masking.rules import unlocked
from stillframe._masking.settings import READERS, TOPIC
from stillframe._storage.notes import Notes
from stillframe._storage.store import Store

_GUARDED = ("blocks", "versions", "snapshots", "notes")


class ReaderStore(Store):
    """A store that follows the readers' rules. All logins share `lenses`, and so their indexes."""

    def __init__(self, clear: Store, key: str | bytes | None, lenses: dict[str, Lens]) -> None:
        self._clear = clear
        self.database = clear.database
        self.audit = clear.audit
        self.features = clear.features
        self._key = key
        self._lenses = lenses
        self._current: tuple[Lens | None, dict[str, Any]] | None = None
        self._rules: Callable[[], str | None] = lambda: clear.notes.get(TOPIC, READERS)

    def __getattr__(self, name: str) -> Any:
        if name not in _GUARDED:
            raise AttributeError(name)
        return (self._current or self.refresh())[1][name]

    @property
    def unmasked(self) -> Store:
        return self._clear

    @property
    def lens(self) -> Lens | None:
        return (self._current or self.refresh())[0]

    def fix_rules(self, record: str | None) -> None:
        """Use these rules instead of rereading them for each action. This is for one request."""
        self._rules = lambda: record

    def refresh(self) -> tuple[Lens | None, dict[str, Any]]:
        """Load the current rules. Raise `PermissionDenied` if their key is not available."""
        clear = self._clear
        self._current = None
        record = self._rules()
        if record is None:
            current: tuple[Lens | None, dict[str, Any]] = (None, vars(clear))
        else:
            lens = self._lens_for(record)
            parts = {
                "blocks": lens.no_blocks,
                "versions": MaskedVersions(clear.versions, lens),
                "snapshots": MaskedSnapshots(clear.snapshots, lens),
                "notes": _UnlistedNotes(clear.database),
            }
            current = (lens, parts)
        self._current = current
        return current

    def _lens_for(self, record: str) -> Lens:
        lens = self._lenses.get(record)
        if lens is None:
            try:
                lens = Lens(self._clear, unlocked(record, self._key, "What readers see"))
            except InvalidInput as error:
                raise PermissionDenied(
                    str(error), hint="An admin must supply the key where the repository is served."
                ) from None
            self._lenses.clear()
            self._lenses[record] = lens
        return lens


class _UnlistedNotes(Notes):
    """Notes that cannot be listed, since they contain paths, names and keys."""

    def all(self, topic: str) -> dict[str, Any]:
        return {}
