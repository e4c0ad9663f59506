"""Where a server is, who logs in, and what its failures mean."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import neo4j
from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable

from stillframe._errors import InvalidInput, StorageError

_DEFAULT_PORT = 7687
_DEFAULT_USER = "neo4j"
_CONNECT_SECONDS = 15
_URL_HINT = "Write it as neo4j://HOST[:PORT][/DATABASE], and set NEO4J_PASSWORD."

DRIVER_ERRORS = (DriverError, Neo4jError)


@dataclass(frozen=True)
class Address:
    uri: str
    database: str | None
    login: tuple[str, str] | None = field(repr=False)

    @property
    def location(self) -> str:
        return f"{self.uri}/{quote(self.database)}" if self.database else self.uri


def parse_address(location: str, credentials: Mapping[str, str]) -> Address:
    """A database in the URL wins over `NEO4J_DATABASE`. No error repeats any part of the URL."""
    scheme, _, rest = location.strip().partition("://")
    # Split by hand, because people do not escape the `/`, `#` or `?` in a password.
    user_info, _, place = rest.rpartition("@")
    try:
        url = urlsplit(f"//{place}")
        host, port = url.hostname, url.port or _DEFAULT_PORT
    except ValueError:
        raise InvalidInput("The Neo4j URL has a bad host or port.", hint=_URL_HINT) from None

    query = dict(parse_qsl(url.query))
    database = unquote(url.path.strip("/")) or query.pop("database", "") or query.pop("db", "")
    if not host:
        raise InvalidInput("The Neo4j URL has no host.", hint=_URL_HINT)
    if query or url.fragment:
        raise InvalidInput("The Neo4j URL has parameters that are not known.", hint=_URL_HINT)

    host = f"[{host}]" if ":" in host else host
    database = database or credentials.get("NEO4J_DATABASE", "")
    return Address(
        uri=f"{scheme.lower()}://{host}:{port}",
        database=database.lower() if database else None,
        login=_login(user_info, credentials),
    )


def _login(user_info: str, credentials: Mapping[str, str]) -> tuple[str, str] | None:
    """A login in the URL is not stored, so later commands could not use it. It must agree."""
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


def connect(address: Address) -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        address.uri,
        auth=address.login,
        connection_timeout=_CONNECT_SECONDS,
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    )


def cause_of(error: BaseException) -> str:
    """The first line of what the driver or the server said, without a full stop."""
    text = (error.message if isinstance(error, Neo4jError) else None) or str(error)
    return text.partition("\n")[0].rstrip(".:")


def hint_for(error: BaseException) -> str | None:
    """The driver itself retries only transaction functions, and we use none."""
    if isinstance(error, DRIVER_ERRORS) and error.is_retryable():
        return "This may pass. Run the same command again."
    if "Notification filtering" in str(error):
        return "Stillframe needs Neo4j 5.7 or later."
    return None


@contextmanager
def explained(address: Address) -> Iterator[None]:
    """Turn the driver's errors into ours, around work that writes nothing."""
    try:
        yield
    except AuthError:
        raise StorageError(
            f"{address.location} did not accept the login. Nothing was changed.",
            hint="Set NEO4J_USERNAME and NEO4J_PASSWORD.",
        ) from None
    except ServiceUnavailable as error:
        raise StorageError(
            f"{address.location} cannot be reached: {cause_of(error)}. Nothing was changed.",
            hint="Check that it is running, and that this is its Bolt port (usually 7687).",
        ) from error
    except DRIVER_ERRORS as error:
        message = f"{address.location}: {cause_of(error)}. Nothing was changed."
        raise StorageError(message, hint=hint_for(error)) from error
