"""Rules that would pass whatever happened, because of the way in which the source was read."""

from collections.abc import Sequence

from stillframe._errors import InvalidInput, with_hint
from stillframe._operations.check.rules import Rule
from stillframe._records.file_records import FILES, is_single_file
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import STANDARD_COLLECTIONS


def require_applicable(rule: Rule, states: Sequence[StateReader]) -> None:
    """Raise `InvalidInput` if a rule is about records of a kind that neither state can have."""
    from stillframe._sources.files.rdf.counting import has_links_as_properties

    only, limits = rule.selection.only, {it.name for it in rule.limits}
    extras = [it.extras for it in states if it.state]
    if not extras:
        return

    is_of_a_graph = "max_dangling" in limits or (only and set(only) <= set(STANDARD_COLLECTIONS))
    if is_of_a_graph and all(it.format == FILES for it in extras):
        raise InvalidInput(
            "The source is taken as plain files, so it has no graph to check.",
            hint="Name its format with `format=NAME`, or write rules for the collection 'files'.",
        )
    counts_edges = RELATIONSHIPS in only and limits - {"max_dangling"}
    if counts_edges and all(map(has_links_as_properties, extras)):
        raise InvalidInput(
            "This RDF has no relationships to count, since each triple is a field of its subject.",
            hint="Read it with `options={'links': 'relationships'}`.",
        )


def one_record_warnings(rules: Sequence[Rule], state: StateReader) -> list[str]:
    """Return a warning if rules count the records of a file that is a single record."""
    if state.extras.format != FILES or state.extras.key or not is_single_file(state):
        return []
    if all(it.selection.fields or it.selection.only for it in rules):
        return []
    problem = "The file is in no known format, so all of it counts as one record."
    return [with_hint(problem, "To count its parts, give `format=NAME` or `key=FIELD`.")]
