"""The rules that a snapshot failed, as a section of its story."""

from typing import Any

from stillframe._api.past_checks import past_check
from stillframe._api.repository import Repository
from stillframe._core.check_results import Failure, RuleResult
from stillframe._operations.check.dangling import DanglingLinks
from stillframe._operations.explain.diffs import Diff, states_of
from stillframe._operations.explain.story.listing import Listing, Place
from stillframe._records.record import ENTITIES
from stillframe._web.story_data import Parts, StoryData

PART_PREFIX = "rule-"

_MAX_EXAMPLES = 5


def check_data(repo: Repository, old: str | None, new: str) -> StoryData | None:
    """Return the failed rules of `new`, if any. They have parts only if `old` is their baseline."""
    check = past_check(repo, new)
    if check is None:
        return None

    is_shown = bool(old and check.baseline and repo.at(old).state == repo.at(check.baseline).state)
    parts: Parts = {}
    entries = []
    for number, rule in enumerate(check.failed, 1):
        name = f"{PART_PREFIX}{number}"
        if old and is_shown:
            diff = repo.diff(old, new)
            if places := [place for it in rule.failures for place in _changes_behind(it, diff)]:
                parts[name] = places
        entries.append(_entry(rule, name if name in parts else None))
    return StoryData({"entries": entries, "baseline": None if is_shown else check.baseline}, parts)


def _changes_behind(failure: Failure, diff: Diff) -> list[Place]:
    """Return the places of the changes that broke a limit.

    A link that dangles has often not changed. The change is then that its end was removed.
    """
    places = [(it.collection, it.key) for it in failure.records]
    if failure.limit != "max_dangling":
        return places
    places += ((ENTITIES, end) for end in DanglingLinks(*states_of(diff)).lacked_by({*places}))
    return [(it.collection, it.key) for it in Listing(diff).among(places)]


def _entry(rule: RuleResult, part: str | None) -> dict[str, Any]:
    remarks = [[(rule.error, "plain")]] if rule.error else []
    for failure in rule.failures:
        named = len(failure.records)
        cut = f" (the first {named:,} are listed)" if part and named < failure.total else ""
        remarks.append([(failure.message + cut, "plain")])
        if examples := [it.name for it in failure.records[:_MAX_EXAMPLES]]:
            remarks.append([("; ".join(examples + ["…"] * (len(examples) < failure.total)), "key")])
    title = [(rule.name, "name")]
    return {"kind": "failed", "title": title, "remarks": remarks, "rows": [], "part": part}
