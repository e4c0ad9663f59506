"""Turning a token into a repository, with a limit on failures."""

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
_MAX_ROUND_TOKENS = 64


class TooManyFailures(Exception):
    def __init__(self, retry_seconds: int) -> None:
        self.retry_seconds = retry_seconds


@dataclass
class _Round:
    """Tokens that are checked together. None joins once the check has begun."""

    tokens: set[str] = field(default_factory=set)
    logins: dict[str, Repository] | None = None


class Logins:
    """Past the limit, an address may use only tokens that have worked before.

    So guessing stops, and the audit log is not flooded, but one stale script does not lock out
    everyone who shares its address.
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
        self._round = _Round()
        self._checking = asyncio.Lock()

    async def admit(self, token: str, address: str) -> Repository:
        """`login`, with one query for all the requests that arrive while another is under way.

        That query starts after the request came, so a revoked token is never let in.
        """
        repo = await self._in_next_round(token) if _digest(token) in self._proven else None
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

    async def _in_next_round(self, token: str) -> Repository | None:
        if len(self._round.tokens) == _MAX_ROUND_TOKENS:
            self._round = _Round()
        ours = self._round
        ours.tokens.add(token)

        async with self._checking:
            if ours.logins is None:
                if self._round is ours:
                    self._round = _Round()
                ours.logins = {}
                # If the storage fails, each request finds that out for itself.
                with suppress(StillframeError):
                    ours.logins = await run_in_threadpool(active_logins, self._repo, ours.tokens)
        return ours.logins.get(token)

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
