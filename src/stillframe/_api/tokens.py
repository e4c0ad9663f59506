"""Access tokens, as `repo.tokens`.

Only a token's SHA-256 is stored. A token is long and random, so its hash needs no salt.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any, Literal

from stillframe._api import lazy
from stillframe._core.access import performing
from stillframe._core.audit import audit_failure
from stillframe._core.context import Context
from stillframe._core.name_rules import check_name
from stillframe._core.roles import ROLES, Role
from stillframe._core.transaction import transaction
from stillframe._errors import Conflict, InvalidInput, InvalidToken, NotFound
from stillframe._masking import outgoing
from stillframe._values import times

_TOPIC = "tokens"
_PREFIX = "sft_"
_RANDOM_BYTES = 32
_MAX_LIFETIME = timedelta(days=365 * 100)


@dataclass(frozen=True, slots=True)
class Token:
    """An access token. Its secret is in `token`, which only `create` fills in."""

    name: str
    role: Role
    status: Literal["active", "expired", "revoked"]
    created_at: datetime
    created_by: str | None
    expires_at: datetime | None
    revoked_at: datetime | None
    token: str | None = field(default=None, repr=False, compare=False)


class Tokens:
    def __init__(
        self, context: Context, repository_of: Callable[[Context], lazy.Repository]
    ) -> None:
        self._context = context
        self._repository_of = repository_of

    def create(
        self, name: str, *, role: Role = "reader", expires_in: timedelta | None = None
    ) -> Token:
        """Issue a token. Its name is recorded as the author, and is unique among active tokens."""
        context = self._context
        check_name(name, "token's name")
        if role not in ROLES:
            raise InvalidInput(f"A role is one of {', '.join(ROLES)}, not {role!r}.")
        if expires_in is not None and not timedelta() < expires_in <= _MAX_LIFETIME:
            raise InvalidInput("A token expires in the future, and within 100 years.")

        import secrets

        secret = _PREFIX + secrets.token_urlsafe(_RANDOM_BYTES)
        with performing(context, "token-create", name), transaction(context) as work:
            if self._active(name):
                raise Conflict(
                    f"There is an active token named {name} already.",
                    hint="Revoke it first, or choose another name.",
                )

            now = context.now()
            facts = {"name": name, "role": role, "created": now, "author": context.author}
            if expires_in is not None:
                facts["expires"] = now + times.span_micros(expires_in)
            context.store.notes.set(_TOPIC, _digest(secret), facts)
            work.audit("token-create", name, role)
        return replace(self._describe(facts), token=secret)

    def list(self) -> builtins.list[Token]:
        """Return every token ever issued, oldest first."""
        with performing(self._context, "token-list"):
            tokens = map(self._describe, self._context.store.notes.all(_TOPIC).values())
            return sorted(tokens, key=lambda it: (it.created_at, it.name))

    def revoke(self, name: str) -> Token:
        """Revoke the active token with this name, in every process that serves the repository."""
        context = self._context
        check_name(name, "token's name")
        with performing(context, "token-revoke", name), transaction(context) as work:
            found = self._active(name)
            if found is None:
                raise NotFound(
                    f"There is no active token named {name}.",
                    hint="`repo.tokens.list()` shows them.",
                )

            digest, facts = found
            facts = facts | {"revoked": context.now()}
            context.store.notes.set(_TOPIC, digest, facts)
            work.audit("token-revoke", name, facts["role"])
        return self._describe(facts)

    def login(self, token: str) -> lazy.Repository:
        """Return this repository, acting under a token's name and role.

        Closing either closes both. The token is checked only now, so log in again for each request.
        """
        context = self._context
        facts = context.store.notes.get(_TOPIC, _digest(token))
        known = self._describe(facts) if facts else None
        if known and known.status == "active":
            return self._repository_of(replace(context, author=known.name, role=known.role))

        problem = f"is {known.status}" if known else "is not known here"
        stranger = replace(context, author=known.name if known else None)
        error = InvalidToken(f"The token {problem}.", hint="Ask an admin for a new one.")
        audit_failure(stranger, error, "login", None, str(error), outcome="refused")
        raise error

    def _login_for_requests(self, tokens: Iterable[str]) -> dict[str, lazy.Repository]:
        """Log in each active token, with one query for all of them and the readers' masking."""
        context, rules_note = self._context, outgoing.RULES_NOTE
        note_names = {token: (_TOPIC, _digest(token)) for token in tokens}
        notes = context.store.notes.get_many([rules_note, *note_names.values()])

        logins = {}
        for token, name in note_names.items():
            if name in notes and (known := self._describe(notes[name])).status == "active":
                acting = replace(context, author=known.name, role=known.role)
                outgoing.fix_rules(acting.store, notes.get(rules_note))
                logins[token] = self._repository_of(acting)
        return logins

    def _active(self, name: str) -> tuple[str, dict[str, Any]] | None:
        """Return the hash and stored facts of the active token with this name, if any."""
        for digest, facts in self._context.store.notes.all(_TOPIC).items():
            if facts["name"] == name and self._describe(facts).status == "active":
                return digest, facts
        return None

    def _describe(self, facts: dict[str, Any]) -> Token:
        expires, revoked = facts.get("expires"), facts.get("revoked")
        has_expired = expires is not None and expires <= self._context.now()
        return Token(
            name=facts["name"],
            role=facts["role"],
            status="revoked" if revoked is not None else "expired" if has_expired else "active",
            created_at=times.from_micros(facts["created"]),
            created_by=facts["author"],
            expires_at=None if expires is None else times.from_micros(expires),
            revoked_at=None if revoked is None else times.from_micros(revoked),
        )


def _digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
