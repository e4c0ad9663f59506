"""Joining another line of history into a timeline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from stillframe._core.context import Context
from stillframe._core.merge_bases import Divergence, divergence
from stillframe._core.refs import ResolvedRef
from stillframe._core.results import short_version_id
from stillframe._errors import Conflict
from stillframe._merge.decisions import KEEP, STOP, Decisions
from stillframe._merge.three_way import Merged
from stillframe._operations.write_back.base_states import BaseState, base_state
from stillframe._operations.write_back.job import (
    Job,
    Request,
    Restore,
    with_warnings,
)
from stillframe._operations.write_back.merging import merge_sides
from stillframe._operations.write_back.request_text import describe, flags_of
from stillframe._operations.write_back.steps import Step
from stillframe._operations.write_back.undone_merges import undone_merge_warnings
from stillframe._records.reader import StateReader
from stillframe._records.selection import Selection
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import SourceRow, VersionRow


class MergeJob(Job):
    """The work on a merge of `origin`, which messages call `name`, into the timeline `into`."""

    def __init__(
        self, context: Context, request: Request, origin: ResolvedRef, name: str, into: str
    ) -> None:
        assert origin.version is not None
        part = f"{describe(request.selection)} of " if request.selection else ""
        command = ("merge", origin.label, *flags_of(request))
        super().__init__(context, request, origin, f"Merged {part}{name}", command)
        self.earlier = [origin.holding]
        self._theirs = origin.version
        self._name = name
        self._into = into
        self._divergences: dict[bytes | None, Divergence] = {}

    def brings_nothing(self) -> bool:
        """Return whether the timeline has all of the other side's history already."""
        return self._theirs.hash in (it.hash for it in self._divergence(self._our_head()).bases)

    def merged(
        self, blocks: Blocks, present: StateReader, *, selection: Selection, decisions: Decisions
    ) -> Merged:
        """Make the other side's changes to `present`, and note how the result is to be stored."""
        head, theirs = self._our_head(), self.content
        bases, incoming = self._divergence(head)
        self.second_parent = self.whole_step = None
        if self._theirs.hash in (it.hash for it in bases):
            return Merged(present.holding)

        self._require_masked_alike(head, incoming)
        base = base_state(self.context.store.versions, blocks, bases, (present.holding, theirs))
        merged = self._records(blocks, present, base, decisions)
        if decisions.default == STOP and not merged.decided:
            self._require_one_result(blocks, present, base, merged)

        if not selection:
            self.second_parent = self._theirs
            if len(bases) == 1 and base.holding.originals and theirs.originals:
                self.whole_step = Step(before=theirs, after=base.holding)
        if head and not bases:
            warning = (
                f"{self._into} and {self._name} have no common ancestor, so all that each holds"
                " counts as added."
            )
            return replace(merged, warnings=(warning, *merged.warnings))
        return merged

    def plan(self, merged: Merged | None, **fields: Any) -> Restore:
        plan, head = super().plan(merged, **fields), self._our_head()
        bases = self._divergence(head).bases
        undone = undone_merge_warnings(self.context.store.versions, head, bases)
        return with_warnings(plan, *undone)

    def _why_nothing_changes(self, plan: Restore) -> str:
        what = "the chosen changes" if self.request.selection else "all"
        return f"{self._into} has {what} of {self._name}"

    def _records(
        self, blocks: Blocks, present: StateReader, base: BaseState, decisions: Decisions
    ) -> Merged:
        """Merge the records, and follow an RDF namespace that has moved where that is possible."""
        old, theirs = StateReader(blocks, base.holding), StateReader(blocks, self.content)
        selection, source = self.request.selection, self._theirs.source
        warnings: tuple[str, ...] = ()
        if prefixes := _rebound_prefixes(old, present, theirs):
            if source and not selection and _have_texts(source, old, present, theirs):
                # Few merges come here, and this module loads much.
                from stillframe._operations.write_back.moved_namespaces import merge_following

                states = (old, present, theirs)
                if followed := merge_following(self.context, blocks, source, states, decisions):
                    return followed
            else:
                warnings = (
                    f"One side gave the prefix {', '.join(prefixes)} another namespace. Terms that"
                    " the other side added stay in the old one.",
                )

        merged = merge_sides(
            blocks, present, base.holding, self.content, selection=selection, decisions=decisions
        )
        return replace(merged, warnings=(*warnings, *merged.warnings))

    def _our_head(self) -> VersionRow | None:
        return self.head if self.start else self.context.store.versions.head(self._into)

    def _divergence(self, head: VersionRow | None) -> Divergence:
        """Return how the sides are related. The bases are read again, since they may expire."""
        versions, key = self.context.store.versions, head.hash if head else None
        if known := self._divergences.get(key):
            return known._replace(bases=[versions.require(it.hash) for it in known.bases])
        self._divergences[key] = divergence(versions, [head] if head else [], self._theirs)
        return self._divergences[key]

    def _require_masked_alike(
        self, head: VersionRow | None, incoming: Sequence[VersionRow]
    ) -> None:
        """Refuse to give a masked timeline a version, or an ancestor, that may hold clear values.

        Only a capture masks. An edit of a masked timeline's fork stores whatever it is given.
        """
        if head is None or head.source is None:
            return

        masking, theirs = head.source.masking, self.context.reader(self.content)
        for version in incoming if masking else ():
            if version.source is None or version.source.masking != masking:
                raise Conflict(
                    f"Timeline {self._into} is masked, and version {short_version_id(version.hash)}"
                    f" of {self._name} was not captured with the same masking, so it may hold"
                    " clear values. Nothing was changed."
                )
        if theirs.state and theirs.extras.masking != masking:
            raise Conflict(
                f"{self._into} and {self._name} are masked differently, so their records cannot be"
                " merged. Nothing was changed."
            )

    def _require_one_result(
        self, blocks: Blocks, present: StateReader, base: BaseState, merged: Merged
    ) -> None:
        """Refuse a result that depends on how a conflict between the bases is settled.

        Most such cases come up as ordinary conflicts. One inside a list or a text may not.
        """
        selection, keep = self.request.selection, Decisions(KEEP)
        for rival in base.rivals:
            other = merge_sides(
                blocks, present, rival, self.content, selection=selection, decisions=keep
            )
            if not other.decided and other.holding.state != merged.holding.state:
                raise Conflict(
                    f"{self._into} and {self._name} each settled the same earlier conflict, and"
                    " now differ there, so more than one result is plausible. Nothing was changed.",
                    hint="`on_conflict='keep'` goes ahead, and `dry_run=True` shows the result.",
                )


def _rebound_prefixes(base: StateReader, *sides: StateReader) -> list[str]:
    """Return the RDF prefixes whose namespace differs between two sides that have both changed."""
    if any(it.holding.state == base.holding.state for it in sides):
        return []
    old, ours, theirs = (it.extras.layout.get("prefixes", {}) for it in (base, *sides))
    return sorted(it for it, iri in old.items() if ours.get(it, iri) != theirs.get(it, iri))


def _have_texts(source: SourceRow, *states: StateReader) -> bool:
    """Return whether each state has kept the one file that it was read from, as `source` reads."""
    return source.kind == "file" and all(
        it.originals
        and (it.originals.format, len(it.originals.files)) == (source.format, 1)
        and it.extras.options == dict(source.options)
        for it in states
    )
