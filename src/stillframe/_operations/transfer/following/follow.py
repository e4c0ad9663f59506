"""Rewriting a repository from before an erasure, in one transaction, so that it has followed."""

from collections.abc import Iterator
from dataclasses import replace

from stillframe._core import stale_sources
from stillframe._core.context import Context, own_source
from stillframe._core.staged_work import Staged
from stillframe._core.transaction import Overtaken, Transaction, transaction
from stillframe._errors import Conflict, with_hint
from stillframe._operations.erase.history_rewrite import replace_history, require_sound_catalog
from stillframe._operations.transfer import block_copying, catalog_checks
from stillframe._operations.transfer.block_feed import BlockFeed
from stillframe._operations.transfer.following.counterparts import Counterparts, counted, some_of
from stillframe._operations.transfer.following.own_work import OwnWork
from stillframe._operations.transfer.following.translation import Translation
from stillframe._operations.transfer.plan import make_plan
from stillframe._operations.transfer.repository_side import RepositorySide
from stillframe._operations.transfer.rules import TransferRules
from stillframe._operations.transfer.sides import Side
from stillframe._storage import ledger
from stillframe._storage.catalog import Catalog
from stillframe._storage.erasures import ErasureRow
from stillframe._storage.features import BRANCHED_TIMELINES, ERASURES_NOTE
from stillframe._storage.version_graph import branched_timelines


def follow(
    feed: BlockFeed,
    offered: Catalog,
    origin: Side,
    destination: RepositorySide,
    old: Catalog,
    rules: TransferRules,
) -> list[str]:
    """Give the destination the successors of its versions, and carry its own work over to those.

    Return warnings. The caller finishes the erasure, and copies what is new at the origin.
    """
    context, pairs = destination.context, Counterparts(old, offered)

    def fetch(wanted: Catalog) -> None:
        with catalog_checks.distrusting(origin.name):
            catalog_checks.require_sound_rows(wanted)
            held = block_copying.holdings_of(old)
            known = replace(old, versions=offered.versions | old.versions)
            block_copying.copy_content(feed, known, wanted, held, origin.allowance)

    fetch(_shared_part(pairs))
    staged = Staged(context)
    own = OwnWork(context, staged, pairs)
    rewrite = Translation(pairs, own.replacements(), staged.blocks)
    rewrite.new = replace(rewrite.new, features=old.features | offered.features)
    ahead = _past_expired_heads(offered, rewrite.new, rules, destination.name)
    fetch(ahead)
    rewrite.new |= ahead
    with catalog_checks.distrusting(origin.name):
        catalog_checks.require_connected(rewrite.new)
    warnings = list(_warnings(pairs, own, origin.name, destination.name))

    with transaction(context) as work:
        destination.require_no_gc()
        if destination.catalog() != old:
            raise Overtaken(f"{destination.name} changed meanwhile.", hint="Try again.")
        require_sound_catalog(context.store)
        context.store.features.add(rewrite.new.features | staged.features)
        staged.blocks.store(context.store.database)
        warnings += _mark_stale_sources(context, old, rewrite)
        _store(work, rewrite, offered, ahead)
    return warnings


def _shared_part(pairs: Counterparts) -> Catalog:
    return Catalog(
        versions={
            new.hash: new._replace(expired=old.expired or new.expired)
            for old, new in pairs.version_pairs()
        },
        takings={it: pairs.new.takings[it] for it in pairs.takings.values()},
        snapshots={new.hash: new for _, new in pairs.snapshot_pairs()},
    )


def _past_expired_heads(offered: Catalog, new: Catalog, rules: TransferRules, name: str) -> Catalog:
    """Return the changes that move on each head whose version has expired at the origin."""
    ahead = Catalog()
    for timeline in [it for it, head in new.heads.items() if new.versions[head].expired]:
        if timeline in offered.heads:
            alone = replace(rules, timeline=timeline, deletions=False, revive=False, merges=False)
            changes = make_plan(replace(offered, takings={}), new | ahead, alone).changes
            ahead |= replace(changes, erasures={})
        if timeline not in ahead.heads:
            raise Conflict(
                f"Timeline {timeline} of {name} ends at a version that had expired when the erasure"
                " was made, so it cannot be cleaned. Nothing was changed.",
                hint=f"Delete that timeline in {name}, or add a version to it, and try again.",
            )
    return ahead


def _store(work: Transaction, rewrite: Translation, offered: Catalog, ahead: Catalog) -> None:
    store = work.context.store
    # An erasure of this side's own is given up, so it must not be claimed any longer.
    store.notes.remove(*ERASURES_NOTE)
    replace_history(work, rewrite, map(ErasureRow._make, offered.erasures.items()))

    for (name, head), time in ahead.deleted_heads.items():
        store.versions.add_deleted_head(name, head, time)
    if ahead.versions and BRANCHED_TIMELINES in rewrite.new.features:
        store.versions.mark_branched(branched_timelines(rewrite.new.versions))

    changed = sum(rewrite.ids[it] != it for it in rewrite.old.versions)
    rows = ledger.entry(timelines=ahead.heads, purged=(rewrite.ids[it] for it in rewrite.dropped))
    work.audit("replace", None, f"{changed} versions rewritten", rows=rows)


def _mark_stale_sources(context: Context, old: Catalog, rewrite: Translation) -> Iterator[str]:
    for timeline, hash in old.heads.items():
        head, name = old.versions[hash], rewrite.replacements.name(timeline)
        holding = rewrite.new.versions[rewrite.new.heads[name]].holding
        source = own_source(timeline, head)
        if source and holding[:2] != head.holding[:2]:
            stale_sources.mark(context, timeline, head, holding)
            yield with_hint(
                f"{', '.join(source.locations)} was not written, and still holds what was erased."
                " A capture would store that again, and so would the safety snapshot of a restore.",
                "Move it away, and then `repo.restore('head')` writes the clean state.",
            )


def _warnings(pairs: Counterparts, own: OwnWork, origin: str, name: str) -> Iterator[str]:
    if pairs.old.erasures.keys() - pairs.new.erasures.keys():
        yield (
            f"The erasure that only {name} had is given up, and what it took may be back. Run that"
            " `forget` again."
        )
    if dropped := pairs.describe_dropped(keeps_live=True):
        yield f"Gone from {name}, as from {origin}: {dropped}."

    kept = [it for it in pairs.purged_snapshots() if it.deleted is None]
    if kept:
        yield (
            f"Kept in {name}, though purged in {origin} before the erasure could search them:"
            f" {counted(len(kept), 'snapshot')}."
        )
    work = pairs.describe_own_work(name_them=False)
    if work:
        cleaned = " What was erased was taken out of it too." if own.has_edited() else ""
        yield f"The later work in {name} was kept: {work}.{cleaned}"
    for file in sorted(own.dropped):
        yield f"The stored copy of {file} could not be edited there, and was dropped."
    if doubts := own.doubts():
        yield f"That work may still hold something that was erased, in: {some_of(doubts)}."
    if work or kept:
        yield (
            "What was erased is known only from the versions that both sides have. To be sure that"
            f" no more of it is left, run the same `forget` in {name}, before it is shared."
        )
