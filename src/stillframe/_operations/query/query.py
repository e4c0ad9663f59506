"""`query`: find the state, load it unless it is cached, run the query, and audit it."""

import importlib
import importlib.util
from dataclasses import replace
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from stillframe._core import refs
from stillframe._core.access import performing
from stillframe._core.audit import audit_alone
from stillframe._core.context import Context
from stillframe._errors import InvalidInput, LimitExceeded, StorageError, import_extra, with_hint
from stillframe._limits import MAX_TEXT_CHARACTERS
from stillframe._operations.query import process
from stillframe._operations.query.cache import Cache, EntryLost, discard
from stillframe._operations.query.content import Content, TextMask
from stillframe._operations.query.results import Limits, QueryResult
from stillframe._records.reader import StateReader
from stillframe._sources.files.rdf.counting import has_links_as_properties
from stillframe._values.encoding import encode

# The package that runs a language, and the extra that installs it.
_PACKAGES = {"sparql": ("pyoxigraph", "rdf"), "cypher": ("ladybug", "cypher")}
# Raise this when a loader comes to write something else, so that cached states are loaded anew.
_LOADER_VERSION = 1
_ATTEMPTS = 4
_NO_RELATIONSHIPS = with_hint(
    "The table relationships is empty, since each triple of this RDF is a field of its subject.",
    "Ask with `sparql=TEXT` or `cypher=TEXT`, or snap with `options={'links': 'relationships'}`.",
)


def query(
    context: Context,
    texts: dict[str, str | None],
    ref: refs.Ref,
    limits: Limits,
    mask_text: TextMask | None = None,
) -> QueryResult:
    """Answer the one query among `texts`, which are by language."""
    with performing(context, "query"):
        language, text = _only_query(texts)
        for _ in range(_ATTEMPTS):
            # The cache notes the count of gc runs, which must be older than all that is read.
            cache = Cache(context)
            target = refs.resolve(context, ref)
            reader = context.reader(target.holding)
            try:
                result = _answer(context, cache, reader, language, text, limits, mask_text)
                break
            except EntryLost as error:
                cause = str(error) or "its cache was emptied again and again"
        else:
            raise StorageError(f"The query could not be run: {cause}.", hint="Try again.")

        # The query's text is left out of the log, since it may quote what must later be forgotten.
        detail = f"{language}, {len(result.rows):,} row{'s' * (len(result.rows) != 1)}"
        warnings = audit_alone(context, "query", target.label, detail, done="The query was run")
        return replace(result, warnings=result.warnings + warnings)


def _only_query(texts: dict[str, str | None]) -> tuple[str, str]:
    given = [(language, text) for language, text in texts.items() if text is not None]
    if len(given) != 1:
        raise InvalidInput(
            "There must be exactly one query.",
            hint="Give `sql=TEXT`, `sparql=TEXT` or `cypher=TEXT`.",
        )

    language, text = given[0]
    if not isinstance(text, str):
        raise InvalidInput(f"A query is text, not {type(text).__name__}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise LimitExceeded(f"A query can have at most {MAX_TEXT_CHARACTERS:,} characters.")

    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise InvalidInput("The query is empty.")
    if any(it == "\0" or "\ud800" <= it <= "\udfff" for it in text):
        raise InvalidInput("The query holds a zero byte, or bytes that are not text.")
    return language, text


def _answer(
    context: Context,
    cache: Cache,
    reader: StateReader,
    language: str,
    text: str,
    limits: Limits,
    mask_text: TextMask | None,
) -> QueryResult:
    def build(folder: Path) -> list[str]:
        loader = importlib.import_module(f"stillframe._operations.query.loading.{language}")
        warnings: list[str] = loader.write(Content(reader, context.progress, mask_text), folder)
        if language in _PACKAGES:
            context.progress("Building the engine's database", 0, None)
            process.prepare(language, folder)
        return warnings

    engine = [_LOADER_VERSION, language, _engine_version(language)]
    key = sha256(encode([engine, reader.identity, mask_text and mask_text.identity])).hexdigest()
    entry = cache.entry(key, build)
    try:
        result = process.answer(language, entry.folder, text, limits)
    except EntryLost:
        discard(entry.folder)
        raise
    except InvalidInput:
        if not entry.folder.exists():
            raise EntryLost from None
        raise
    asks_for_relationships = language == "sql" and "relationships" in text.lower()
    if asks_for_relationships and has_links_as_properties(reader.extras):
        return replace(result, warnings=(*entry.warnings, _NO_RELATIONSHIPS))
    return replace(result, warnings=entry.warnings)


def _engine_version(language: str) -> str | None:
    """Return the version of a language's package, without the time that importing it takes."""
    if language not in _PACKAGES:
        return None
    package, extra = _PACKAGES[language]
    if importlib.util.find_spec(package) is None:
        import_extra(package, extra=extra)
    return metadata.version(package)
