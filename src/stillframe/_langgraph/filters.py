"""Matching items against LangGraph's value filters and namespace patterns."""

import operator
from collections.abc import Callable
from typing import Any

from langgraph.store.base import MatchCondition

from stillframe import InvalidInput

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def matches_filter(value: dict[str, Any], filter: dict[str, Any] | None) -> bool:
    return all(_matches(value.get(name), wanted) for name, wanted in (filter or {}).items())


def matches_namespace(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    pattern = condition.path
    if len(pattern) > len(namespace):
        return False

    start = 0 if condition.match_type == "prefix" else len(namespace) - len(pattern)
    return all(wanted in ("*", it) for wanted, it in zip(pattern, namespace[start:], strict=False))


def _matches(actual: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        same_length = isinstance(actual, list) and len(actual) == len(wanted)
        return same_length and all(map(_matches, actual, wanted))
    if not isinstance(wanted, dict):
        return bool(actual == wanted)
    if any(name.startswith("$") for name in wanted):
        return all(_operator_holds(name, actual, bound) for name, bound in wanted.items())
    return isinstance(actual, dict) and matches_filter(actual, wanted)


def _operator_holds(name: str, actual: Any, bound: Any) -> bool:
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](actual, bound))
    if name in _ORDERINGS:
        return _is_ordered(_ORDERINGS[name], actual, bound)

    known = ", ".join(_EQUALITIES | _ORDERINGS)
    raise InvalidInput(f"A filter has no operator {name!r}.", hint=f"It has {known}.")


def _is_ordered(compare: Callable[[Any, Any], Any], actual: Any, bound: Any) -> bool:
    """Compare two values, reading numeric text as a number. Return False if they have no order."""
    try:
        return bool(compare(_number_if_text(actual), _number_if_text(bound)))
    except TypeError:
        return False


def _number_if_text(value: Any) -> Any:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value
