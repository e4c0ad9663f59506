"""Reading files by parsing only the lines that changed since an earlier version.

The format's own reader reads an excerpt of the old files and one of the new, and the difference
between their records is applied to the old state. The result is exactly what a full read gives,
or else `NeedsFullRead` is raised.

That needs the old holding to be just what today's reader gives for its originals, under the
format's `LineRules`. Its mark says so: a hash of the holding, the settings and the reader's code,
noted when it was read. A version that was salvaged, erased, pulled or read by other code has none.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

from stillframe._core import reading_marks
from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._errors import InvalidInput, SnapshotCorrupted
from stillframe._operations.capture.excerpt_edits import Encoded, edited, encoded
from stillframe._operations.capture.excerpts import excerpts
from stillframe._operations.capture.members import Members
from stillframe._operations.capture.reading_code import code_digest
from stillframe._operations.capture.rule_checks import follows_rules
from stillframe._records import roots
from stillframe._records.reader import StateReader
from stillframe._sources import registry
from stillframe._sources.files.gzipped import is_gzip
from stillframe._sources.files.interface import Excerpt, Reading
from stillframe._sources.files.line_rules import LineRules, NeedsFullRead
from stillframe._storage.rows import Holding, SourceRow
from stillframe._values.encoding import encode

# Smaller files are read in full just as quickly.
MIN_BYTES = 256 * 1024
# So are files whose excerpts are more than this share of them. Excerpts are held in memory, too.
MAX_EXCERPT_SHARE = 0.25
_MAX_EXCERPT_BYTES = 16 * 1024 * 1024
_MARK_BYTES = 16

# A full read explains these with the right line, or heals the damage.
_FAILURES = (InvalidInput, RecursionError, SnapshotCorrupted)


class LineReader:
    """Reads one source's files by line, and marks the readings that the next one can build on."""

    def __init__(self, staged: Staged, source: SourceRow, files: Members, rules: LineRules) -> None:
        self._staged, self._source, self.rules = staged, source, rules
        self._members = dict(sorted(files.items(), key=lambda item: item[1].name))
        self.files = list(self._members.values())

    @classmethod
    def of(cls, staged: Staged, source: SourceRow, files: Members) -> "LineReader | None":
        """Return None for a source that is always read in full."""
        rules_for = registry.format_named(source.format).line_rules
        if rules_for is None or source.masking or source.key or not source.keeps_originals:
            return None

        ordered = sorted(files.values(), key=lambda file: file.name)
        if sum(file.path.stat().st_size for file in ordered) < MIN_BYTES or not code_digest():
            return None
        rules = (
            None
            if any(is_gzip(it.path) for it in ordered)
            else rules_for(ordered, dict(source.options))
        )
        return cls(staged, source, files, rules) if rules else None

    def can_build_on(self, context: Context, holding: Holding) -> bool:
        return self._mark(holding) in reading_marks.recent(context.store)

    def mark(self, holding: Holding) -> None:
        """Note that a holding is what its originals give, and that they follow the rules."""
        self._staged.reading_marks[holding] = self._mark(holding)

    def read_changes(self, previous: StateReader, originals: bytes) -> Holding:
        """Return the holding of the files, whose bytes have been staged as `originals`.

        The caller has proved that all the blocks of `previous` are intact.
        """
        blocks = self._staged.blocks
        try:
            if not self.rules.accepts(previous.extras.layout, previous.extras.warnings):
                raise NeedsFullRead
            old_texts, new_texts = self._excerpts(
                previous, roots.originals_of(blocks.get(originals))
            )
            (old, old_reading), (new, new_reading) = self._read(old_texts), self._read(new_texts)
            if old_reading != new_reading:
                raise NeedsFullRead

            holding = edited(blocks, previous, old, new, self.rules)._replace(originals=originals)
        except _FAILURES as error:
            raise NeedsFullRead from error

        self.mark(holding)
        return holding

    def _excerpts(self, previous: StateReader, now: roots.Originals) -> list[Sequence[bytes]]:
        """Return the old excerpts and the new ones, in the order of the files."""
        assert previous.originals is not None
        old, new = ({it.name: it.root for it in side.files} for side in (previous.originals, now))
        room = min(MAX_EXCERPT_SHARE * sum(it.size_bytes for it in now.files), _MAX_EXCERPT_BYTES)

        pairs = []
        for name in self._members:
            pairs.append(excerpts(self._staged.blocks, old[name], new[name], self.rules.head_lines))
            room -= max(map(len, pairs[-1]))
            if room < 0:
                raise NeedsFullRead
        return list(zip(*pairs, strict=True))

    def _read(self, texts: Sequence[bytes]) -> tuple[Counter[Encoded], Reading]:
        reading = Reading(options=dict(self._source.options))
        files = [
            Excerpt(it.name, it.path, text) for it, text in zip(self.files, texts, strict=True)
        ]
        records = encoded(registry.format_named(self._source.format).read(files, reading))
        if not follows_rules(self.rules, files, reading):
            raise NeedsFullRead
        return records, reading

    def _mark(self, holding: Holding) -> bytes:
        source, names = self._source, [[name, it.name] for name, it in self._members.items()]
        settings = [source.format, dict(source.options), names]
        reader = [code_digest(), sys.version, self.rules.parser]
        return sha256(encode([reader, settings, list(holding)])).digest()[:_MARK_BYTES]
