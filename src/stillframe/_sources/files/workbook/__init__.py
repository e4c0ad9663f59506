"""Node and edge sheets in an Excel workbook. Their headers mean what a CSV file's do."""

from contextlib import suppress
from functools import lru_cache

from stillframe._errors import StillframeError
from stillframe._sources.files.interface import FileFormat, InputFile, on_use
from stillframe._sources.files.tables import plain

_SUFFIXES = (".xlsx", ".xlsm")
_REMEMBERED_FILES = 32
_TEXT_OPTIONS = ("separator", "encoding", "quotes")


def _recognises(file: InputFile) -> int:
    # Excel keeps a small file with such a name beside a workbook that is open.
    if file.suffix not in _SUFFIXES or file.name.startswith("~$"):
        return 0
    return _score(file, file.path.stat().st_size, file.path.stat().st_mtime_ns)


@lru_cache(_REMEMBERED_FILES)
def _score(file: InputFile, *version: object) -> int:
    """Score one version of a workbook. Opening it is slow, and it is asked about several times."""
    with suppress(StillframeError):
        return 1 + bool(on_use(f"{__name__}.reader", "has_tables")(file))
    return 1


FORMAT = FileFormat(
    name="xlsx",
    recognises=_recognises,
    read=on_use(f"{__name__}.reader", "read"),
    splice=on_use(f"{__name__}.splicer", "splice"),
    without_leftovers=on_use(f"{__name__}.leftovers", "without_unused_strings"),
    merge_rules=plain.FORMAT.merge_rules,
    warnings_of_merge=plain.FORMAT.warnings_of_merge,
    suffixes=_SUFFIXES,
    shares_suffixes=True,
    is_binary=True,
    is_often_a_copy=True,
    options={
        **{name: text for name, text in plain.FORMAT.options.items() if name not in _TEXT_OPTIONS},
        "sheets": "The sheets to read, with commas. By default, all that hold nodes or edges.",
    },
)
