"""Who is calling, and what their role lets them do, for a server to ask."""

from dataclasses import dataclass

from stillframe._api.repository import Repository
from stillframe._core import roles
from stillframe._core.access import require


@dataclass(frozen=True, slots=True)
class Caller:
    """The caller's name and role, the actions open to them, and their current timeline."""

    name: str | None
    role: roles.Role
    actions: tuple[str, ...]
    timeline: str
    is_masked: bool


def identity(repo: Repository) -> Caller:
    context = repo._context
    actions = tuple(action for action in roles.RULES if may(repo, action))
    return Caller(context.author, context.role, actions, context.timeline, context.is_masked)


def may(repo: Repository, action: str) -> bool:
    """Return whether the caller may do an action. This enforces nothing, and is not audited."""
    context = repo._context
    if roles.RULES[action].uses_snapshots and not context.policy.snapshots_enabled:
        return False
    return roles.allows(context.role, action, is_masked=context.is_masked)


def require_action(repo: Repository, action: str, subject: str) -> None:
    """Raise an error, and audit the refusal, unless the caller may do an action."""
    require(repo._context, action, subject)
