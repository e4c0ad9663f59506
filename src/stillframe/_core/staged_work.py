"""Work that is prepared without the write lock, and then committed under it."""

from collections.abc import Iterator
from contextlib import contextmanager

from stillframe._core.context import Context
from stillframe._core.transaction import Overtaken, Transaction, transaction
from stillframe._errors import SnapshotCorrupted
from stillframe._records.reader import StateReader
from stillframe._records.walk import intact, require_intact, roots_of, walk
from stillframe._storage.rows import Holding
from stillframe._storage.staging import Staging


class Staged:
    """New blocks, which count on stored ones that a gc could remove before the commit."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._gc_count = context.store.gc_count()
        self.blocks = Staging(context.store.blocks, locked=False)
        # What reading a source had to say, and that must not be stored with its state.
        self.warnings: list[str] = []

    def reader(self, holding: Holding) -> StateReader:
        return StateReader(self.blocks, holding)

    def scratch(self) -> "Staged":
        """Room for blocks that are never stored, from which these can be read too."""
        scratch = Staged(self._context)
        scratch.blocks = Staging(self.blocks.reader(), locked=False)
        return scratch

    def only(self, holding: Holding) -> "Staged":
        """Return a staging of one holding, without the blocks that were staged beside it."""
        kept = Staged(self._context)
        for _, block in intact(walk(self.blocks.reader(), roots_of([holding]), set())):
            kept.blocks.put(block.data)
        return kept

    @contextmanager
    def committing(self, *holdings: Holding) -> Iterator[Transaction]:
        """A transaction in which the blocks are stored, and all of `holdings` is known to be."""
        store = self._context.store
        with transaction(self._context) as work:
            if store.gc_count() == self._gc_count:
                self.blocks.store(store.database)
            else:
                self._store_after_gc(holdings)
            yield work

    def _store_after_gc(self, holdings: tuple[Holding, ...]) -> None:
        store = self._context.store
        with self.minding_gc():
            self.blocks.require_bases()
            self.blocks.store(store.database)
            require_intact(walk(store.blocks.fresh(), roots_of(holdings), set()))

    @contextmanager
    def minding_gc(self) -> Iterator[None]:
        """What looks like damage after a gc may be data that nothing held any longer."""
        try:
            yield
        except SnapshotCorrupted as error:
            if self._context.store.gc_count() == self._gc_count:
                raise
            raise Overtaken(
                "A gc removed data that this was about to reuse. Nothing was changed.",
                hint="Try again.",
            ) from error
