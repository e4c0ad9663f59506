"""Picking out the lines of N-Triples or N-Quads that are already spelled as records hold them.

Most programs write nothing else. To parse such a line and spell it again would only take time.
"""

import re
from functools import cache

from stillframe._sources.files.rdf.terms import FORBIDDEN, LANGUAGE, PLAIN_DATATYPE, RDF

_IRI = rf"<[A-Za-z][A-Za-z0-9+.-]*+:[^{FORBIDDEN}]*+>"
_TEXT = r'[^"\\\x00-\x1f]*+'
_SPECIAL_DATATYPES = (PLAIN_DATATYPE, f"{RDF}langString", f"{RDF}dirLangString")
_DATATYPE = rf"\^\^(?!<(?:{'|'.join(map(re.escape, _SPECIAL_DATATYPES))})>){_IRI}"
_OBJECT = rf'(?:{_IRI}|"{_TEXT}(?:\\["\\bfnrt]{_TEXT})*+"(?:@{LANGUAGE}|{_DATATYPE})?)'


def spelled_and_others(lines: str, *, has_graphs: bool) -> tuple[list[str], list[str]]:
    """Return the spelled quads, with tabs between their parts, and the lines that need parsing.

    `lines` ends with a line feed. Comments and blank lines are in neither list.
    """
    found = _pattern(has_graphs).findall(lines)
    spelled = [
        f"{subject}\t{predicate}\t{tail}" for subject, predicate, tail, _ in found if subject
    ]
    return spelled, [it[3] for it in found if it[3]] if len(spelled) < len(found) else []


@cache
def _pattern(has_graphs: bool) -> re.Pattern[str]:
    tail = f"{_OBJECT}(?: {_IRI})?" if has_graphs else _OBJECT
    return re.compile(rf"({_IRI}) ({_IRI}) ({tail}) ?\.\r?\n|[ \t]*+(?:#[^\r\n]*+)?\r?\n|(.*+\n)")
