"""What stands in for a masked value: a digest that only the key's holder can compute."""

import hmac
import re

from stillframe._errors import InvalidInput

MIN_KEY_BYTES = 16

# Five bits to a character, so 80 in all.
_PLACEHOLDER_CHARACTERS = 16
_CHARACTER_OF_BYTE = b"abcdefghijklmnopqrstuvwxyz234567" * 8
_FINGERPRINT_BYTES = 8
_HEX = 16
# People type up to this many digits of an id, so these are disguised one at a time.
_PREFIX_DIGITS = 16

# Letters, digits and underscores need no escaping in any format, IRI or key.
_PLACEHOLDER = re.compile("masked_(?:email|phone|card|key|value)_[a-z2-7]{16}")
is_placeholder = _PLACEHOLDER.fullmatch
has_placeholder = _PLACEHOLDER.search


def check_key(key: str | bytes) -> bytes:
    """Space around a key that is text is no part of it, since files and shells add some."""
    secret = key.strip().encode(errors="surrogateescape") if isinstance(key, str) else key
    if not isinstance(secret, bytes) or len(secret) < MIN_KEY_BYTES:
        raise InvalidInput(
            f"A masking key is text or bytes, at least {MIN_KEY_BYTES} long.",
            hint="`secrets.token_hex()` makes one.",
        )
    return secret


class Digests:
    def __init__(self, key: str | bytes) -> None:
        self._key = check_key(key)

    @property
    def fingerprint(self) -> str:
        """Tells one key from another, and is safe to store."""
        return self.of("fingerprint", b"")[:_FINGERPRINT_BYTES].hex()

    def of(self, purpose: str, data: bytes) -> bytes:
        return hmac.digest(self._key, purpose.encode() + b"\0" + data, "sha256")

    def placeholder(self, kind: str, data: bytes) -> str:
        digest = self.of(kind, data)[:_PLACEHOLDER_CHARACTERS]
        return f"masked_{kind}_{digest.translate(_CHARACTER_OF_BYTE).decode()}"

    def disguise(self, digits: str) -> str:
        """Other hex digits for a hash. A prefix of the hash gives a prefix of the result."""
        shown = ""
        for digit in digits[:_PREFIX_DIGITS]:
            shown += self._flipped(digit, shown)
        return shown + self._flipped(digits[_PREFIX_DIGITS:], shown)

    def recognise(self, shown: str) -> str:
        """The reverse of `disguise`."""
        head, tail = shown[:_PREFIX_DIGITS], shown[_PREFIX_DIGITS:]
        digits = (self._flipped(digit, head[:place]) for place, digit in enumerate(head))
        return "".join(digits) + self._flipped(tail, head)

    def _flipped(self, digits: str, before: str) -> str:
        if not digits:
            return ""
        flips = self.of("hash", before.encode()).hex()[: len(digits)]
        return f"{int(digits, _HEX) ^ int(flips, _HEX):0{len(digits)}x}"
