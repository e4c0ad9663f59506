"""An endpoint's addresses: the one that is recorded, and those that may take its updates."""

import re
from contextlib import suppress
from urllib.parse import quote, urljoin, urlsplit

from stillframe._errors import InvalidInput
from stillframe._sources.live.addresses import server_url

_PREFIX = "sparql+"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PATH_SIGNS = "/%:@!$&'()*+,;="
LOGIN_HINT = "For a login, set SPARQL_USERNAME and SPARQL_PASSWORD, or SPARQL_TOKEN."
_URL_HINT = f"Write it as sparql+http://HOST[:PORT]/PATH or sparql+https://HOST/PATH. {LOGIN_HINT}"

is_rdf4j = re.compile(r"://[^/]+(?:/.*)?/repositories/[^/]+$").search
_may_hold_a_secret = re.compile(r"[@?#]").search
_is_host = re.compile(r"\[?[\w.:%-]+\]?").fullmatch


def origin_of(url: str) -> str | None:
    """Return the one spelling of a URL's scheme, host and port, or None if they are not valid."""
    if (server := server_url(url)) is None:
        return None
    host, port, parts = server
    if not _is_host(host) or "@" in parts.netloc or parts.scheme not in _DEFAULT_PORTS:
        return None

    has_port = port not in (None, _DEFAULT_PORTS[parts.scheme])
    return f"{parts.scheme}://{host}:{port}" if has_port else f"{parts.scheme}://{host}"


def location_of(address: str) -> str:
    """Return the location to record. No error repeats the address, which may hold a password."""
    if _may_hold_a_secret(address):
        raise InvalidInput(
            "A SPARQL address cannot have a login or a query, because it is stored and shown.",
            hint=_URL_HINT,
        )

    url = query_url(address.strip())
    if (origin := origin_of(url)) is None:
        raise InvalidInput("The SPARQL address has a bad host or port.", hint=_URL_HINT)
    return f"{_PREFIX}{origin}{quote(urlsplit(url).path.rstrip('/'), _PATH_SIGNS)}"


def query_url(location: str) -> str:
    return location[len(_PREFIX) :]


def given_update_url(url: str, option: str) -> str:
    """Return the address that the option update names. No error repeats the option."""
    given = ""
    with suppress(ValueError):
        given = urljoin(url, quote(option.removeprefix(_PREFIX), f"{_PATH_SIGNS}[]"))
    if _may_hold_a_secret(option) or origin_of(given) is None:
        raise InvalidInput(
            "The option update is a path or an HTTP address. It cannot have a login or a query,"
            " because it is stored and shown.",
            hint=LOGIN_HINT,
        )
    return given


def update_urls(url: str, option: str | None, confirmed: str | None) -> list[str]:
    """Return where the updates of the endpoint at `url` may go, the likeliest first.

    Options travel with history, so one that leads to another host counts only if it is also
    `confirmed` by the user's own environment.
    """
    if option is None:
        parent, _, last = urlsplit(url).path.rpartition("/")
        if is_rdf4j(url):
            return [f"{url}/statements"]
        if last in ("query", "sparql"):
            return [f"{origin_of(url)}{parent}/update", url]
        return [url, f"{url}/update"]

    given = given_update_url(url, option)
    origin = origin_of(given)
    if origin != origin_of(url) and option != confirmed:
        raise InvalidInput(
            f"The option update leads to another server, {origin}. Nothing was sent there.",
            hint="If you trust it with the data and the login, set SPARQL_UPDATE_URL to the same"
            " value as the option.",
        )
    return [given]
