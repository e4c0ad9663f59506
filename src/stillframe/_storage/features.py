"""The format of a repository, a remote or an archive, and the features that it requires.

A new field that an older release may safely carry along needs no feature. Anything that such a
release would misread does: add its name to `KNOWN_FEATURES`, and call `store.features.add` in the
transaction that first stores it. Pushes, pulls and archives pass the list on.

Format 2 is format 1 with a list of features. The number is raised along with the first feature,
because the earliest releases look only at the number.
"""

from collections.abc import Collection, Iterable

from stillframe._errors import SnapshotCorrupted, StorageError
from stillframe._storage.blocks import clear_every_cache
from stillframe._storage.database import Database, Row
from stillframe._storage.notes import Notes

# Some version has more than one parent.
MERGES = "merges"
# A timeline may have versions and no head.
DELETED_TIMELINES = "deleted-timelines"
# The versions of one timeline may lie on several lines.
BRANCHED_TIMELINES = "branched-timelines"
# Some original holds a run of base64 that is stored decoded.
DECODED_CHUNKS = "decoded-chunks"
# History was rewritten, so a copy from before must not be joined with it.
ERASURES = "erasures"
# Some chunk is stored as copies of the lines of another file.
LINE_COPIES = "line-copies"

KNOWN_FEATURES: frozenset[str] = frozenset(
    {DECODED_CHUNKS, MERGES, DELETED_TIMELINES, BRANCHED_TIMELINES, ERASURES, LINE_COPIES}
)

PLAIN_FORMAT = 1
FORMAT_WITH_FEATURES = 2

_NOTE = ("format", "features")
ERASURES_NOTE = (ERASURES, "all")
_SEAL = "(SELECT seal FROM notes WHERE topic = '{}' AND name = '{}')"
# Columns that change with the format and with each erasure. Any query can select them for `check`.
FORMAT_STAMP = (
    f"(SELECT version FROM format), {_SEAL.format(*_NOTE)}, {_SEAL.format(*ERASURES_NOTE)}"
)
STAMP_COLUMNS = 3


class RequiredFeatures:
    """The features that one repository requires."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._notes = Notes(database)
        self._accepted_stamp: Row = (PLAIN_FORMAT, None, None)

    def read(self) -> set[str]:
        """Return the features, or raise `StorageError` if this release lacks one."""
        rows = self._database.query("SELECT version FROM format")
        if len(rows) != 1:
            raise SnapshotCorrupted("The repository does not say which format it has.", hint=None)

        number = rows[0][0]
        is_known = number in (PLAIN_FORMAT, FORMAT_WITH_FEATURES)
        names = set(self._notes.get(*_NOTE) or ()) if is_known else set()
        require_readable("The repository", number, names)
        return names

    def to_pass_on(self) -> set[str]:
        """Return the features that a remote or an archive needs. It gets each block whole."""
        return self.read() - {LINE_COPIES}

    def check(self, stamp: Row) -> None:
        """Raise if, going by `FORMAT_STAMP`, a newer release has added what this one lacks.

        After an erasure, drop the blocks that this process has cached, so that none is served.
        """
        if stamp != self._accepted_stamp:
            self.read()
            if stamp[-1] != self._accepted_stamp[-1]:
                clear_every_cache()
            self._accepted_stamp = stamp

    def add(self, names: Collection[str]) -> None:
        """Require these features from now on. Call inside the transaction that uses them."""
        if names and not (required := self.read()).issuperset(names):
            require_readable("This change", FORMAT_WITH_FEATURES, names)
            self._notes.set(*_NOTE, sorted(required.union(names)))
            self._database.execute("UPDATE format SET version = ?", (FORMAT_WITH_FEATURES,))


def format_number(features: Collection[str]) -> int:
    return FORMAT_WITH_FEATURES if features else PLAIN_FORMAT


def require_readable(what: str, number: object, features: Iterable[str] = ()) -> None:
    """Raise `StorageError` unless this release knows the format and each of the features."""
    features = set(features)
    if unknown := sorted(features - KNOWN_FEATURES):
        problem = f"requires features that this release lacks: {', '.join(map(repr, unknown))}"
    elif number not in (PLAIN_FORMAT, format_number(features)):
        problem = f"has format {number!r}, in a form that this release does not know"
    else:
        return
    raise StorageError(
        f"{what} {problem}. Nothing was changed.", hint="Upgrade to a newer release of Stillframe."
    )
