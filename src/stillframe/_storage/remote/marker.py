"""What marks a place as a remote: its format's number, and the features that it requires."""

from collections.abc import Collection

from stillframe._errors import InvalidInput, StorageError
from stillframe._storage.features import (
    FORMAT_WITH_FEATURES,
    PLAIN_FORMAT,
    format_number,
    require_readable,
)
from stillframe._storage.remote.objects import Objects

# A feature of the place and not of its history, so a pull does not pass it on.
ENCRYPTED = "encrypted"
KEY_FILE = "key"

_MARKER = "stillframe-remote"
_MAGIC = b"stillframe remote "
_FEATURES_FOLDER = "features"


def is_remote(objects: Objects, place: str) -> bool:
    """Return False for an empty place, and refuse one that holds anything but a remote."""
    if objects.is_empty() and objects.get(_MARKER) is None:
        return False
    _format_of(objects, place)
    return True


def is_marked_encrypted(objects: Objects) -> bool:
    """Return whether a remote has the feature or the key file of an encrypted one.

    Either is enough, so that the loss of one file cannot lead to a push in clear text.
    """
    return ENCRYPTED in objects.sizes(_FEATURES_FOLDER) or objects.get(KEY_FILE) is not None


def is_unclaimed(objects: Objects, place: str) -> bool:
    """Return whether the start of an encrypted remote has written its marker and no more."""
    has_features = bool(objects.sizes(_FEATURES_FOLDER))
    return _format_of(objects, place) == FORMAT_WITH_FEATURES and not has_features


def is_half_started(objects: Objects, place: str) -> bool:
    """Return whether the start of an encrypted remote stopped before it wrote the key file."""
    if _format_of(objects, place) != FORMAT_WITH_FEATURES or objects.get(KEY_FILE) is not None:
        return False
    has_other_features = bool(objects.sizes(_FEATURES_FOLDER).keys() - {ENCRYPTED})
    return not (has_other_features or objects.sizes("log") or objects.sizes("packs"))


def required_features(objects: Objects, place: str) -> set[str]:
    """Return the features that the history requires, or raise if this release lacks one."""
    number = _format_of(objects, place)
    features = set(objects.sizes(_FEATURES_FOLDER)) if number != PLAIN_FORMAT else set()
    if objects.is_encrypted and number == FORMAT_WITH_FEATURES:
        features.discard(ENCRYPTED)
        number = format_number(features)
    require_readable(f"The remote {place}", number, features)
    return features


def add_features(objects: Objects, features: Collection[str]) -> None:
    for feature in features:
        objects.put(f"{_FEATURES_FOLDER}/{feature}", b"required\n")
    if features:
        objects.put(_MARKER, _marker(FORMAT_WITH_FEATURES))


def start_remote(objects: Objects, place: str, *, encrypted: bool = False) -> None:
    """Mark a place as a remote, and prove that it refuses to create one name twice.

    The marker of an encrypted remote differs, so of two first pushes just one decides the kind.
    """
    marker = _marker(FORMAT_WITH_FEATURES if encrypted else PLAIN_FORMAT)
    if objects.create(_MARKER, marker) and objects.create(_MARKER, marker):
        raise StorageError(
            f"{place} ignores conditional writes, so one push could overwrite another."
            " Nothing was sent.",
            hint="Use a server that supports If-None-Match.",
        )


def _format_of(objects: Objects, place: str) -> int:
    marker = objects.get(_MARKER)
    version = (marker or b"").removeprefix(_MAGIC).strip()
    if marker is None or not marker.startswith(_MAGIC) or not version.isdigit():
        raise InvalidInput(
            f"{place} holds other files, and is neither a repository nor a remote."
            " Nothing was changed.",
            hint="Name a new or empty folder.",
        )
    return int(version)


def _marker(format_number: int) -> bytes:
    return b"%s%d\n" % (_MAGIC, format_number)
