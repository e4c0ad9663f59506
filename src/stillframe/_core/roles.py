"""Which role each action needs. `Context.action` is the one place that enforces it."""

from typing import Literal, NamedTuple

from stillframe._errors import SnapshotCorrupted

Role = Literal["reader", "writer", "admin"]
ROLES: tuple[Role, ...] = ("reader", "writer", "admin")


class Rule(NamedTuple):
    """`uses_snapshots` marks the actions that a policy can switch off.

    `unmaskable` marks those that would show or confirm clear values, which a masked reader is
    therefore refused.
    """

    least_role: Role
    uses_snapshots: bool = False
    unmaskable: bool = False


RULES = {
    "read": Rule("reader"),
    "list": Rule("reader", uses_snapshots=True),
    "download": Rule("reader", uses_snapshots=True, unmaskable=True),
    "prove": Rule("reader", unmaskable=True),
    "status": Rule("reader", unmaskable=True),
    "subscribe": Rule("reader", unmaskable=True),
    "export": Rule("reader"),
    "verify": Rule("writer"),
    "edit": Rule("writer"),
    "fork": Rule("writer"),
    "create": Rule("writer", uses_snapshots=True),
    "upload": Rule("writer", uses_snapshots=True),
    "push": Rule("writer", uses_snapshots=True, unmaskable=True),
    "pull": Rule("admin", uses_snapshots=True),
    "pin": Rule("writer", uses_snapshots=True),
    "unpin": Rule("admin", uses_snapshots=True),
    "restore": Rule("admin", uses_snapshots=True),
    "revert": Rule("admin", uses_snapshots=True),
    "delete": Rule("admin", uses_snapshots=True),
    "undelete": Rule("admin", uses_snapshots=True),
    "prune": Rule("admin"),
    "gc": Rule("admin"),
    "audit": Rule("admin"),
    "mask": Rule("admin"),
    "token-create": Rule("admin"),
    "token-list": Rule("admin"),
    "token-revoke": Rule("admin"),
}


def nameless_damage() -> SnapshotCorrupted:
    """What a masked reader is told. A block's hash would confirm a guess at its content."""
    return SnapshotCorrupted("The repository is damaged.", hint="Ask an admin to verify it.")


def allows(role: Role, action: str, *, is_masked: bool = False) -> bool:
    rule = RULES[action]
    if is_masked and rule.unmaskable:
        return False
    return ROLES.index(role) >= ROLES.index(rule.least_role)
