"""Options that several commands take together are declared once, as the fields of a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """For typer: a parameter that is a dataclass becomes its fields, and is put together again."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        members = [parameter]
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            members = [*inspect.signature(group).parameters.values()]
            groups[name] = group, [it.name for it in members]
        parameters += (it.replace(kind=it.KEYWORD_ONLY) for it in members)

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        for name, (group, fields) in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields})
        command(**given)

    spread.__annotations__ = {it.name: it.annotation for it in parameters}
    vars(spread)["__signature__"] = inspect.Signature(parameters)
    return spread
