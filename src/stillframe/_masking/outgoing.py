"""Masking on the way out: what readers are shown, and what a masked export holds.

This and `incoming.py` are the only ways into the package. The maskers are imported when they are
first needed, since most commands mask nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from stillframe._masking.settings import CHECKED, READERS, TOPIC
from stillframe._masking.settings import nameless_damage as nameless_damage
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._storage.blocks import Blocks, BlockSource
from stillframe._storage.rows import Holding
from stillframe._storage.store import Store

if TYPE_CHECKING:
    from stillframe._masking.readers.reader_store import ReaderStore
    from stillframe._masking.rules import Masking

Key = str | bytes | None

# The topic and name of the note that holds the rules for readers.
RULES_NOTE = (TOPIC, READERS)


def store_for_readers(store: Store, key: Key, lenses: dict[str, Any]) -> Store:
    from stillframe._masking.readers.reader_store import ReaderStore

    return ReaderStore(store, key, lenses)


def is_masking(store: Store) -> bool:
    return store is not store.unmasked and cast("ReaderStore", store).lens is not None


def follow_rules(store: Store) -> bool:
    """Make a store for readers load the rules as they are now. Return whether there are any."""
    return cast("ReaderStore", store).refresh()[0] is not None


def fix_rules(store: Store, record: str | None) -> None:
    """Give a store for readers the rules that it is to keep, for a login of one request."""
    if store is not store.unmasked:
        cast("ReaderStore", store).fix_rules(record)


def state_reader(store: Store, blocks: BlockSource, holding: Holding) -> StateReader:
    """Return a reader of a holding that `store` gave, which is masked if that store is."""
    lens = None if store is store.unmasked else cast("ReaderStore", store).lens
    return lens.reader(blocks, holding) if lens else StateReader(blocks, holding)


def notes_for_rules(
    store: Store, rules: Masking | None, key: Key
) -> tuple[dict[tuple[str, str], Any], tuple[str, ...]]:
    """Try rules for readers on the history. Return the notes that set them, and warnings.

    A note of None is to be removed.
    """
    if rules is None:
        return {(TOPIC, CHECKED): None, RULES_NOTE: None}, ()

    from stillframe._masking.readers.id_leak_check import IdLeakCheck
    from stillframe._masking.rules import recorded, with_key
    from stillframe._masking.states import StateMasker
    from stillframe._masking.values import ValueMasker

    rules = with_key(rules, key)
    leak_check, masker = IdLeakCheck(store, ValueMasker(rules)), StateMasker(rules)
    if rules.fields:
        heads = map(store.versions.head, store.versions.timelines())
        for holding in {head.holding if head else EMPTY for head in heads}:
            for _ in masker.records(StateReader(store.blocks, holding)):
                pass
        leak_check.check_new_versions()
    return {(TOPIC, CHECKED): leak_check.note(), RULES_NOTE: recorded(rules)}, tuple(
        masker.warnings()
    )


def exported(
    blocks: Blocks, state: StateReader, rules: Masking | None, key: Key
) -> tuple[Holding, list[str]]:
    """Build the state that an export holds among `blocks`. Return it, and warnings.

    Without `rules`, it holds just what `state` shows, which is already masked for a reader.
    """
    from stillframe._masking.rules import with_key
    from stillframe._masking.states import StateMasker, holding_of_records

    if rules is None:
        records = (record for name in state.state for record in state.records(name))
        return holding_of_records(blocks, records, state.extras), []

    masker = StateMasker(with_key(rules, key))
    return masker.holding(blocks, state), masker.warnings()


def without_derived_ids(
    blocks: Blocks, state: StateReader, format: str, *, is_keyed: bool
) -> StateReader:
    """Return a masked state without the ids that a reader derives from the masked content."""
    from stillframe._masking import derived_ids

    return derived_ids.without_derived_ids(blocks, state, format, is_keyed=is_keyed)
