"""Finding the rules by which some states align and merge."""

from contextlib import suppress

from stillframe._errors import InvalidInput
from stillframe._merge.rules import DEFAULT_RULES, MergeRules
from stillframe._records.reader import StateReader
from stillframe._sources.registry import format_named, live_format_named


def merge_rules_of(*states: StateReader) -> MergeRules:
    """Return the rules of the states' format, or the default ones if their formats disagree."""
    rules = {_rules_of_format(state.extras.format) for state in states if state.state}
    return rules.pop() if len(rules) == 1 else DEFAULT_RULES


def _rules_of_format(name: str | None) -> MergeRules:
    for named in (format_named, live_format_named) if name else ():
        with suppress(InvalidInput):
            return named(name or "").merge_rules
    return DEFAULT_RULES
