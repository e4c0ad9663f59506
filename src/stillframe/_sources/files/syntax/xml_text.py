"""Escaping text for XML.

`xml.sax.saxutils` leaves carriage returns for a parser to drop, and importing it imports urllib.
"""

import re

_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_needs_quoting = re.compile('[\x00-\x1f&<>"\ufffe\uffff]').search
find_illegal = _ILLEGAL.search


def escape(text: str) -> str:
    """Return text as an element's content."""
    return (
        text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")
    )


def quote(text: str) -> str:
    """Return text as a quoted attribute value. Characters that XML forbids are replaced."""
    if _needs_quoting(text):
        text = escape(_ILLEGAL.sub("\ufffd", text)).replace('"', "&quot;")
        text = text.replace("\n", "&#10;").replace("\t", "&#9;")
    return f'"{text}"'
