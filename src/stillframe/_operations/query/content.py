"""The part of a state that is loaded into an engine."""

import secrets
from collections.abc import Callable, Iterator

from stillframe._core.context import PROGRESS_RECORDS, Progress
from stillframe._records.keys import id_of
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields
from stillframe._sources.files.rdf.counting import RDF_FORMAT_NAMES
from stillframe._values.nested_texts import with_texts

_FORMATS_WITH_NAMES_AS_IDS = ("mcp-memory", "lightrag", "graphrag")


class TextMask:
    """A function that masks text. States that are loaded through it are cached for it alone."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self.apply = mask
        self.identity = secrets.token_hex(16)


class Content:
    """A state's records as the caller may see them. `mask_text` is applied to each text too."""

    def __init__(self, reader: StateReader, progress: Progress, mask_text: TextMask | None) -> None:
        extras = reader.extras
        self.counts = reader.counts
        self.is_rdf = extras.format in RDF_FORMAT_NAMES
        self._ids_are_names = extras.format in _FORMATS_WITH_NAMES_AS_IDS and not extras.key
        prefixes = extras.layout.get("prefixes", {}) if self.is_rdf else {}
        self.prefixes: dict[str, str] = (
            with_texts(prefixes, mask_text.apply) if mask_text else prefixes
        )
        self._reader = reader
        self._progress = progress
        self._mask_text = mask_text

    def items(self, collection: str) -> Iterator[tuple[str, Fields]]:
        mask = self._mask_text
        for done, item in enumerate(self._reader.items(collection)):
            if not done % PROGRESS_RECORDS:
                self._progress(f"Loading {collection}", done, self.counts[collection])
            yield (mask.apply(item[0]), with_texts(item[1], mask.apply)) if mask else item

    def name_of(self, key: str, entity: Fields) -> str | None:
        """Return an entity's name, its property `name`, or its id if the source's ids are names."""
        name = entity.get("name", entity["properties"].get("name"))
        if name is None and self._ids_are_names:
            name = id_of(key)
        return name if type(name) is str else None
