"""Work that is prepared without the write lock, and then committed under it."""

from collections.abc import Iterator
from contextlib import contextmanager

from stillframe._core import reading_marks
from stillframe._core.context import Context
from stillframe._core.transaction import Overtaken, Transaction, transaction
from stillframe._errors import SnapshotCorrupted
from stillframe._records.moved_lines import copy_moved_lines
from stillframe._records.reader import StateReader
from stillframe._records.walk import intact, require_intact, roots_of, trusted_references, walk
from stillframe._storage.features import LINE_COPIES
from stillframe._storage.rows import Holding
from stillframe._storage.staging import Staging


class Staged:
    """New blocks that are waiting to be committed.

    They refer to stored blocks, which a gc could remove in the meantime, so the commit checks that.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._gc_count = context.store.gc_count()
        self.blocks = Staging(context.store.blocks, locked=False)
        # Warnings for the user that must not be stored with the state.
        self.warnings: list[str] = []
        # The features that the repository requires once these blocks are in it.
        self.features: set[str] = set()
        # The marks that are noted if their holdings are committed.
        self.reading_marks: dict[Holding, bytes] = {}
        # For each staged block of originals, the one of the version before.
        self.earlier_originals: dict[bytes, bytes] = {}

    def reader(self, holding: Holding) -> StateReader:
        return StateReader(self.blocks, holding)

    def require_intact(self, holding: Holding) -> None:
        """Read and hash all the blocks of a holding, but for those that an earlier call did."""
        seen = set(self.blocks.proved)
        require_intact(walk(self.blocks.reader(), roots_of([holding]), seen, trusted_references))
        self.blocks.proved = seen

    def scratch(self) -> "Staged":
        """Return a staging area that can read these blocks, and whose own are never stored."""
        scratch = Staged(self._context)
        scratch.blocks = Staging(self.blocks.reader(), locked=False)
        return scratch

    def only(self, holding: Holding) -> "Staged":
        """Return a copy that has only the blocks of `holding`."""
        kept = Staged(self._context)
        kept.features = self.features
        for _, block in intact(walk(self.blocks.reader(), roots_of([holding]), set())):
            kept.blocks.put(block.data)
        return kept

    @contextmanager
    def committing(self, *holdings: Holding) -> Iterator[Transaction]:
        """Open a transaction, store the blocks, and make sure that `holdings` are complete."""
        store = self._context.store
        self._copy_moved_lines(holdings)
        with transaction(self._context) as work:
            store.features.add(self.features)
            if store.gc_count() == self._gc_count:
                self.blocks.store(store.database)
            else:
                self._store_after_gc(holdings)
            marks = self.reading_marks
            reading_marks.add(store, [marks[it] for it in holdings if it in marks])
            yield work

    def _copy_moved_lines(self, holdings: tuple[Holding, ...]) -> None:
        pairs, self.earlier_originals = self.earlier_originals, {}
        for new, old in pairs.items():
            is_held = any(it.originals == new for it in holdings)
            if is_held and copy_moved_lines(self.blocks, new, old):
                self.features.add(LINE_COPIES)

    def _store_after_gc(self, holdings: tuple[Holding, ...]) -> None:
        store = self._context.store
        with self.minding_gc():
            self.blocks.require_bases()
            self.blocks.store(store.database)
            require_intact(walk(store.blocks.fresh(), roots_of(holdings), set()))

    @contextmanager
    def minding_gc(self) -> Iterator[None]:
        """Raise `Overtaken` in place of `SnapshotCorrupted` if a gc has run, as it may be why."""
        try:
            yield
        except SnapshotCorrupted as error:
            if self._context.store.gc_count() == self._gc_count:
                raise
            raise Overtaken(
                "A gc removed data that this was about to reuse. Nothing was changed.",
                hint="Try again.",
            ) from error
