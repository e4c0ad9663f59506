"""Parsing a Neo4j URL, and finding the login that goes with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote

from stillframe._errors import InvalidInput
from stillframe._sources.live.addresses import server_url

_DEFAULT_PORT = 7687
_DEFAULT_USER = "neo4j"
_URL_HINT = "Write it as neo4j://HOST[:PORT][/DATABASE], and set NEO4J_PASSWORD."


@dataclass(frozen=True)
class Neo4jAddress:
    """A server, one of its databases (None for the home database), and a login."""

    uri: str
    database: str | None
    login: tuple[str, str] | None = field(repr=False)

    @property
    def location(self) -> str:
        """The URL to store and show. It holds no login."""
        return f"{self.uri}/{quote(self.database)}" if self.database else self.uri


def parse_address(location: str, credentials: Mapping[str, str]) -> Neo4jAddress:
    """Parse a URL. A database that it names wins over `NEO4J_DATABASE`.

    No error repeats any part of the URL, since it may hold a password.
    """
    scheme, _, rest = location.strip().partition("://")
    # Split by hand, because people do not escape the `/`, `#` or `?` in a password.
    user_info, _, place = rest.rpartition("@")
    if (server := server_url(f"//{place}")) is None:
        raise InvalidInput("The Neo4j URL has no host, or a bad host or port.", hint=_URL_HINT)
    host, port, url = server

    query = dict(parse_qsl(url.query))
    database = unquote(url.path.strip("/")) or query.pop("database", "") or query.pop("db", "")
    if query or url.fragment:
        raise InvalidInput("The Neo4j URL has parameters that are not known.", hint=_URL_HINT)

    database = database or credentials.get("NEO4J_DATABASE", "")
    return Neo4jAddress(
        uri=f"{scheme.lower()}://{host}:{port or _DEFAULT_PORT}",
        database=database.lower() if database else None,
        login=_login(user_info, credentials),
    )


def _login(user_info: str, credentials: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the user and password that the credentials give, or None if they give no password.

    A login in the URL is never stored, so later commands could not use it. It is therefore accepted
    only if it agrees with the credentials.
    """
    auth_user, has_auth, auth_password = credentials.get("NEO4J_AUTH", "").partition("/")
    password = credentials.get("NEO4J_PASSWORD") or auth_password
    user = credentials.get("NEO4J_USERNAME") or credentials.get("NEO4J_USER")
    user = user or (has_auth and auth_user) or _DEFAULT_USER

    url_user, _, url_password = map(unquote, user_info.partition(":"))
    if url_user not in ("", user) or url_password not in ("", password):
        raise InvalidInput(
            "A login in a Neo4j URL is not used, because the URL is stored and shown.",
            hint="Leave it out, and set NEO4J_USERNAME and NEO4J_PASSWORD.",
        )
    return (user, password) if password else None
