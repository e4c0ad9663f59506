"""Writing a workbook again with some sheets edited. Every other part keeps its bytes."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence

from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.syntax.source_text import edited
from stillframe._sources.files.syntax.xml_spans import XmlSpan
from stillframe._sources.files.workbook.grids import content_of
from stillframe._sources.files.workbook.sheet_xml import SheetChanges, SheetXmlEditor

_WORKBOOK = "xl/workbook.xml"
_CALCULATION_CHAIN = "xl/calcChain.xml"
_MENTIONS_OF_CHAIN = ("[Content_Types].xml", "xl/_rels/workbook.xml.rels")

# A formula in a cell, a chart or a rule; a pivot table's range; a name that the user has defined.
_find_reference = re.compile(
    rb"<(?:\w+:)?(?:(?:f|formula\d?|worksheetSource)[ >]|definedName (?![^>]*_xlnm\.))"
).search
_chain_element = re.compile(rb"<[^<>]*calcChain\.xml[^<>]*/>")


def edited_archive(file: InputFile, sheets: Sequence[SheetChanges]) -> bytes:
    archive = zipfile.ZipFile(content_of(file))
    parts = {name: archive.read(name) for name in archive.namelist()}
    has_references = any(_find_reference(it) for name, it in parts.items() if name.endswith(".xml"))

    for changes in sheets:
        editor = SheetXmlEditor(parts[changes.grid.part], changes, may_shift=not has_references)
        parts[changes.grid.part] = editor.edited()
    if has_references:
        _ask_for_recalculation(parts)

    return repacked(archive, parts)


def repacked(archive: zipfile.ZipFile, parts: Mapping[str, bytes]) -> bytes:
    """Return an archive that has these parts, with the order and the times that they had."""
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as target:
        for entry in archive.infolist():
            if entry.filename in parts:
                target.writestr(entry, parts[entry.filename])
    return result.getvalue()


def _ask_for_recalculation(parts: dict[str, bytes]) -> None:
    """Have Excel recalculate, since saved results may be stale now.

    The calculation chain is removed: Excel makes a new one, but rejects one that is wrong.
    """
    if parts.pop(_CALCULATION_CHAIN, None):
        for name in parts.keys() & _MENTIONS_OF_CHAIN:
            parts[name] = _chain_element.sub(b"", parts[name])

    for element in XmlSpan.root(parts[_WORKBOOK]).children if _WORKBOOK in parts else ():
        if element.local_name == "calcPr":
            edit = element.set_attribute("fullCalcOnLoad", b"1")
            parts[_WORKBOOK] = edited(parts[_WORKBOOK], [edit])
