"""A place whose packs and log entries are encrypted on the way in, and checked on the way out.

An object is its own name and a line feed, a random nonce, and its content under AES-256-GCM. The
name is the associated data, so no object can stand in for another.
"""

import hmac
import os
import re
from collections.abc import Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.remote import key_file
from stillframe._storage.remote.key_file import NONCE_BYTES, TAG_BYTES, Keys
from stillframe._storage.remote.marker import KEY_FILE
from stillframe._storage.remote.objects import Objects, Tampered

_SECRET_FOLDERS = ("log", "packs")
_NAME_LINE = re.compile(rb"((?:log|packs)/[0-9a-f-]{1,128})\n")


class EncryptedObjects(Objects):
    is_encrypted = True

    def __init__(self, stored: Objects, keys: Keys) -> None:
        self._stored = stored
        self._keys = keys
        self._cipher = AESGCM(keys.data)

    @classmethod
    def unlock(
        cls, stored: Objects, place: str, passphrase: str, *, create: bool
    ) -> "EncryptedObjects":
        """Open a remote's keys with a passphrase.

        With `create`, a remote that has no keys and no content yet is given new keys.
        """
        file = stored.get(KEY_FILE)
        if file is None and create and not any(map(stored.sizes, _SECRET_FOLDERS)):
            keys = Keys.new()
            if stored.create(KEY_FILE, key_file.wrap(keys, passphrase)):
                return cls(stored, keys)

        # Another first push may have made it meanwhile.
        file = stored.get(KEY_FILE) if file is None else file
        if file is None:
            raise SnapshotCorrupted(
                f"The key file of {place} is missing. Nothing was changed.", hint=key_file.KEY_HINT
            )
        return cls(stored, key_file.unwrap(file, passphrase, place))

    def change_passphrase(self, passphrase: str) -> None:
        self._stored.put(KEY_FILE, key_file.wrap(self._keys, passphrase))

    def digest(self, data: bytes) -> str:
        return hmac.digest(self._keys.naming, data, "sha256").hex()

    def is_empty(self) -> bool:
        return self._stored.is_empty()

    def sizes(self, folder: str) -> dict[str, int]:
        """Return the sizes that the objects have once they are decrypted."""
        sizes = self._stored.sizes(folder)
        if folder not in _SECRET_FOLDERS:
            return sizes
        added = len(f"{folder}/\n") + NONCE_BYTES + TAG_BYTES
        return {name: max(size - added - len(name), 0) for name, size in sizes.items()}

    def get(self, name: str) -> bytes | None:
        stored = self._stored.get(name)
        if stored is None or not _is_secret(name):
            return stored

        line = _NAME_LINE.match(stored)
        own_name = line[1].decode() if line else name
        content = self._decrypt(own_name, stored) if line else None
        if own_name == name and content is not None:
            return content

        if content is not None:
            raise Tampered(f"was swapped: it holds what was stored as {own_name}")
        if own_name != name and self._decrypt(name, stored) is None:
            raise Tampered("was swapped for a file of another remote")
        raise Tampered("was changed after it was encrypted")

    def stamp(self, name: str) -> bytes | None:
        return self._stored.stamp(name)

    def put(self, name: str, data: bytes) -> None:
        self._stored.put(name, self._encrypt(name, data))

    def create(self, name: str, data: bytes) -> bool:
        return self._stored.create(name, self._encrypt(name, data))

    def remove(self, names: Sequence[str]) -> None:
        self._stored.remove(names)

    def remove_unfinished(self, folder: str) -> None:
        self._stored.remove_unfinished(folder)

    def _encrypt(self, name: str, data: bytes) -> bytes:
        if not _is_secret(name):
            return data
        nonce, label = os.urandom(NONCE_BYTES), name.encode()
        return b"".join((label, b"\n", nonce, self._cipher.encrypt(nonce, data, label)))

    def _decrypt(self, name: str, stored: bytes) -> bytes | None:
        rest = memoryview(stored)[len(name) + 1 :]
        if len(rest) < NONCE_BYTES + TAG_BYTES:
            return None
        try:
            return self._cipher.decrypt(rest[:NONCE_BYTES], rest[NONCE_BYTES:], name.encode())
        except InvalidTag:
            return None


def _is_secret(name: str) -> bool:
    return name.partition("/")[0] in _SECRET_FOLDERS
