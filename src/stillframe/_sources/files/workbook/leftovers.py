"""Blanking the texts of a workbook that no cell uses any more."""

import io
import re
import zipfile
from itertools import count

from stillframe._sources.files.workbook.archive import repacked

_SHARED_STRINGS = "sharedStrings.xml"
_find_uses = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d+)"""
).findall
_STRING = re.compile(rb"<((?:\w+:)?)si\s*(?:/>|>.*?</\1si>)", re.DOTALL)


def without_unused_strings(workbook: bytes) -> bytes:
    """Empty each unused text. It keeps its place, since cells name their texts by number."""
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    parts = {name: archive.read(name) for name in archive.namelist()}
    sheets = (content for name, content in parts.items() if name.endswith(".xml"))
    used, numbers = {int(it) for sheet in sheets for it in _find_uses(sheet)}, count()

    def if_used(string: re.Match[bytes]) -> bytes:
        return string[0] if next(numbers) in used else b"<%ssi><%st/></%ssi>" % ((string[1],) * 3)

    for name in parts:
        if name.endswith(_SHARED_STRINGS):
            parts[name] = _STRING.sub(if_used, parts[name])
    return repacked(archive, parts)
