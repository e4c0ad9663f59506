"""The part of an address that names a server."""

from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit


class ServerUrl(NamedTuple):
    """A URL's parts. `host` is spelled for a URL, so an IPv6 address has its brackets."""

    host: str
    port: int | None
    parts: SplitResult


def server_url(url: str) -> ServerUrl | None:
    """Split a URL. Return None if it has no host, or if its host or its port is not valid."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    return ServerUrl(f"[{host}]" if ":" in host else host, port, parts) if host else None
