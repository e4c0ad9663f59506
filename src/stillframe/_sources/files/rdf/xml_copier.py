"""Copying RDF/XML in a form that pyoxigraph reads safely and rightly. See `checked_input.py`."""

import io
import re
from typing import IO, NoReturn
from xml.parsers import expat

from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.rdf.terms import OWL, RDF
from stillframe._sources.files.salvage import stop_at
from stillframe._sources.files.syntax.xml_text import escape, quote

# Ontology editors write a list as two nested elements for each item.
_MAX_XML_DEPTH = 4096
_OWL_XML_ROOT = ("Ontology", OWL)
_OWN_NAMESPACE = "stillframe:"
_has_scheme = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*+:").match


class XmlCopier:
    """Writes a document again without its DTD. Expat bounds the growth of entities."""

    def __init__(self, file: InputFile, copy: IO[bytes]) -> None:
        self._file = file
        self._copy = copy
        # The attributes of each open element.
        self._open: list[dict[str, str]] = []
        # Within an XML literal, `_copy` gathers it, and this holds its depth and the real copy.
        self._literal: tuple[int, IO[bytes]] | None = None
        self._root = ""
        # The length of the copy after the last whole child of the root.
        self._whole_bytes = 0

        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.ExternalEntityRefHandler = self._refuse_outside_content
        parser.NotStandaloneHandler = self._refuse_outside_content

    def run(self, reading: Reading) -> None:
        try:
            with self._file.open() as stream:
                self._parser.ParseFile(stream)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            if error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS]:
                cause = "the file ends before the document does"
            damage = self._file.error(f"not valid XML: {cause}", line=error.lineno)
            stop_at(damage, reading, has_records=self._whole_bytes > 0)
            self._copy = self._literal[1] if self._literal else self._copy
            self._copy.seek(self._whole_bytes)
            self._copy.truncate()
            self._copy.write(f"</{self._root}>".encode())
        except _RefusedInput as refusal:
            raise self._file.error(str(refusal), line=self._parser.CurrentLineNumber) from None
        except (LookupError, ValueError) as error:
            raise self._file.error(
                f"its encoding cannot be read ({error})", hint="Save the file as UTF-8."
            ) from error

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._open and (name, attributes.get("xmlns")) == _OWL_XML_ROOT:
            raise _RefusedInput("this is OWL/XML, which is not RDF; save it as RDF/XML or Turtle")

        self._root = self._root or name
        self._open.append(attributes)
        if len(self._open) > _MAX_XML_DEPTH:
            raise _RefusedInput(f"elements are nested more than {_MAX_XML_DEPTH} deep")

        starts_literal = "Literal" in attributes.values() and self._retype_literal(attributes)
        self._copy.write(f"<{name}{_spelled(attributes)}>".encode())
        if starts_literal:
            self._literal, self._copy = (len(self._open), self._copy), io.BytesIO()

    def _retype_literal(self, attributes: dict[str, str]) -> bool:
        """Replace `rdf:parseType="Literal"` by the datatype. Return whether it was there."""
        for key, namespace in () if self._literal else self._namespaces().items():
            prefix = key.removeprefix("xmlns:")
            if namespace == RDF and attributes.get(f"{prefix}:parseType") == "Literal":
                del attributes[f"{prefix}:parseType"]
                attributes[f"{prefix}:datatype"] = f"{RDF}XMLLiteral"
                return True
        return False

    def _namespaces(self) -> dict[str, str]:
        pairs = (pair for attributes in self._open for pair in attributes.items())
        return {key: value for key, value in pairs if key.partition(":")[0] == "xmlns"}

    def _end(self, name: str) -> None:
        if self._literal and self._literal[0] == len(self._open):
            self._copy.seek(0)
            content = _canonical_xml(self._copy.read(), self._namespaces())
            self._copy, self._literal = self._literal[1], None
            self._text(content)

        self._open.pop()
        self._copy.write(f"</{name}>".encode())
        if len(self._open) == 1:
            self._whole_bytes = self._copy.tell()

    def _text(self, text: str) -> None:
        self._copy.write(escape(text).encode())

    def _refuse_outside_content(self, *_: str | None) -> NoReturn:
        raise _RefusedInput("it needs an external entity or DTD, and those are never fetched")


def _spelled(attributes: dict[str, str]) -> str:
    return "".join(f" {key}={quote(value)}" for key, value in attributes.items())


def _canonical_xml(content: bytes, namespaces: dict[str, str]) -> str:
    """Return a literal in exclusive canonical form, which declares only the namespaces it uses."""
    from lxml import etree

    # libxml2 refuses a relative namespace even if nothing uses it.
    used = {key: iri for key, iri in namespaces.items() if _has_scheme(iri)}
    opening = f"<stillframe:_{_spelled(used | {'xmlns:stillframe': _OWN_NAMESPACE})}>".encode()
    try:
        parser = etree.XMLParser(huge_tree=True)
        wrapper = etree.fromstring(opening + content + b"</stillframe:_>", parser)
        text = etree.tostring(wrapper, method="c14n", exclusive=True).decode()
    except etree.LxmlError as error:
        raise _RefusedInput(f"an XML literal has a namespace that is not valid ({error})") from None
    return text[text.index(">") + 1 : text.rindex("<")]


class _RefusedInput(Exception):
    """Why a well-formed XML document is not read."""
