"""Keeping the password in an address off the screen."""

import re
import sys

# Up to the last "@", since people paste passwords that hold "@" and "/" without escaping them.
_LOGIN = re.compile(r"(://[^:/]*):.*@", re.DOTALL)
_PARAMETER = re.compile(r"((?<=[?&])|\b)(ssl)?password=[^&]*&?", re.IGNORECASE)
_ADDRESS = re.compile(r"://\S+")


def without_password(location: str) -> str:
    """Return an address without its password. It still leads to the same place."""
    if "://" not in location:
        return location
    stripped = _LOGIN.sub(r"\1@", _PARAMETER.sub("", location))
    return location if stripped == location else stripped.rstrip("?&")


def hide_passwords(message: str) -> str:
    # Arguments go first, as only they show where a password with a space in it ends.
    for argument in sys.argv[1:]:
        address = argument.removeprefix("--repo=")
        message = message.replace(address, without_password(address))
    return _ADDRESS.sub(lambda match: without_password(match[0]), message)
