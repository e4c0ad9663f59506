"""Why a snapshot failed its check. The result is not stored, so the rules are applied again."""

import json
from typing import NamedTuple

from stillframe._api.callers import may
from stillframe._api.repository import Repository
from stillframe._core import failed_checks, refs
from stillframe._core.access import performing
from stillframe._core.check_results import RuleResult
from stillframe._operations.check.judging import judge, without_comparisons
from stillframe._operations.check.rules import read_rules


class PastCheck(NamedTuple):
    """`baseline` is the id of the last good version, unless there is none or it has expired.

    `failed` is empty where the rules are not at hand, as after a pull or for a masked reader.
    """

    baseline: str | None
    failed: tuple[RuleResult, ...]


def past_check(repo: Repository, ref: str) -> PastCheck | None:
    """Return what is known of the check that a REF's version failed, or None if it failed none."""
    if not may(repo, "list"):
        return None
    tagged = repo.snapshots.list(version=ref, tag=failed_checks.FAILED_TAG, take=1).snapshots
    if not tagged:
        return None

    context = repo._context
    with performing(context, "read"):
        snapshot = refs.require_snapshot(context, tagged[0])
        takings = context.store.snapshots.takings_of(snapshot.hash)
        taking = next((it for it in takings if failed_checks.FAILED_TAG in it.tags), takings[0])
        good = failed_checks.good_before(context, taking)
        # A rule's name or condition may quote what is masked.
        timeline = None if context.is_masked else taking.timeline
        note = timeline and context.store.notes.get(failed_checks.RULES_TOPIC, timeline)

    baseline = good.hash.hex() if good else None
    if not note:
        return PastCheck(baseline, ())
    rules = read_rules(json.loads(note))
    diff = repo.diff(baseline or ref, ref)
    check = judge(diff, rules if baseline else without_comparisons(rules), is_strict=False)
    return PastCheck(baseline, tuple(it for it in check.rules if not it.ok))
