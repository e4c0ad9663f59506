"""Writing the path to a part of a value: `order.customer.name`, `xs[3]` or `d['a.b']`."""

from collections.abc import Iterable

Step = str | int


def child_path(parent: str, step: Step) -> str:
    """Return the path of a field or list position below `parent`, which may be empty."""
    if isinstance(step, str) and step.isidentifier():
        return f"{parent}.{step}" if parent else step
    return f"{parent}[{step!r}]"


def format_path(steps: Iterable[Step]) -> str:
    path = ""
    for step in steps:
        path = child_path(path, step)
    return path
