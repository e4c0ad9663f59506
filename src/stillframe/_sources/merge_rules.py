"""Finding the rules by which some states align and merge."""

from contextlib import suppress

from stillframe._errors import InvalidInput
from stillframe._merge.rules import DEFAULT_RULES, MergeRules
from stillframe._records.reader import StateReader
from stillframe._sources.live.neo4j.merge_rules import RULES as NEO4J_RULES
from stillframe._sources.registry import format_named


def merge_rules_of(*states: StateReader) -> MergeRules:
    """Return the rules of the states' format, or the default ones if their formats disagree."""
    rules = {_rules_of_format(state.extras.format) for state in states if state.state}
    return rules.pop() if len(rules) == 1 else DEFAULT_RULES


def _rules_of_format(name: str | None) -> MergeRules:
    if name == "neo4j":
        return NEO4J_RULES
    if name is not None:
        with suppress(InvalidInput):
            return format_named(name).merge_rules
    return DEFAULT_RULES
