"""Addresses of servers, which may hold a password that must never be shown."""

import re

from stillframe._errors import InvalidInput

_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)


def is_postgres(location: object) -> bool:
    return isinstance(location, str) and _POSTGRES.match(location) is not None


def libpq_address(address: str) -> str:
    """Return the address in libpq's form. Refuse one that libpq would split in the password."""
    rest = _POSTGRES.sub("", address, count=1)
    credentials, _, _ = rest.rpartition("@")
    if "@" in credentials or "/" in credentials or "\0" in rest:
        raise malformed_address()
    return f"postgresql://{rest}"


def malformed_address() -> InvalidInput:
    return InvalidInput(
        "The address does not have the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE.",
        hint="In a name or a password, write @ as %40, / as %2F and % as %25.",
    )


def without_secrets(location: object) -> str:
    """Return a location that is safe to show: an address without its login and parameters."""
    scheme, separator, rest = str(location).partition("://")
    if not separator:
        return scheme

    credentials, _, place = rest.rpartition("@")
    if "?" in credentials and "=" in credentials:
        # The @ may belong to a password among the parameters.
        return f"{scheme}://…"
    return f"{scheme}://{place.partition('?')[0]}"
