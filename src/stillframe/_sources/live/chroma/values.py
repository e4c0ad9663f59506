"""A Chroma collection's settings as they are recorded, and what Chroma cannot hold."""

import math
from typing import Any

from stillframe._records.field_lookup import value_at
from stillframe._records.record import Fields
from stillframe._sources.live.vectors.points import DOCUMENT, UNNAMED, StorePoint
from stillframe._values.types import INT64, Vector

URI = "#uri"
# These parameters of an index can be changed once it exists.
TUNABLE = ("ef_search", "num_threads", "resize_factor", "sync_threshold", "batch_size")

_INDEX_CONFIG = ("schema", "keys", "#embedding", "float_list", "vector_index", "config")
# Chroma accepts a field such as `chroma:document`, and can then no longer read its own log.
_RESERVED_PREFIXES = ("#", "$", "chroma:")


def settings_of(metadata: Fields | None, schema: Fields) -> Fields:
    """Return a collection's settings.

    Chroma adds each field that it meets to the schema, with the default indexes. Those entries are
    left out, so that writing a point does not change the settings.
    """
    keys = {
        key: indexes
        for key, indexes in schema["keys"].items()
        if key.startswith("#") or any(it != schema["defaults"].get(k) for k, it in indexes.items())
    }
    return {"schema": schema | {"keys": keys}} | ({"metadata": metadata} if metadata else {})


def index_config(settings: Fields) -> Fields:
    config: Fields = value_at(settings, _INDEX_CONFIG, {})
    return config


def fixed_part(settings: Any) -> Any:
    """Return a schema, or a part of one, without what can be changed in place."""
    if type(settings) is not dict:
        return settings
    changeable = (*TUNABLE, "embedding_function")
    return {name: fixed_part(it) for name, it in settings.items() if name not in changeable}


def refusal_of(point: StorePoint) -> str | None:
    vector = point.vectors.get(UNNAMED)
    if vector is None:
        return "has no embedding, which Chroma needs; masking a text removes its embedding"
    if len(point.vectors) > 1 or type(vector) is not Vector or vector.dtype != "f32":
        return "has other vectors than one of 32-bit numbers"
    if not point.id:
        return "has no id"

    for name, value in point.payload.items():
        if name in (DOCUMENT, URI):
            is_held = type(value) is str
        else:
            is_held = bool(name) and not name.startswith(_RESERVED_PREFIXES) and _is_held(value)
        if not is_held:
            return f"has a field, {name}, whose name or value Chroma does not allow"
    return None


def _is_held(value: Any) -> bool:
    items = value if type(value) is list else [value]
    return len({type(item) for item in items}) == 1 and all(
        type(item) in (str, bool)
        or (type(item) is int and item in INT64)
        or (type(item) is float and math.isfinite(item))
        for item in items
    )
