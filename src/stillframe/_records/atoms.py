"""The one shape of an atom's record.

    content | uri, size_bytes?, sha256?     text or bytes; or a reference to content kept elsewhere
    media_type?, modality?                  left out where they follow from the content
    tags?                                   each name's weight, as a float
    embedding?, embedding_model?            a Vector
    vectors?                                a vector store's other vectors, by name
    namespace?                              a list of segments
    provenance?, metadata?                  maps

What is empty or has its default is left out, so that equal atoms have equal bytes.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

from stillframe._errors import InvalidInput, UnsupportedValue
from stillframe._records.record import Fields
from stillframe._values.types import Vector

REFERENCE_FIELDS = ("uri", "size_bytes", "sha256")

_MODALITIES_IN_MEDIA_TYPES = ("text", "image", "audio", "video")
_is_sha256 = re.compile(r"[0-9a-fA-F]{64}").fullmatch
_has_scheme = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:").match


def atom_value(fields: Mapping[str, Any]) -> Fields:
    """Return the stored form of an atom, given fields as a person writes them. None is absent."""
    value = {}
    for name, given in fields.items():
        if name not in _READERS:
            raise InvalidInput(
                f"an atom has no field {name!r:.80}",
                hint=f"Its fields are {', '.join(_READERS)}. Your own go in `metadata`.",
            )
        if given is not None:
            stored = _READERS[name](given, name)
            if stored or type(stored) not in (dict, list):
                value[name] = stored

    _check_together(value)
    if "media_type" in value and value["media_type"] == _default_media_type(value):
        del value["media_type"]
    if "modality" in value and value["modality"] == _default_modality(value):
        del value["modality"]
    return value


def media_type_of(atom: Fields) -> str:
    """Return an atom's media type, which follows from its content unless it is stored."""
    return atom.get("media_type") or _default_media_type(atom)


def modality_of(atom: Fields) -> str:
    """Return an atom's modality, which follows from its media type unless it is stored."""
    return atom.get("modality") or _default_modality(atom)


def namespace_segments(given: Any, name: str = "namespace") -> list[str]:
    """Return the segments of `"users/ann"`, or of a list, whose segments may hold a slash."""
    if isinstance(given, str):
        return [segment for segment in given.split("/") if segment]
    if isinstance(given, list | tuple) and all(type(it) is str and it for it in given):
        return list(given)
    raise InvalidInput(f'the {name} must be like "users/ann" or ["users", "ann"]')


def _exact_vector(given: Any, name: str) -> Vector:
    """Return numbers as a vector: in four bytes each where that loses nothing, else in eight."""
    if isinstance(given, Vector):
        return given

    numbers = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(numbers, list | tuple) or not numbers:
        raise InvalidInput(f"the {name} must be a list of numbers")

    with suppress(UnsupportedValue):
        narrow = Vector.of(numbers, "f32")
        if narrow.tolist() == list(numbers):
            return narrow
    try:
        return Vector.of(numbers, "f64")
    except UnsupportedValue:
        raise InvalidInput(f"the {name} must be a list of numbers") from None


def _check_together(value: Fields) -> None:
    if ("content" in value) == ("uri" in value):
        raise InvalidInput("an atom needs either 'content' or 'uri'")
    if "content" in value and ("size_bytes" in value or "sha256" in value):
        raise InvalidInput("'size_bytes' and 'sha256' describe a 'uri', and follow from 'content'")
    if "embedding_model" in value and "embedding" not in value:
        raise InvalidInput("an embedding_model needs an embedding")


def _default_media_type(atom: Fields) -> str:
    return "text/plain" if type(atom.get("content")) is str else "application/octet-stream"


def _default_modality(atom: Fields) -> str:
    family = media_type_of(atom).partition("/")[0].lower()
    if family in _MODALITIES_IN_MEDIA_TYPES:
        return family
    return "text" if type(atom.get("content")) is str else "binary"


def _content(given: Any, name: str) -> str | bytes:
    if not isinstance(given, str | bytes):
        raise InvalidInput(
            f"the {name} must be text or bytes, not {type(given).__name__}",
            hint="Structured data goes in `metadata`.",
        )
    return given


def _text(given: Any, name: str) -> str:
    if not isinstance(given, str) or not given:
        raise InvalidInput(f"the {name} must be text that is not empty")
    return given


def _uri(given: Any, name: str) -> str:
    if not _has_scheme(_text(given, name)):
        raise InvalidInput(f"the {name} must start with a scheme, such as https: or file:")
    return str(given)


def _size(given: Any, name: str) -> int:
    if type(given) is not int or given < 0:
        raise InvalidInput(f"{name} must be a whole number, zero or more")
    return given


def _sha256(given: Any, name: str) -> str:
    if not isinstance(given, str) or not _is_sha256(given):
        raise InvalidInput(f"the {name} must be 64 hexadecimal digits")
    return given.lower()


def _tags(given: Any, name: str) -> dict[str, float]:
    if isinstance(given, Mapping):
        return {_text(tag, "name of a tag"): _weight(it, tag) for tag, it in given.items()}
    if not isinstance(given, Iterable):
        raise InvalidInput(f"the {name} must be names, or a map from names to weights")

    names = [given] if isinstance(given, str) else given
    return {_text(tag, "name of a tag"): 1.0 for tag in names}


def _weight(given: Any, tag: str) -> float:
    with suppress(OverflowError):
        is_number = type(given) is float or (type(given) is not bool and isinstance(given, Real))
        if is_number and math.isfinite(given):
            return float(given) or 0.0  # -0.0 is the same weight as 0.0.
    raise InvalidInput(f"the weight of the tag {tag!r:.80} must be a finite number")


def _map(given: Any, name: str) -> Fields:
    if not isinstance(given, Mapping):
        raise InvalidInput(f"the {name} must be a map")
    return dict(given)


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "content": _content,
    "uri": _uri,
    "size_bytes": _size,
    "sha256": _sha256,
    "media_type": _text,
    "modality": _text,
    "tags": _tags,
    "embedding": _exact_vector,
    "embedding_model": _text,
    "vectors": _map,
    "namespace": namespace_segments,
    "provenance": _map,
    "metadata": _map,
}
