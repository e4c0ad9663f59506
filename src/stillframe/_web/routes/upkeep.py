"""Retention, verification, the audit log and tokens."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from stillframe._api.callers import identity
from stillframe._api.tokens import Token
from stillframe._core.policy import DEFAULT_GRACE, Retention
from stillframe._core.roles import Role
from stillframe._operations.upkeep.garbage import GarbageCollection
from stillframe._operations.upkeep.retention import Pruning
from stillframe._operations.upkeep.verification import Verification
from stillframe._values import times
from stillframe._web import schemas
from stillframe._web.paging import page_of
from stillframe._web.parameters import Body, Repo, Segment, Skip, Take
from stillframe._web.replies import reply

router = APIRouter(tags=["upkeep"])

Span = Annotated[str | None, Field(description="A length of time, such as 12h or 30d.")]
Time = Annotated[str | None, Query(description="ISO 8601, or a time ago such as 2h.")]
Count = Annotated[int, Field(ge=0, le=2**31)]


class PruneOptions(Body):
    """With no rule, the policy's retention applies."""

    max_age: Span = None
    keep_last: Count = 0
    keep_daily: Count = 0
    keep_weekly: Count = 0
    keep_monthly: Count = 0
    keep_tags: list[str] = Field(default=[])
    expire_versions: bool = False
    dry_run: bool = False


class GcOptions(Body):
    grace: Span = None


class VerifyOptions(Body):
    expect: str | None = Field(default=None, description="A version that must be in history.")


class NewToken(Body):
    name: str
    role: Role = "reader"
    expires_in: Span = None


@router.post("/prune", response_model=Pruning)
def prune(repo: Repo, body: PruneOptions) -> Response:
    rules = body.model_dump(exclude={"dry_run"}, exclude_defaults=True)
    if rules:
        rules["max_age"] = _span(body.max_age)
    return reply(repo.prune(Retention(**rules) if rules else None, dry_run=body.dry_run))


@router.post("/gc", response_model=GarbageCollection)
def collect_garbage(repo: Repo, body: GcOptions | None = None) -> Response:
    grace = _span(body.grace) if body else None
    return reply(repo.gc(grace=DEFAULT_GRACE if grace is None else grace))


@router.post("/verify", response_model=Verification)
def verify(repo: Repo, body: VerifyOptions | None = None) -> Response:
    """Reread everything. Damage is a result, with `ok` false, and not an error."""
    return reply(repo.verify(expect=body.expect if body else None))


@router.get("/audit", response_model=schemas.Audit)
def read_audit(
    repo: Repo,
    actor: str | None = None,
    action: str | None = None,
    outcome: str | None = None,
    since: Time = None,
    until: Time = None,
    skip: Skip = 0,
    take: Take = 50,
) -> Response:
    entries = repo.audit(
        actor=actor,
        action=action,
        outcome=outcome,
        since=None if since is None else times.parse_time(since, times.now()),
        until=None if until is None else times.parse_time(until, times.now()),
        skip=skip,
        take=take + 1,
    )
    return reply(page_of("entries", entries, take))


@router.get("/me", response_model=schemas.IdentitySchema)
def get_identity(repo: Repo) -> Response:
    return reply(identity(repo))


@router.get("/tokens", response_model=schemas.TokensSchema)
def list_tokens(repo: Repo) -> Response:
    return reply({"tokens": repo.tokens.list()})


@router.post("/tokens", status_code=201, response_model=Token)
def create_token(repo: Repo, body: NewToken) -> Response:
    """Issue a token. Its secret is in `token`, and is never shown again."""
    token = repo.tokens.create(body.name, role=body.role, expires_in=_span(body.expires_in))
    return reply(token, 201)


@router.delete("/tokens/{name}", response_model=Token)
def revoke_token(repo: Repo, name: Segment) -> Response:
    return reply(repo.tokens.revoke(name))


def _span(text: str | None) -> timedelta | None:
    return None if text is None else times.parse_span(text)
