"""Logging in by token, with a limit on the failures from each address."""

import asyncio
import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

from fastapi.concurrency import run_in_threadpool

from stillframe._api.repository import Repository
from stillframe._api.server_support import active_logins
from stillframe._errors import InvalidToken, StillframeError

MAX_FAILURES = 10
WINDOW_SECONDS = 60

_MAX_ADDRESSES = 10_000
_MAX_BATCH_TOKENS = 64


class TooManyFailures(Exception):
    def __init__(self, retry_seconds: int) -> None:
        self.retry_seconds = retry_seconds


@dataclass
class _TokenBatch:
    """Tokens that one query checks together. No token is added after that query has begun."""

    tokens: set[str] = field(default_factory=set)
    logins: dict[str, Repository] | None = None


class Logins:
    """Checks tokens. After too many failures, an address may use only tokens that worked before.

    That stops guessing and keeps the audit log from flooding, yet one script with an old token does
    not lock out everyone who shares its address.
    """

    def __init__(
        self,
        repo: Repository,
        owner_token: str | None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._repo = repo
        self._owner = _digest(owner_token) if owner_token else b""
        self._clock = clock
        self._lock = threading.Lock()
        self._failures: dict[str, deque[float]] = {}
        self._proven: set[bytes] = set()
        self._batch = _TokenBatch()
        self._checking = asyncio.Lock()

    async def admit(self, token: str, address: str) -> Repository:
        """Log in as `login` does, but check the tokens of concurrent requests in one query.

        The query starts after the request arrived, so a revoked token is never accepted.
        """
        repo = await self._check_in_next_batch(token) if _digest(token) in self._proven else None
        return repo or await run_in_threadpool(self.login, token, address)

    def login(self, token: str, address: str) -> Repository:
        digest = _digest(token)
        if secrets.compare_digest(digest, self._owner):
            return self._repo
        if digest not in self._proven:
            self._require_attempts_left(address)

        try:
            repo = self._repo.tokens.login(token)
        except InvalidToken:
            self._proven.discard(digest)
            self._count_failure(address)
            raise
        self._proven.add(digest)
        return repo

    async def _check_in_next_batch(self, token: str) -> Repository | None:
        if len(self._batch.tokens) == _MAX_BATCH_TOKENS:
            self._batch = _TokenBatch()
        batch = self._batch
        batch.tokens.add(token)

        async with self._checking:
            if batch.logins is None:
                if self._batch is batch:
                    self._batch = _TokenBatch()
                batch.logins = {}
                # If the storage fails, each request falls back to `login`, which reports it.
                with suppress(StillframeError):
                    batch.logins = await run_in_threadpool(active_logins, self._repo, batch.tokens)
        return batch.logins.get(token)

    def _require_attempts_left(self, address: str) -> None:
        with self._lock:
            failures = self._failures.get(address)
            if failures and len(failures) == MAX_FAILURES:
                wait = failures[0] + WINDOW_SECONDS - self._clock()
                if wait > 0:
                    raise TooManyFailures(math.ceil(wait))

    def _count_failure(self, address: str) -> None:
        with self._lock:
            # Put back at the end, so that the address that failed longest ago is forgotten first.
            failures = self._failures.pop(address, deque(maxlen=MAX_FAILURES))
            failures.append(self._clock())
            self._failures[address] = failures
            if len(self._failures) > _MAX_ADDRESSES:
                del self._failures[next(iter(self._failures))]


def _digest(token: str) -> bytes:
    return sha256(token.encode()).digest()
