"""The folders where new files are prepared, and the notes that let gc clear up after a crash."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from stillframe._core import recorded_locations
from stillframe._core.context import Context
from stillframe._core.transaction import transaction
from stillframe._errors import StillframeError
from stillframe._storage.atomic_files import Replacement, remove_temporaries
from stillframe._storage.durability import sync_folder
from stillframe._storage.file_names import stored_name, system_name

_TOPIC = "temporaries"


class Workspace:
    """The temporary files and new folders of one write. Closing it removes the unused ones."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._made_folders: list[Path] = []
        self._is_noted = False
        self.replacement = Replacement()

    def prepare(self, folders: Collection[Path]) -> None:
        """Create and record the folders. Call this before making a file in any of them."""
        for folder in folders:
            for missing in reversed([it for it in (folder, *folder.parents) if not it.exists()]):
                missing.mkdir()
                self._made_folders.append(missing)

        names = (stored_name(str(folder)) for folder in folders)
        entry = {recorded_locations.owned_name(name): name for name in names}
        # An export to a new file works from a repository that cannot be written.
        with suppress(StillframeError):
            with transaction(self._context):
                self._context.store.notes.set(_TOPIC, self.replacement.token, entry)
            self._is_noted = True

    def sync(self) -> None:
        self.replacement.sync()
        for parent in {folder.parent for folder in self._made_folders}:
            sync_folder(parent)

    def forget(self) -> None:
        """Remove the note for gc. Call this in a transaction, once no temporary file is left."""
        self._context.store.notes.remove(_TOPIC, self.replacement.token)

    def close(self) -> None:
        self.replacement.discard()
        for folder in reversed(self._made_folders):
            with suppress(OSError):
                folder.rmdir()

        with suppress(StillframeError):
            if self._is_noted and self._context.store.notes.get(_TOPIC, self.replacement.token):
                with transaction(self._context):
                    self.forget()


def clear_leftovers(context: Context) -> None:
    """Remove the temporary files of crashed writes. Call this under the write lock.

    A write that is still running loses its files too, and fails before it replaces anything.
    """
    for token, entry in context.store.notes.all(_TOPIC).items():
        if all(name == recorded_locations.owned_name(folder) for name, folder in entry.items()):
            remove_temporaries((Path(system_name(it)) for it in entry.values()), token)
            context.store.notes.remove(_TOPIC, token)
