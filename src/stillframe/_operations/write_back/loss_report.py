"""Describing what a format cannot hold, from the diff of what was wanted and what was read back."""

from collections import Counter
from itertools import islice

from stillframe._operations.explain.diffs import ChangeKind, Diff

_MAX_EXAMINED_CHANGES = 10_000
_MAX_FIELD_LOSSES = 12
_FATES: dict[ChangeKind, str] = {"removed": "be lost", "added": "be made up", "modified": "change"}


def describe_losses(lost: Diff) -> list[str]:
    return [*_of_records(lost, "removed"), *_of_records(lost, "added"), *_of_fields(lost)]


def _of_records(lost: Diff, kind: ChangeKind) -> list[str]:
    losses = []
    for collection, counts in lost.summary.items():
        if count := getattr(counts, kind):
            changes = lost.changes(after=(collection, ""), change=kind)
            example = next((it.key for it in changes if it.collection == collection), "")
            losses.append(f"{collection}: {count:,} would {_FATES[kind]}, such as {example}")
    return losses


def _of_fields(lost: Diff) -> list[str]:
    counts: Counter[tuple[str, str, ChangeKind]] = Counter()
    examples: dict[tuple[str, str, ChangeKind], str] = {}
    for change in islice(lost.changes(change="modified"), _MAX_EXAMINED_CHANGES):
        for field in change.fields:
            loss = (change.collection, field.path, field.change)
            counts[loss] += 1
            examples.setdefault(loss, change.key)

    losses = []
    for loss, _ in counts.most_common(_MAX_FIELD_LOSSES):
        collection, path, kind = loss
        losses.append(f"{collection}: {path} would {_FATES[kind]}, such as in {examples[loss]}")
    if len(counts) > _MAX_FIELD_LOSSES:
        losses.append(f"and {len(counts) - _MAX_FIELD_LOSSES:,} more fields")
    return losses
