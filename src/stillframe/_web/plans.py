"""A restore, revert or merge from the web view: first a plan, and then exactly that plan."""

import threading
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from itertools import takewhile
from typing import Any, Literal

from pydantic import Field

from stillframe._api.callers import require_action
from stillframe._api.repository import Repository
from stillframe._api.served_sources import is_own_source, served_source
from stillframe._core.results import Version
from stillframe._errors import Conflict, DataLoss, InvalidInput
from stillframe._operations.explain.diffs import states_of
from stillframe._operations.write_back.job import Restore, is_nothing_to_do
from stillframe._records.record import ENTITIES, STANDARD_COLLECTIONS
from stillframe._web.conflict_cards import Choice, conflict_cards, conflict_id, resolution
from stillframe._web.page_wording import for_page
from stillframe._web.parameters import MAX_TAKE, Body
from stillframe._web.previews import preview_of
from stillframe._web.timeline_entries import snapshots_at

_MAX_CARDS = 20
_MAX_CONFLICTS = 200
_MAX_LATER_VERSIONS = 1000

# A repeated request waits here for the first one, and can then tell what came of that.
_applying = threading.Lock()


class ChosenRecord(Body):
    collection: str
    key: str


class Intent(Body):
    """What the user wants. A revert with `since` undoes all that follows it, up to `ref`."""

    action: Literal["restore", "revert", "merge"]
    ref: str
    since: str | None = None
    records: list[ChosenRecord] = Field(default=[], max_length=MAX_TAKE)
    head_only: bool = False
    choices: dict[str, Choice] = Field(default={})
    on_conflict: Literal["stop", "keep", "take"] = "stop"


class Basis(Body):
    """What a plan rested on, and whether it loses anything."""

    head: str | None
    digest: str
    message: str
    lossy: bool


class Approval(Intent):
    """`is_retry` says that this was sent before, and that no answer came."""

    basis: Basis
    is_retry: bool = False


