"""Reading a masking key or a passphrase from the file that an option names."""

from pathlib import Path

from stillframe._errors import InvalidInput
from stillframe._values.saved_text import decode_saved_text

_MAX_BYTES = 1024 * 1024


def read_secret(path: str, what: str) -> str:
    """Return a file's text, with the same line ends on every system, and none at its end."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise InvalidInput(f"{path} is too long to hold a {what}.")
        text = decode_saved_text(data)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise InvalidInput(f"The {what} cannot be read from {path}: {cause}.") from None

    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
