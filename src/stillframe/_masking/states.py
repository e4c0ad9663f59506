"""Masking a whole state, on its way in from a source or out to a target."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stillframe._masking.records import RecordMasker, id_sources, identifying_paths
from stillframe._masking.rules import Masking, recorded
from stillframe._masking.values import Hidden, ValueMasker
from stillframe._records import roots
from stillframe._records.bulk import build_state
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._sources import additions
from stillframe._sources.files.interface import ADDITIONS_NOTE, Reading
from stillframe._sources.files.rdf.counting import RDF_FORMAT_NAMES
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding


def record_masker(
    values: ValueMasker, extras: roots.Extras, *, hides_ids: bool = False
) -> RecordMasker:
    """Return the masker for a state's records. It hides ids that come from a masked field."""
    sources = id_sources(extras.keyed_by, extras.options)
    hides_ids = hides_ids or bool(identifying_paths(values, sources))
    return RecordMasker(values, hides_ids=hides_ids, is_rdf=extras.format in RDF_FORMAT_NAMES)


def masked_extras(values: ValueMasker, extras: roots.Extras) -> roots.Extras:
    """Return masked extras, without warnings and unknown fields, which may quote anything."""
    layout = {name: it for name, it in extras.layout.items() if name != ADDITIONS_NOTE}
    layout = values.value(layout, values.nowhere, [])
    return replace(extras, layout=layout, warnings=[], unknown={}, masking=recorded(values.rules))


class StateMasker:
    """Masks states, and tracks which masked fields match nothing. `rules` must have their key."""

    def __init__(self, rules: Masking) -> None:
        self._values = ValueMasker(rules)
        self._unmatched = set(rules.fields)

    def from_source(
        self, records: Iterable[Record], reading: Reading, format: str, unstored: list[str]
    ) -> Iterator[Record]:
        """Yield a source's records, masked.

        After the last one, the layout is masked too, and the source's warnings move to `unstored`.
        """
        masker = None
        for record in records:
            # `reading.keyed_by` is known only once the first record has been read.
            masker = masker or self._masker(
                roots.Extras(
                    format=format, keyed_by=reading.keyed_by, options=dict(reading.options)
                )
            )
            yield self._masked(masker, record, is_rekeyed=False)

        values = self._values
        reading.layout = values.value(reading.layout, values.nowhere, [])
        unstored += (*map(values.redacted, reading.warnings), *self.warnings())
        reading.warnings.clear()

    def warnings(self) -> list[str]:
        return [f"The masked field {path} matched nothing." for path in sorted(self._unmatched)]

    def holding(self, blocks: Blocks, clear: StateReader) -> Holding:
        """Build a masked copy of a state, without its original files, and return its holding."""
        extras = masked_extras(self._values, clear.extras)
        return holding_of_records(blocks, self.records(clear), extras)

    def records(self, clear: StateReader) -> Iterator[Record]:
        extras = clear.extras
        masker = self._masker(extras)
        for collection in additions.without_any(clear).state:
            for record in clear.records(collection):
                yield self._masked(masker, record, is_rekeyed=bool(extras.key))

    def _masker(self, extras: roots.Extras) -> RecordMasker:
        sources = id_sources(extras.keyed_by, extras.options)
        self._unmatched -= identifying_paths(self._values, sources)
        return record_masker(self._values, extras)

    def _masked(self, masker: RecordMasker, record: Record, *, is_rekeyed: bool) -> Record:
        hidden: Hidden = []
        masked = masker.record(record, hidden, is_rekeyed=is_rekeyed)
        for paths, _ in hidden:
            self._unmatched -= paths
        return masked


def holding_of_records(blocks: Blocks, records: Iterable[Record], extras: roots.Extras) -> Holding:
    built = build_state(blocks, records, None)
    extras = replace(extras, incoming=built.incoming, local_ids=built.local_ids)
    return Holding(roots.put_state(blocks, built.state), None, roots.put_extras(blocks, extras))
