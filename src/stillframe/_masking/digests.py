"""The placeholders for masked values: digests that only the holder of the key can compute."""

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
    """Return a masking key as bytes. Text is stripped, since files and shells add whitespace."""
    secret = key.strip().encode(errors="surrogateescape") if isinstance(key, str) else key
    if not isinstance(secret, bytes) or len(secret) < MIN_KEY_BYTES:
        raise InvalidInput(
            f"A masking key must be text or bytes, at least {MIN_KEY_BYTES} bytes long.",
            hint="`secrets.token_hex()` makes one.",
        )
    return secret


class Digests:
    def __init__(self, key: str | bytes) -> None:
        self._key = check_key(key)

    @property
    def fingerprint(self) -> str:
        """A short hash that tells one key from another, and is safe to store."""
        return self.of("fingerprint", b"")[:_FINGERPRINT_BYTES].hex()

    def of(self, purpose: str, data: bytes) -> bytes:
        return hmac.digest(self._key, purpose.encode() + b"\0" + data, "sha256")

    def placeholder(self, kind: str, data: bytes) -> str:
        digest = self.of(kind, data)[:_PLACEHOLDER_CHARACTERS]
        return f"masked_{kind}_{digest.translate(_CHARACTER_OF_BYTE).decode()}"

    def disguise(self, digits: str) -> str:
        """Scramble an id's hex digits, so that a prefix of the id gives a prefix of the result."""
        shown = ""
        for digit in digits[:_PREFIX_DIGITS]:
            shown += self._flipped(digit, shown)
        return shown + self._flipped(digits[_PREFIX_DIGITS:], shown)

    def recognise(self, shown: str) -> str:
        """Return the digits that `disguise` was given."""
        head, tail = shown[:_PREFIX_DIGITS], shown[_PREFIX_DIGITS:]
        digits = (self._flipped(digit, head[:index]) for index, digit in enumerate(head))
        return "".join(digits) + self._flipped(tail, head)

    def _flipped(self, digits: str, before: str) -> str:
        if not digits:
            return ""
        flips = self.of("hash", before.encode()).hex()[: len(digits)]
        return f"{int(digits, _HEX) ^ int(flips, _HEX):0{len(digits)}x}"
