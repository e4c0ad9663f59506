"""A SPARQL endpoint, which implements `LiveSource`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain

from stillframe._errors import InvalidInput
from stillframe._records.record import Record, RecordChange
from stillframe._records.spill import SpillMap
from stillframe._sources.files.interface import Content, Reading
from stillframe._sources.files.rdf.merge_rules import RdfRules
from stillframe._sources.files.rdf.options import base_in
from stillframe._sources.files.rdf.triples import triples_of
from stillframe._sources.live.interface import (
    LiveSource,
    Translation,
    WriteProgress,
    report_change_while_reading,
)
from stillframe._sources.live.sparql.client import SparqlClient
from stillframe._sources.live.sparql.dataset import SCRATCH, Contents, Dataset
from stillframe._sources.live.sparql.quad_lines import QuadLines, canonical
from stillframe._sources.live.sparql.refusals import refusals_of
from stillframe._sources.live.sparql.writing import EndpointWriter

_BATCH_QUADS = 50_000


class SparqlEndpoint(LiveSource):
    """One endpoint's dataset. `LiveSource` documents the public methods."""

    def __init__(
        self, location: str, credentials: Mapping[str, str], options: Mapping[str, str]
    ) -> None:
        batch = options.get("batch", str(_BATCH_QUADS))
        if not batch.isdecimal() or not int(batch):
            raise InvalidInput(f"The option batch is a number of quads, and {batch!r} is not.")

        self._client = client = SparqlClient(location, credentials, options.get("update"))
        self._location = location
        self._options = options
        self._base = base_in(options)
        self._dataset = Dataset(client, options.get("default-graph"))
        self._writer = EndpointWriter(client, self._dataset, int(batch))
        self._contents = Contents()
        self._asked = self._written = QuadLines()

    def read(self, reading: Reading, key: Sequence[str]) -> Iterator[Record]:
        self._contents = contents = self._dataset.read()
        if contents.is_paged and self._dataset.read().lines.differs_from(contents.lines):
            report_change_while_reading(self._location, reading)
        if contents.assumes_union:
            reading.warn(
                "Every triple of the named graphs shows in the default graph too, so that is taken"
                " to be their union. The option default-graph, union or separate, settles it."
            )
        if contents.has_scratch:
            reading.warn(
                f"The graph {SCRATCH} is left out. It is from a write that has not finished, and"
                " the next write removes it."
            )
        yield from contents.lines.records(reading)

    def translate(
        self, content: Content, notes: Translation, *, is_capture: bool
    ) -> Iterator[Record]:
        rules = RdfRules()

        def lines() -> Iterator[str]:
            for collection in content.counts:
                others = 0
                for record in content.records(collection):
                    others += rules.statements(record) is None
                    yield from self._lines_of(record)
                if others:
                    notes.losses.append(
                        f"{others:,} {collection} are not RDF, and would read back as triples"
                    )

        return self._records_of(canonical(lines(), self._location))

    def refusals(self, changes: Iterable[RecordChange]) -> list[str]:
        lines = (it for old, new in changes for it in self._lines_of(old) ^ self._lines_of(new))
        return refusals_of(lines, self._client)

    def apply(self, changes: Iterable[RecordChange], progress: WriteProgress | None) -> list[str]:
        removed, added = QuadLines(), QuadLines()
        for old, new in changes:
            old_lines, new_lines = self._lines_of(old), self._lines_of(new)
            for line in old_lines - new_lines:
                removed.add(line)
            for line in new_lines - old_lines:
                added.add(line)

        self._asked = QuadLines(chain(self._contents.lines.without(removed), added))
        # Masking can leave labels that no longer follow from what is said about their nodes.
        wanted = canonical(self._asked, self._location)
        self._written, warnings = self._writer.write(
            self._contents, wanted, progress, lossy=self.accepts_losses
        )
        return warnings

    def side_effects(self) -> Iterator[RecordChange]:
        if self._asked.differs_from(self._written):
            yield from (RecordChange(it, None) for it in self._only_in(self._asked, self._written))
            yield from (RecordChange(None, it) for it in self._only_in(self._written, self._asked))

    def _only_in(self, lines: QuadLines, other: QuadLines) -> Iterator[Record]:
        with closing(SpillMap()) as known:
            for record in self._records_of(other):
                known[repr(record)] = 1
            yield from (it for it in self._records_of(lines) if not known.get(repr(it)))

    def _records_of(self, lines: QuadLines) -> Iterator[Record]:
        return lines.records(Reading(options=self._options))

    def _lines_of(self, record: Record | None) -> set[str]:
        return set(map("\t".join, triples_of(record, self._base))) if record else set()
