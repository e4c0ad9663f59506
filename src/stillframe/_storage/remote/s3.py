"""Objects in an S3-compatible bucket."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from urllib.parse import urlsplit

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from stillframe._errors import InvalidInput, StorageError
from stillframe._storage.remote.objects import Objects
from stillframe._storage.remote.s3_login import DEFAULT_REGION, log_in

_ADDRESS = re.compile(r"s3://([a-z0-9][\w.-]*)(?:/+([^?#]*))?", re.IGNORECASE | re.ASCII)
_NOT_IMPLEMENTED = re.compile("501 Not Implemented|<Code>NotImplemented</Code>")
_REQUEST_TIME = timedelta(minutes=10)
_SILENCE = timedelta(minutes=1)
_RETRIES = 5
_FIRST_PAUSE_SECONDS = 0.05

# The process in which obstore has started its threads. A fork lacks them, and would wait for ever.
_client_process: int | None = None


class BucketObjects(Objects):
    def __init__(self, address: str, credentials: Mapping[str, str]) -> None:
        match = _ADDRESS.fullmatch(address)
        if match is None:
            raise InvalidInput(
                "The address does not have the form s3://BUCKET/PREFIX.",
                hint="Keys and the server go in AWS_* variables, such as AWS_ENDPOINT_URL.",
            )

        self._address = address
        with self._explaining_failure():
            self._store = _connect(match[1], (match[2] or "").strip("/"), credentials)

    def is_empty(self) -> bool:
        with self._reaching():
            listing = self._store.list_with_delimiter()
        return not listing["common_prefixes"] and not any(it["size"] for it in listing["objects"])

    def sizes(self, folder: str) -> dict[str, int]:
        with self._reaching():
            found = self._store.list_with_delimiter(folder)["objects"]
        return {each["path"].rpartition("/")[2]: each["size"] for each in found}

    def get(self, name: str) -> bytes | None:
        with self._reaching():
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError:
                return None

    def stamp(self, name: str) -> bytes | None:
        with self._reaching():
            try:
                facts = self._store.head(name)
            except FileNotFoundError:
                return None
        return f"{facts['size']} {facts['last_modified'].timestamp()} {facts['e_tag']}".encode()

    def put(self, name: str, data: bytes) -> None:
        with self._reaching():
            self._store.put(name, data, use_multipart=False)

    def create(self, name: str, data: bytes) -> bool:
        with self._reaching():
            for attempt in range(_RETRIES):
                try:
                    self._store.put(name, data, mode="create", use_multipart=False)
                    return True
                except (AlreadyExistsError, PreconditionError) as error:
                    # S3 asks for this one to be sent again. obstore calls it "already exists".
                    if "ConditionalRequestConflict" not in str(error):
                        return False
                except BaseError as error:
                    if _NOT_IMPLEMENTED.search(str(error)):
                        raise self._lacks_conditional_writes() from None
                    raise
                time.sleep(_FIRST_PAUSE_SECONDS * 2**attempt)
        raise StorageError(f"{self._address} stays busy with other writes.", hint="Try again.")

    def remove(self, names: Sequence[str]) -> None:
        with self._reaching():
            self._store.delete(list(names))

    def _lacks_conditional_writes(self) -> StorageError:
        return StorageError(
            f"The server of {self._address} does not support conditional writes: a put with"
            " If-None-Match gets 501 Not Implemented. Without them one push could overwrite"
            " another, so no history was sent.",
            hint="Use a server that supports If-None-Match, or push to a folder and copy that to"
            " the bucket. A pull from such a copy works.",
        )

    def _reaching(self) -> AbstractContextManager[None]:
        _require_own_client()
        return self._explaining_failure()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput:
            raise
        except (BaseError, OSError, ValueError) as error:
            # The rest of the server's answer may quote the request's keys.
            code = re.search(r"<Code>(\w+)</Code>", str(error))
            reason = code[1] if code else str(error).partition("\n")[0].partition("<")[0]
            raise StorageError(
                f"{self._address} failed: {reason.rstrip('.: ')}.",
                hint="Check the bucket's name and the AWS_* variables. It is safe to try again.",
            ) from None


def _require_own_client() -> None:
    global _client_process
    _client_process = _client_process or os.getpid()
    if _client_process != os.getpid():
        raise StorageError(
            "This process was forked after its parent had used an s3:// remote, and the S3 client"
            " does not work after a fork.",
            hint="Start workers with the spawn method, or fork before the first use of a bucket.",
        )


def _connect(bucket: str, prefix: str, credentials: Mapping[str, str]) -> S3Store:
    """Return a client for the bucket.

    The keys and the server are always given, so obstore asks neither the environment nor a metadata
    service for them.
    """
    login = log_in(credentials)
    region = login.region or DEFAULT_REGION
    endpoint = (login.endpoint or f"https://s3.{region}.amazonaws.com").rstrip("/")
    server = urlsplit(endpoint)
    if server.scheme not in ("http", "https") or not server.hostname or server.username:
        raise InvalidInput("AWS_ENDPOINT_URL does not have the form https://HOST:PORT.")

    return S3Store(
        bucket,
        prefix=prefix or None,
        config={
            "region": region,
            "endpoint": endpoint,
            "aws_endpoint_url_s3": endpoint,
            "conditional_put": "etag",
            "skip_signature": False,
            "s3_express": False,
            "virtual_hosted_style_request": False,
        },
        credential_provider=login.keys,
        client_options={
            "allow_http": server.scheme == "http",
            "timeout": _REQUEST_TIME,
            "read_timeout": _SILENCE,
        },
        retry_config={"max_retries": _RETRIES},
    )
