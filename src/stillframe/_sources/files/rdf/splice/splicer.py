"""The splicer of all RDF syntaxes."""

from collections.abc import Mapping, Sequence
from functools import partial

from stillframe._errors import SourceError
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.rdf.splice.composing import compose_missing
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.earlier_documents import EarlierDocuments
from stillframe._sources.files.rdf.splice.emptied import remove_emptied
from stillframe._sources.files.rdf.splice.jsonld_document import JsonLdDocument
from stillframe._sources.files.rdf.splice.quads import quad_changes
from stillframe._sources.files.rdf.splice.returning import TextReturn
from stillframe._sources.files.rdf.splice.revision import GraphRevision
from stillframe._sources.files.rdf.splice.text_edits import EditWriter
from stillframe._sources.files.rdf.splice.turtle_document import TurtleDocument
from stillframe._sources.files.rdf.splice.xml_document import RdfXmlDocument
from stillframe._sources.files.rdf.syntaxes import JSON_LD, RDF_XML, Syntax
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit


def splice(syntax: Syntax, request: SpliceRequest) -> Mapping[str, Sequence[TextEdit]]:
    try:
        return _splice(syntax, request)
    except RecursionError:
        raise CannotSplice("the text is nested too deeply") from None
    except (SyntaxError, ValueError, SourceError) as error:
        raise CannotSplice(f"part of the text is not valid {syntax.parser_format.name}") from error


def _splice(syntax: Syntax, request: SpliceRequest) -> Mapping[str, Sequence[TextEdit]]:
    documents = [_document(syntax, request, file) for file in request.files]
    if not documents:
        raise CannotSplice("there is no file to edit")
    for document in documents:
        open_version = partial(_earlier_document, syntax, request, document.name)
        document.earlier = EarlierDocuments(len(request.earlier), open_version)

    revision = GraphRevision(documents, quad_changes(request.changes, request.options))
    for rank in range(len(request.earlier)):
        for document in documents:
            _return_text(revision, document, rank)
    compose_missing(revision)
    return {it.name: _edits(it) for it in documents if not it.changes.is_empty}


def _return_text(revision: GraphRevision, document: RdfDocument, rank: int) -> None:
    count = len(revision.missing)
    repeatable = revision.repeatable(document) if rank == 0 else []
    if (count or repeatable) and (source := document.earlier.get(rank)):
        TextReturn(revision, document, source).run(repeatable)
        if rank and len(revision.missing) == count:
            # A long range has many versions, which must not all stay in memory.
            del document.earlier.opened[rank]


def _edits(document: RdfDocument) -> list[TextEdit]:
    remove_emptied(document)
    edits = document.declaration_edits()
    edits += EditWriter(document, document.changes).edits()
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    return document.text.file_edits(document.finished(ordered))


def _earlier_document(
    syntax: Syntax, request: SpliceRequest, name: str, rank: int
) -> RdfDocument | None:
    files = request.earlier[rank]
    is_only_file = len(files) == len(request.files) == 1
    file = next((it for it in files if it.name == name or is_only_file), None)
    try:
        document = _document(syntax, request, file) if file else None
        return document if document and document.root else None
    except (CannotSplice, SyntaxError, ValueError):
        return None  # A damaged version only supplies no spelling.


def _document(syntax: Syntax, request: SpliceRequest, file: InputFile) -> RdfDocument:
    base = request.options.get("base")
    if syntax is RDF_XML:
        return RdfXmlDocument(syntax, file, base)
    if syntax is JSON_LD:
        return JsonLdDocument(syntax, file, base)
    return TurtleDocument(syntax, file, base)
