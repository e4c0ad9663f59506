"""Which role each action needs. `Handle.action` is the one place that enforces it."""

from typing import Literal, NamedTuple

Role = Literal["reader", "writer", "admin"]
ROLES: tuple[Role, ...] = ("reader", "writer", "admin")


class Rule(NamedTuple):
    """`uses_snapshots` marks the actions that a policy can switch off."""

    least_role: Role
    uses_snapshots: bool = False


RULES = {
    "read": Rule("reader"),
    "list": Rule("reader", uses_snapshots=True),
    "download": Rule("reader", uses_snapshots=True),
    "prove": Rule("reader"),
    "export": Rule("reader"),
    "verify": Rule("writer"),
    "edit": Rule("writer"),
    "fork": Rule("writer"),
    "create": Rule("writer", uses_snapshots=True),
    "upload": Rule("writer", uses_snapshots=True),
    "pin": Rule("writer", uses_snapshots=True),
    "unpin": Rule("admin", uses_snapshots=True),
    "restore": Rule("admin", uses_snapshots=True),
    "revert": Rule("admin", uses_snapshots=True),
    "delete": Rule("admin", uses_snapshots=True),
    "undelete": Rule("admin", uses_snapshots=True),
    "prune": Rule("admin"),
    "gc": Rule("admin"),
    "audit": Rule("admin"),
    "token-create": Rule("admin"),
    "token-list": Rule("admin"),
    "token-revoke": Rule("admin"),
}


def allows(role: Role, action: str) -> bool:
    return ROLES.index(role) >= ROLES.index(RULES[action].least_role)