class Planner:
    """Previews one intent with `plan`, and carries out an approved plan with `apply`."""

    def __init__(self, repo: Repository, intent: Intent, *, allows_sources: bool) -> None:
        require_action(repo, intent.action, intent.ref)
        # Otherwise a restore could go to the snapshot's own timeline instead of the page's.
        self._repo = repo.using(timeline=repo.timelines.current)
        self._intent = intent
        self._source = served_source(repo, is_allowed=allows_sources)
        self._head_only = intent.head_only or not self._source or bool(self._source.limit)

    def plan(self) -> dict[str, Any]:
        """Return what would happen, or else the conflicts that are in the way."""
        repo, head = self._repo, self._head()
        losses: tuple[str, ...] = ()
        try:
            try:
                plan = self._run(dry_run=True)
            except DataLoss as error:
                plan = self._run(dry_run=True, lossy=True)
                losses = error.losses or (str(error),)
        except Conflict as error:
            if not error.details:
                raise
            shown = conflict_cards(repo, self._intent.ref, error.details[:_MAX_CONFLICTS])
            return {"conflicts": shown, "conflict_count": len(error.details)}

        losses = plan.losses or losses
        digest = self._digest(head, plan)
        basis = Basis(head=head, digest=digest, message=plan.message, lossy=bool(losses))
        return self._outcome(plan) | {
            "basis": basis.model_dump(),
            "changes": None if plan.changes is None else preview_of(plan.changes, _MAX_CARDS),
            "losses": losses,
            "settled": len(plan.conflicts),
            "is_other_place": bool(plan.target) and not is_own_source(repo, plan.target),
        }

    def apply(self, basis: Basis, *, is_retry: bool) -> dict[str, Any]:
        """Carry out a plan, unless head, the source or what `ref` names has changed since."""

        def is_as_planned(plan: Restore) -> bool:
            return self._digest(self._head(), plan) == basis.digest

        with _applying:
            if self._head() == basis.head:
                result = self._run(confirm=is_as_planned, lossy=basis.lossy)
                if result.applied:
                    return self._outcome(result)
            # Browsers and proxies repeat a request too, without `is_retry`.
            elif version := self._made_before(basis):
                return self._outcome(self._recalled(version)) | {"was_done_before": True}

        moved = "Head has moved" if self._head() != basis.head else "The data has changed"
        doubt = "This attempt changed nothing, but the earlier one may have."
        raise Conflict(
            f"{moved} since the preview. {doubt if is_retry else 'Nothing was changed.'}"
        )

    def _run(self, **options: Any) -> Restore:
        """Call the repository. Settling conflicts can raise others, so this goes in rounds."""
        intent = self._intent
        resolved: dict[str, Any] = {}
        write: Callable[..., Restore] = getattr(self._repo, intent.action)
        options |= {"only": self._scopes(), "head_only": self._head_only}
        on_conflict = "stop"
        while True:
            try:
                resolve = list(resolved.values())
                return write(self._ref(), resolve=resolve, on_conflict=on_conflict, **options)
            except Conflict as error:
                found = {conflict_id(it): it for it in error.details}
                if chosen := (found.keys() & intent.choices.keys()) - resolved.keys():
                    resolved |= {id: resolution(found[id], intent.choices[id]) for id in chosen}
                elif found and on_conflict != intent.on_conflict:
                    on_conflict = intent.on_conflict
                else:
                    raise

    def _ref(self) -> str:
        """Return the REF to act on. A revert of several versions becomes a range."""
        ref, since = self._intent.ref, self._intent.since
        if since is None or self._intent.action != "revert":
            return ref
        version = next(iter(self._repo.log(ref, take=1)), None)
        if version is None or self._id_of(since) not in version.parents[:1]:
            return f"{since}..{ref}"

        # The new version's message reads better with a snapshot's name than with an id.
        snapshots = snapshots_at(self._repo, version)
        return next((it.id for it in snapshots if it.name and it.version == ref), ref)

    def _scopes(self) -> list[str]:
        """Return the chosen records as values for `only`.

        An entity's bare key brings its relationships too. It is used unless it could be taken for a
        collection or a namespace.
        """
        if not self._intent.records:
            return []
        reserved = {"namespace", *STANDARD_COLLECTIONS, *self._repo.at().counts}
        return [
            it.key
            if it.collection == ENTITIES and it.key.partition(":")[0] not in reserved
            else f"{it.collection}:{it.key}"
            for it in self._records()
        ]

    def _records(self) -> list[ChosenRecord]:
        """Return the chosen records, without those that a restore would remove and are gone."""
        chosen = self._intent.records
        if self._intent.action != "restore":
            return chosen

        stored = states_of(self._repo.diff(self._intent.ref))
        if all(stored[0].get(it.collection, it.key) is not None for it in chosen):
            return chosen
        sides = stored if self._head_only else (stored[0], states_of(self._repo.status())[1])
        left = [
            it
            for it in chosen
            if any(side.get(it.collection, it.key) is not None for side in sides)
        ]
        if not left:
            raise InvalidInput("The chosen records are gone already. Nothing was changed.")
        return left

    def _id_of(self, ref: str) -> str | None:
        return next((it.id for it in self._repo.log(ref, take=1)), None)

    def _head(self) -> str | None:
        return self._id_of("head")

    def _digest(self, head: str | None, plan: Restore) -> str:
        """Return a hash of all that a plan rests on, by which `apply` notices that it is stale."""
        present = None if plan.changes is None else states_of(plan.changes)[0].holding[:2]
        # A restore of `head` or a merge of a timeline names something that can move.
        facts = (head, self._id_of(self._intent.ref), present, plan.target, plan.removed)
        return sha256(ascii(facts).encode()).hexdigest()

    def _made_before(self, basis: Basis) -> Version | None:
        """Return the version that an earlier request for this plan added, if it added one."""
        line = self._repo.log(take=_MAX_LATER_VERSIONS)
        later = takewhile(lambda it: it.id != basis.head, line)
        wanted = (basis.message, self._repo.author, self._repo.timelines.current)
        version = next((it for it in later if (it.message, it.author, it.timeline) == wanted), None)
        if version is None:
            return None

        # Only the audit log says whether a source was written. If none was, it names the timeline.
        lines = self._repo.audit(
            actor=version.author, action=self._intent.action, outcome="done", since=version.time
        )
        is_alike = lines and (lines[-1].detail == version.timeline) == self._head_only
        return version if is_alike else None

    def _recalled(self, version: Version) -> Restore:
        """Rebuild the result of an earlier request from the version that it added."""
        result = Restore(message=version.message, applied=True, version=version)
        if version.parents:
            result = replace(result, undo=("restore", version.parents[0]))
        if version.source and not self._head_only:
            result = replace(result, target=version.source.locations)
        return result

    def _outcome(self, result: Restore) -> dict[str, Any]:
        # The page says in its own words, and more prominently, that only head moves.
        warnings = (it for it in result.warnings if not it.startswith("Only head moved."))
        return {
            "message": result.message,
            "is_idle": is_nothing_to_do(result),
            "version": result.version and result.version.id,
            "target": result.target,
            "removed": result.removed,
            "source": self._source,
            "warnings": [*map(for_page, warnings)],
            "undo": self._undoing(result),
        }

    def _undoing(self, result: Restore) -> dict[str, Any] | None:
        """Return the intent that takes a result back.

        That is a revert, which keeps later edits, wherever history has what was overwritten.
        """
        if not result.applied or not result.undo:
            return None

        version, safety = result.version, result.safety
        head_only = not result.target
        if version and (safety is None or safety.version in version.parents[:1]):
            (parent,) = self._repo.log(version.parents[0], take=1)
            if head_only or parent.source == version.source:
                return {"action": "revert", "ref": version.id, "head_only": head_only}
        return {"action": "restore", "ref": result.undo[1], "head_only": head_only}
