"""Reading a source into staged blocks."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import IO, TYPE_CHECKING, Any, NamedTuple, cast

from stillframe._core import recorded_locations
from stillframe._core.context import PROGRESS_RECORDS, Context
from stillframe._core.staged_work import Staged
from stillframe._core.transaction import Overtaken
from stillframe._errors import SnapshotCorrupted, SourceError, with_hint
from stillframe._masking.incoming import masked_records
from stillframe._operations.capture import parallel
from stillframe._operations.capture.changed_lines import LineReader
from stillframe._operations.capture.hashing_stream import HashingStream
from stillframe._operations.capture.members import (
    Digests,
    Members,
    digests_of,
    files_below,
    files_in,
    unreadable_as_error,
)
from stillframe._operations.capture.rule_checks import follows_rules
from stillframe._records import roots
from stillframe._records.bulk import Built, build_from_rows, build_state
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._records.rekey import rekeyed
from stillframe._records.walk import roots_of
from stillframe._sources import corrections, registry
from stillframe._sources.files.interface import CORRECTED_NOTE, InputFile, Memo, Reading
from stillframe._sources.files.line_rules import NeedsFullRead
from stillframe._sources.files.salvage import CUT_HINT, LINES_HINT
from stillframe._sources.live.interface import ChangedWhileReading, LiveSource
from stillframe._storage.background import in_background
from stillframe._storage.features import DECODED_CHUNKS
from stillframe._storage.file_marks import marks_at
from stillframe._storage.rows import Holding, SourceRow, VersionRow
from stillframe._tree.chunks import put_bytes

if TYPE_CHECKING:
    from stillframe._operations.capture.parallel.workers import Workers

_DATABASE_ATTEMPTS = 3
# In a smaller file, decoding base64 saves too little to be worth a feature.
_MIN_DECODED_BYTES = 256 * 1024


class SourceReader(NamedTuple):
    """Reads one source.

    `previous` is a similar version. New blocks may be stored as patches of its blocks, and files
    or lines that it has already are not parsed again. What a reader guessed for it, or else for
    the state `like`, it guesses again. `workers` may have been started for this reading.
    """

    context: Context
    staged: Staged
    source: SourceRow
    previous: VersionRow | None
    like: StateReader | None = None
    workers: "Workers | None" = None

    def files(
        self,
        files: Members,
        digests: Digests | None = None,
        *,
        salvage: bool = False,
        memo: Memo | None = None,
        to_edit: bool = False,
    ) -> Holding:
        """Stage records and originals. Raise `Overtaken` if the files change meanwhile.

        `digests` are those of the files, if the caller has looked at them already. With `to_edit`,
        an earlier reading of the same bytes is used only if it is today's too.
        """
        digests = self._first_digests(files) if digests is None else digests
        if self.previous and self._is_unchanged(digests):
            is_current = corrections.is_corrected(self.staged.reader(self.previous.holding))
            if is_current or not (to_edit and self._was_misread(files)):
                return self.previous.holding

        with unreadable_as_error(files.values()), _refusing_writes(files), self._offering_head():
            is_plain_read = not salvage and memo is None
            by_line = LineReader.of(self.staged, self.source, files) if is_plain_read else None
            if by_line is None:
                holding, _ = self._parsed_in_full(files, salvage=salvage, memo=memo)
                return self._with_originals(holding, files, digests)

            with suppress(NeedsFullRead):
                return self._changed_lines(by_line, files, digests)
            return self._all_lines(by_line, files, digests)

    @contextmanager
    def _offering_head(self) -> Iterator[None]:
        """Add a restore to the hint about a damaged file, if an earlier version has that file."""
        try:
            yield
        except SourceError as error:
            last = self.previous.source if self.previous else None
            is_kept = last and recorded_locations.is_same_place(self.context, last, self.source)
            if is_kept and error.hint in (CUT_HINT, LINES_HINT):
                error.hint = f"`repo.restore('head')` puts back the last good file. {error.hint}"
            raise

    def _first_digests(self, files: Members) -> Digests:
        """Hash the files on another core, while this one checks what a read by line builds on."""
        digests = in_background(partial(digests_of, files))
        has_line_rules = registry.format_named(self.source.format).line_rules is not None
        if self.previous and has_line_rules and self.source.keeps_originals:
            self._is_intact(self.previous.holding)
        return digests()

    def _changed_lines(self, by_line: LineReader, files: Members, digests: Digests) -> Holding:
        previous = self.previous_reader()
        if previous is None or not by_line.can_build_on(self.context, previous.holding):
            raise NeedsFullRead
        # A full read proves that each block which it reuses is stored intact. So must this.
        if not self._is_intact(previous.holding):
            raise NeedsFullRead
        return by_line.read_changes(previous, self._originals(files, digests, self.source.format))

    def _all_lines(self, by_line: LineReader, files: Members, digests: Digests) -> Holding:
        """Read the files in full, and mark the holding if the next reading can build on it."""
        try:
            holding, reading = self._parsed_in_parallel(by_line, files, digests)
            is_regular = not reading.has_merged_lines
        except NeedsFullRead:
            holding, reading = self._parsed_in_full(files, salvage=False, memo=None)
            is_regular = follows_rules(by_line.rules, by_line.files, reading)
            holding = self._with_originals(holding, files, digests)

        if is_regular:
            by_line.mark(holding)
        return holding

    def _with_originals(self, holding: Holding, files: Members, digests: Digests) -> Holding:
        """Read the files for the last time, which also shows whether they changed meanwhile."""
        if self.source.keeps_originals:
            return holding._replace(originals=self._originals(files, digests, self.source.format))
        if digests_of(files) != digests:
            raise changed_error()
        return holding

    def _parsed_in_parallel(
        self, by_line: LineReader, files: Members, digests: Digests
    ) -> tuple[Holding, Reading]:
        if not (worker_count := parallel.worker_count(it.path for it in by_line.files)):
            raise NeedsFullRead

        from stillframe._operations.capture.parallel.gathering import ParallelReader

        reading = Reading(options=dict(self.source.options))
        if self._was_misread(files):
            reading.layout[CORRECTED_NOTE] = True
        with closing(ParallelReader(self.source.format, by_line.rules, reading)) as reader:
            reader.read(by_line.files, worker_count, self._report_records, self.workers)
            self.context.progress("Building the state", 0, None)
            # These come first, so that another core packs them while this one builds the trees.
            originals = self._originals(files, digests, self.source.format)
            built = build_from_rows(self.staged.blocks, reader.rows, self.previous_reader())
        return self._holding(built, reading, [])._replace(originals=originals), reading

    def _parsed_in_full(
        self, files: Members, *, salvage: bool, memo: Memo | None
    ) -> tuple[Holding, Reading]:
        source = self.source
        file_format = registry.format_named(source.format)
        reading = Reading(options=dict(source.options), key=source.key, salvage=salvage)
        # A memo's records are shared, so they are not handed to a masker.
        reading.memo = None if source.masking else memo
        reading.additions = () if source.masking or source.key else None
        reading.earlier_layout = self._earlier_layout()
        if file_format.write is None and not source.keeps_originals:
            reading.warn(
                f"The file itself is not kept, and the format {source.format} has no writer. So"
                " this version can be exported in another format, but not restored whole."
            )
        with unreadable_as_error(files.values()), _explaining_failed_salvage(source, reading):
            if self._was_misread(files):
                reading.layout[CORRECTED_NOTE] = True
            records = file_format.read(sorted(files.values(), key=lambda file: file.name), reading)
            records = self._masked(records, reading)
            if source.key:
                records = rekeyed(records, source.key, reading.warn)
            return self._records(records, reading, list(source.key)), reading

    def _earlier_layout(self) -> Mapping[str, Any]:
        last = self.previous.source if self.previous else None
        is_elsewhere = last and not recorded_locations.is_same_place(
            self.context, last, self.source
        )
        like = self.like or (None if is_elsewhere else self.previous_reader())
        return like.extras.layout if like and like.extras.format == self.source.format else {}

    def _was_misread(self, files: Members) -> bool:
        file_format = registry.format_named(self.source.format)
        return file_format.was_misread(list(files.values()), dict(self.source.options))

    def records(self, records: Iterator[Record], layout: dict[str, Any]) -> Holding:
        """Stage records that already go by the source's key."""
        key = list(self.source.key)
        reading = Reading(options=dict(self.source.options), keyed_by=", ".join(key) or "path")
        reading.layout = layout
        return self._records(self._masked(records, reading), reading, key)

    def former_members(self) -> Members:
        """Return the files that were members last time, even if now too damaged to recognise."""
        source, last = self.source, self.previous.source if self.previous else None
        if source.kind != "folder" or last is None or last[:3] != source[:3]:
            return {}

        previous = self.previous_reader()
        originals = previous.originals if previous else None
        names = {file.name for file in originals.files} if originals else set()
        folder = recorded_locations.path_of(self.context, source.locations[0])
        inside = files_in(folder) if folder.is_dir() else []
        former = [file for file in inside if file.name in names]
        if any("/" in name for name in names):
            former += files_below(folder, registry.format_named(source.format))
        return {file.name: file for file in former}

    def bytes_alone(self, files: Members, digests: Digests) -> Holding:
        """Stage the files as originals, without parsing them."""
        return roots.EMPTY._replace(originals=self._originals(files, digests, None))

    def database(self, database: LiveSource) -> Holding:
        """Stage a database's records, starting again if it is written to meanwhile.

        The last attempt accepts such writes, with a warning.
        """
        for _ in range(_DATABASE_ATTEMPTS - 1):
            with suppress(ChangedWhileReading):
                return self._database(database, salvage=False)
        return self._database(database, salvage=True)

    def _database(self, database: LiveSource, *, salvage: bool) -> Holding:
        reading = Reading(options=dict(self.source.options), salvage=salvage)
        records = self._masked(database.read(reading, self.source.key), reading)
        return self._records(records, reading, [])

    def _masked(self, records: Iterator[Record], reading: Reading) -> Iterator[Record]:
        key = self.context.mask_key
        return masked_records(records, self.source, key, reading, self.staged.warnings)

    def _records(self, records: Iterable[Record], reading: Reading, key: list[str]) -> Holding:
        built = build_state(self.staged.blocks, self._counted(records), self.previous_reader())
        return self._holding(built, reading, key)

    def _holding(self, built: Built, reading: Reading, key: list[str]) -> Holding:
        blocks = self.staged.blocks
        extras = roots.Extras(
            incoming=built.incoming,
            local_ids=built.local_ids,
            format=self.source.format,
            layout=reading.layout,
            options=dict(reading.options),
            key=key,
            keyed_by=", ".join(key) or reading.keyed_by,
            warnings=[*reading.warnings, *built.warnings],
            masking=self.source.masking,
        )
        return Holding(roots.put_state(blocks, built.state), None, roots.put_extras(blocks, extras))

    def _counted(self, records: Iterable[Record]) -> Iterator[Record]:
        for count, record in enumerate(records):
            if not count % PROGRESS_RECORDS:
                self._report_records(count)
            yield record
        self.context.progress("Building the state", 0, None)

    def _report_records(self, count: int) -> None:
        self.context.progress("Reading records", count, None)

    def _originals(self, files: Members, digests: Digests, format: str | None) -> bytes:
        previous = self.previous_reader()
        earlier = previous.originals if previous else None
        similar = {file.name: file.root for file in earlier.files} if earlier else {}

        kept = []
        for name, file in files.items():
            with file.path.open("rb") as stream:
                seen = HashingStream(stream)
                content = cast(IO[bytes], seen)
                root = put_bytes(
                    self.staged.blocks,
                    content,
                    similar=similar.get(name),
                    base64_after=self._base64_after(file),
                    stored=self.staged.blocks.proved,
                )
            if seen.digest() != digests[name]:
                raise changed_error()
            kept.append(roots.OriginalFile(name, seen.size_bytes, seen.digest(), root))

        originals = roots.put_originals(self.staged.blocks, roots.Originals(format, tuple(kept)))
        if previous and previous.holding.originals:
            self.staged.earlier_originals[originals] = previous.holding.originals
        return originals

    def _base64_after(self, file: InputFile) -> bytes | None:
        marker = registry.format_named(self.source.format).base64_after(file.name)
        if marker is None or file.path.stat().st_size < _MIN_DECODED_BYTES:
            return None
        self.staged.features.add(DECODED_CHUNKS)
        return marker

    def _is_unchanged(self, digests: Digests) -> bool:
        """Return whether the previous version is intact, and read these bytes in the same way."""
        previous, source = self.previous_reader(), self.source
        if previous is None or previous.originals is None or not source.keeps_originals:
            return False

        originals, extras = previous.originals, previous.extras
        read_then = (originals.format, extras.key, extras.options)
        if read_then != (source.format, list(source.key), dict(source.options)):
            return False
        if {file.name: file.sha256 for file in originals.files} != digests:
            return False
        return self._is_intact(previous.holding)

    def _is_intact(self, holding: Holding) -> bool:
        try:
            self.staged.require_intact(holding)
        except SnapshotCorrupted:
            return False
        return True

    def previous_reader(self) -> StateReader | None:
        """Return a reader of the previous version, or None if it is missing or has a bad root."""
        if self.previous is None:
            return None
        try:
            for root in roots_of([self.previous.holding]):
                self.staged.blocks.get(root)
        except SnapshotCorrupted:
            return None
        return self.staged.reader(self.previous.holding)


@contextmanager
def _refusing_writes(files: Members) -> Iterator[None]:
    """Raise `Overtaken` if a file is written between its parsing and its last hashing.

    Hashes from before and after cannot show that: a program that saves the same bytes again
    empties the file first, so the parser may have seen only its start.
    """
    before = [marks_at(file.path) for file in files.values()]
    yield
    if [marks_at(file.path) for file in files.values()] != before:
        raise changed_error()


@contextmanager
def _explaining_failed_salvage(source: SourceRow, reading: Reading) -> Iterator[None]:
    """Add a hint to a `SourceError` that `salvage=True` could not avoid."""
    try:
        yield
    except SourceError as error:
        if not reading.salvage:
            raise
        raise SourceError(
            with_hint(
                str(error), f"`salvage=True` cannot get past this in the format {source.format}."
            ),
            hint=error.hint,
        ) from error


def changed_error() -> Overtaken:
    return Overtaken(
        "The source changed while it was being read. Nothing was stored.",
        hint="Try again when its writer has finished, or use `repo.watch()`.",
    )
