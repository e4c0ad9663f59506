"""What a format promises about its lines, so that parts of a file can be parsed by themselves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stillframe._records.record import Fields


class NeedsFullRead(Exception):
    """Some lines alone do not show for certain what a full read would give."""


@dataclass(frozen=True, kw_only=True)
class LineRules:
    """The rules for some UTF-8 files, as they are now.

    They bind a reading in which every line passes its file's check, `accepts` holds, and the reader
    has not set `Reading.has_merged_lines`. In such a reading:

    - A line gives the same records wherever it stands below the first `head_lines`.
    - The layout and the warnings depend only on those first lines, on the last line that holds a
      letter or a digit, and on the union of what each line adds to them.
    - The format's `was_misread` is the same for all files whose layouts are accepted.

    `checks` has one for each file, in name order. It is given whole lines with their line feeds,
    and passes them only if none can continue another or be continued. `accepts` is given the layout
    and the warnings, and refuses any that depend on the order or the position of lines.

    `combine` is for a record that is made of several lines. It is given a key, the value that the
    key had, and the values that some of the old lines and their replacements give by themselves.
    It returns the new value, or raises `NeedsFullRead`. `join` goes with it. It is given the values
    that several parts of a file give for one key, and returns that of the whole file, and whether
    a line was repeated. These two stay true even if the reader has merged lines.

    With `implies_entities`, the entities are just the ends of the relationships. `parser` names the
    version of any package that parses.
    """

    checks: Sequence[Callable[[bytes], bool]]
    accepts: Callable[[Mapping[str, Any], Sequence[str]], bool]
    head_lines: int = 16
    combine: Callable[[str, Fields | None, Fields | None, Fields | None], Fields | None] | None = (
        None
    )
    join: Callable[[list[Fields]], tuple[Fields, bool]] | None = None
    implies_entities: bool = False
    parser: str = ""
