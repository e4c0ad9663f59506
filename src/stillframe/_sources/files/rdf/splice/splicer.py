"""The splicer of all RDF syntaxes."""

from collections.abc import Mapping, Sequence

from stillframe._errors import SourceError
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.rdf.splice.composing import compose_missing
from stillframe._sources.files.rdf.splice.document import RdfDocument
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
    except (SyntaxError, UnicodeError, SourceError) as error:
        raise CannotSplice(f"part of the text is not valid {syntax.parser_format.name}") from error


def _splice(syntax: Syntax, request: SpliceRequest) -> Mapping[str, Sequence[TextEdit]]:
    base = request.options.get("base")
    documents = [_document(syntax, file, base) for file in request.files]
    if not documents:
        raise CannotSplice("there is no file to edit")

    earlier: dict[RdfDocument, list[RdfDocument]] = {document: [] for document in documents}
    for files in request.earlier:
        by_name = {file.name: file for file in files}
        for document in documents:
            is_only_file = len(files) == len(documents) == 1
            file = files[0] if is_only_file else by_name.get(document.name)
            if file and (file.name == document.name or syntax.recognises(file)):
                earlier[document].append(_document(syntax, file, base))

    revision = GraphRevision(documents, quad_changes(request.changes, request.options))
    for rank in range(len(request.earlier)):
        for document, versions in earlier.items():
            if revision.missing and rank < len(versions):
                TextReturn(revision, document, versions[rank]).run()
    compose_missing(revision)

    result = {}
    for document, changes in revision.changes.items():
        if changes.removed or changes.replaced or changes.inserted:
            writer = EditWriter(document, changes, earlier[document])
            writer.remove_emptied()
            edits = document.declaration_edits(changes, earlier[document])
            edits += writer.edits()
            edits = document.finished(sorted(edits, key=lambda edit: (edit.start, edit.end)))
            result[document.name] = document.text.file_edits(edits)
    return result


def _document(syntax: Syntax, file: InputFile, base: str | None) -> RdfDocument:
    if syntax is RDF_XML:
        return RdfXmlDocument(syntax, file, base)
    if syntax is JSON_LD:
        return JsonLdDocument(syntax, file, base)
    return TurtleDocument(syntax, file, base)
