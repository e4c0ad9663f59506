"""Checking that some files, and the reading of them, follow their format's `LineRules`."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence

from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.line_rules import LineRules

MAX_LINE_BYTES = 16 * 1024 * 1024
_BLOCK_BYTES = 64 * 1024


def follows_rules(rules: LineRules, files: Sequence[InputFile], reading: Reading) -> bool:
    return (
        not reading.has_merged_lines
        and rules.accepts(reading.layout, reading.warnings)
        and lines_pass(rules, files)
    )


def lines_pass(rules: LineRules, files: Sequence[InputFile]) -> bool:
    """Return whether each file is UTF-8, and all of its lines pass its check."""
    return all(map(_file_passes, rules.checks, files))


def _file_passes(check: Callable[[bytes], bool], file: InputFile) -> bool:
    if json.detect_encoding(file.head) not in ("utf-8", "utf-8-sig"):
        return False

    with file.open() as stream:
        stream.seek(len(BOM_UTF8) if file.head.startswith(BOM_UTF8) else 0)
        while block := stream.read(_BLOCK_BYTES):
            rest = stream.readline(MAX_LINE_BYTES)
            lines = block + rest
            is_ended = lines.endswith(b"\n")
            if len(rest) == MAX_LINE_BYTES or not check(lines if is_ended else lines + b"\n"):
                return False
    return True
