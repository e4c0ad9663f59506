"""Parsing XML safely with lxml, and normalising the markup inside a value."""

import re
from typing import Any

from lxml import etree

from stillframe._errors import SourceError
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.syntax.xml_text import escape

# Entities of the document itself are expanded within libxml2's bound on amplification.
# `huge_tree` admits text of more than 10 MB. Leave `collect_ids` on: without it, libxml2 reads
# an outside DTD whatever `load_dtd` says.
PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "huge_tree": True,
    "remove_comments": True,
    "remove_pis": True,
}
BLANKS = " \t\r\n"

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def malformed(file: InputFile, error: Any) -> SourceError:
    """Return the error for a file in which lxml found bad syntax."""
    cause = re.sub(r", line \d+, column \d+.*", "", error.msg or "", flags=re.DOTALL)
    message = f"not well-formed XML: {cause.strip().rstrip('.')}"
    return file.error(message, line=error.lineno or None)


def canonical_content(element: Any) -> str:
    """Return the markup inside an element, without the indentation between tags."""
    for each in element.iter():
        texts = [each.text, *(child.tail for child in each)]
        is_mixed = any(text and text.strip(BLANKS) for text in texts)
        if len(each) and not is_mixed and each.get(_SPACE) != "preserve":
            each.text = None
            for child in each:
                child.tail = None

    children = (
        etree.tostring(child, method="c14n", exclusive=True).decode() + escape(child.tail or "")
        for child in element
    )
    return escape(element.text or "") + "".join(children)


def parse_content(content: str) -> Any:
    """Return an element whose `canonical_content` is `content`, or None if there is none."""
    try:
        element = etree.fromstring(f"<data>{content}</data>", etree.XMLParser(**PARSER_OPTIONS))
        return element if len(element) and canonical_content(element) == content else None
    except (etree.LxmlError, ValueError):
        return None


def is_name(name: str) -> bool:
    """Return whether `name`, as `local` or `{namespace}local`, is a valid tag or attribute."""
    try:
        qualified = etree.QName(name)
        etree.Element(name)
    except ValueError:
        return False
    return qualified.localname != "xmlns" and qualified.namespace != ""
