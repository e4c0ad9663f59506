"""Applying rules to the change between two states."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from heapq import nsmallest

from stillframe._core.check_results import Check, Failure, Offender, RuleResult
from stillframe._errors import InvalidInput
from stillframe._operations.check.counting import Counted, RuleCounts, count_changes
from stillframe._operations.check.dangling import DanglingLinks
from stillframe._operations.check.rules import Limit, Rule
from stillframe._operations.check.vacuous_rules import one_record_warnings, require_applicable
from stillframe._operations.explain.diffs import Diff, states_of
from stillframe._records.record import ENTITIES
from stillframe._records.record_lookup import entity_values
from stillframe._records.record_names import rdf_labels, record_name

_MAX_NAMED_RECORDS = 1000
_BLANK_NODE = "_:"


def judge(diff: Diff, rules: Sequence[Rule], *, is_strict: bool = True) -> Check:
    """Apply rules to a diff of whole states.

    A rule that names what neither side has is an error or, unless `is_strict`, a failure.
    """
    for side in states_of(diff) if is_strict else ():
        if (originals := side.originals) and originals.format is None:
            raise InvalidInput("One side is kept as bytes alone, so it has no records to check.")
    return _Judge(diff, is_strict).check(rules)


def without_comparisons(rules: Sequence[Rule]) -> list[Rule]:
    """Return rules with only those limits that one state can break by itself."""

    def is_absolute(limit: Limit) -> bool:
        return limit.name == "max_dangling" or (limit.name == "min_count" and not limit.is_percent)

    return [rule._replace(limits=tuple(filter(is_absolute, rule.limits))) for rule in rules]


class _Judge:
    def __init__(self, diff: Diff, is_strict: bool) -> None:
        self._old, self._new = states_of(diff)
        self._is_strict = is_strict
        self._dangling = DanglingLinks(self._old, self._new)
        self._entities = entity_values([self._new, self._old])
        self._warnings = list(diff.warnings)
        self._results: dict[int, RuleResult] = {}

    def check(self, rules: Sequence[Rule]) -> Check:
        self._warnings += one_record_warnings(rules, self._new)
        counted = {}
        for number, rule in enumerate(rules):
            with self._applying(number, rule):
                require_applicable(rule, (self._old, self._new))
                counted[number] = RuleCounts(rule, self._old, self._new)
        count_changes(self._old, self._new, list(counted.values()))

        for number, counts in counted.items():
            with self._applying(number, counts.rule):
                self._results[number] = self._result(counts)
        results = tuple(self._results[number] for number in range(len(rules)))
        return Check(all(it.ok for it in results), results, tuple(self._warnings))

    @contextmanager
    def _applying(self, number: int, rule: Rule) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            if self._is_strict:
                raise InvalidInput(f"{rule.place}: {error}", hint=error.hint) from None
            self._results[number] = RuleResult(rule.name, False, error=str(error))

    def _result(self, counts: RuleCounts) -> RuleResult:
        rule = counts.rule
        if any(map(_guards_old_records, rule.limits)):
            old_keys = (key for name in counts.collections for key in counts.chosen.old_keys(name))
            if not (counts.added or counts.removed) and next(old_keys, None) is None:
                self._warnings.append(f"{rule.name!r} chooses no record on either side.")

        failures = tuple(filter(None, (self._failure(counts, limit) for limit in rule.limits)))
        return RuleResult(rule.name, not failures, failures)

    def _failure(self, counts: RuleCounts, limit: Limit) -> Failure | None:
        if limit.name == "min_count":
            allowed, found = limit.in_records(counts.before), counts.after
            if found >= allowed:
                return None
            message = f"{found:,} present, {counts.before:,} before; min_count is {limit.text}"
            return self._broken(limit, allowed, found, message, counts.removed)

        verb = limit.name.removeprefix("max_")
        is_dangling = verb == "dangling"
        records: list[Counted] = self._dangling.of(counts) if is_dangling else getattr(counts, verb)
        total = 0
        if records and limit.is_percent:
            total = self._dangling.total(counts) if is_dangling else counts.before

        allowed, found = limit.in_records(total), len(records)
        if found <= allowed:
            return None
        share = f" ({_percent(found, total)} of {total:,})" if total else ""
        message = f"{found:,} {verb}{share}; {limit.name} is {limit.text}"
        return self._broken(limit, allowed, found, message, records)

    def _broken(
        self, limit: Limit, allowed: int, found: int, message: str, records: list[Counted]
    ) -> Failure:
        if limit.is_percent:
            message += f", which is {allowed:,}"
        # A blank node's name tells a reader nothing, so those come last.
        first = nsmallest(_MAX_NAMED_RECORDS, records, lambda it: it.key.startswith(_BLANK_NODE))
        named = tuple(map(self._named, first))
        return Failure(limit.name, allowed, found, message, named, len(records))

    def _named(self, record: Counted) -> Offender:
        collection, key, state, detail = record
        value = state.get(collection, key) or {"properties": {}}
        label = next(rdf_labels(value), None) if collection == ENTITIES else None
        name = label or record_name(collection, key, value, self._entities)
        return Offender(collection, key, name, detail)


def _guards_old_records(limit: Limit) -> bool:
    """Return whether a limit is about old records, so that a rule which chooses none must pass."""
    is_share_kept = limit.name == "min_count" and limit.is_percent
    return is_share_kept or limit.name in ("max_removed", "max_modified")


def _percent(part: int, whole: int) -> str:
    percent = 100 * part / whole
    return f"{percent:,.0f}%" if percent >= 100 else f"{percent:.3g}%"
