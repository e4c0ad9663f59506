"""The methods of `Repository` that read a source, and judge what it holds."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from stillframe._api import lazy
from stillframe._api.snapshots import Snapshots
from stillframe._core.access import performing
from stillframe._core.check_results import Check
from stillframe._core.context import Context, own_source
from stillframe._core.name_rules import several
from stillframe._core.policy import INTERVAL_SECONDS, SETTLE_SECONDS, Retention
from stillframe._core.snapshot_writes import Labels


class CaptureMethods:
    _context: Context
    snapshots: Snapshots

    def capture(
        self,
        source: lazy.Location | Sequence[lazy.Location] = (),
        *,
        name: str | None = None,
        description: str | None = None,
        tags: Iterable[str] = (),
        format: str | None = None,
        key: str | Sequence[str] | None = None,
        options: Mapping[str, str] | None = None,
        records_only: bool | None = None,
        mask: lazy.Masking | Literal[False] | None = None,
        salvage: bool = False,
        rules: lazy.Rules | None = None,
        accept: bool = False,
    ) -> lazy.Capture:
        """Snapshot files, a folder or a database. The default is the timeline's last source.

        If the timeline has no source, this takes a snapshot of head. `mask` applies to this capture
        and to the timeline's later ones, until `mask=False` ends it.

        A state that breaks `rules` is stored and tagged, and later ones are compared with the last
        good state. `accept` makes this one their baseline instead.
        """
        from stillframe._operations.capture import capture
        from stillframe._operations.capture.capture import Capture
        from stillframe._operations.capture.source_choice import ReadOptions
        from stillframe._operations.check.gate import Gate

        context, locations = self._context, _locations(source)
        labels = Labels(name, description, several(tags)).checked()
        how = ReadOptions(
            format=format,
            key=key_fields(key),
            options=options,
            records_only=records_only,
            mask=mask,
            salvage=salvage,
            gate=Gate(_read_rules(rules), accepts=accept),
        )

        with performing(context, "create", name):
            timeline = context.timeline
            if locations or mask or own_source(timeline, context.store.versions.head(timeline)):
                return capture.capture_source(context, locations, how, labels)
            warnings = capture.unread_warnings(context)
            if rules is not None or accept:
                snapshot, check = how.gate.snapshot_head(context, labels)
                warnings += check.warnings if check is not None else ()
                return Capture(snapshot, None, "id", warnings, check)
        snapshot = self.snapshots.create(name, description=description, tags=labels.tags)
        return Capture(snapshot, None, "id", warnings)

    def watch(
        self,
        source: lazy.Location | Sequence[lazy.Location] = (),
        *,
        description: str | None = None,
        tags: Iterable[str] = (),
        format: str | None = None,
        key: str | Sequence[str] | None = None,
        options: Mapping[str, str] | None = None,
        records_only: bool | None = None,
        mask: lazy.Masking | Literal[False] | None = None,
        rules: lazy.Rules | None = None,
        retention: Retention | None = None,
        settle_seconds: float = SETTLE_SECONDS,
        interval_seconds: float = INTERVAL_SECONDS,
        stop: threading.Event | None = None,
    ) -> Iterator[lazy.Look]:
        """Capture a source whenever it has changed and settled, and prune, until `stop` is set.

        Nothing happens unless the result is iterated. It yields the first check of the source, and
        then each check that finds a change or a new problem. `rules` are as in `capture`.
        """
        from stillframe._operations.capture.source_choice import ReadOptions
        from stillframe._operations.check.gate import Gate
        from stillframe._operations.watch import polling

        locations = _locations(source)
        how = ReadOptions(
            format=format,
            key=key_fields(key),
            options=options,
            records_only=records_only,
            mask=mask,
            only_if_changed=True,
            gate=Gate(_read_rules(rules)),
        )
        return polling.Watcher(
            context=polling.on_own_timeline(self._context, locations),
            locations=locations,
            how=how,
            labels=Labels(None, description, several(tags)).checked(),
            retention=retention,
            settle_seconds=settle_seconds,
            interval_seconds=interval_seconds,
            stop=stop or threading.Event(),
        ).looks()

    def status(
        self,
        source: lazy.Location | Sequence[lazy.Location] = (),
        *,
        ignore: Iterable[str] = (),
        only: lazy.Names = (),
        type: lazy.Names = (),
        field: lazy.Names = (),
        where: lazy.Where = (),
    ) -> lazy.Diff:
        """Compare head with a source as it is now, and store nothing. Filters are as in `diff`."""
        from stillframe._operations.capture.status import status
        from stillframe._records.selection import Selection

        selection = Selection.of(only=only, type=type, field=field, where=where)
        with performing(self._context, "status"):
            return status(self._context, _locations(source), several(ignore), selection)

    def check(
        self,
        old: lazy.Side | None = None,
        new: lazy.Side | None = None,
        *,
        rules: lazy.Rules,
        format: str | None = None,
        key: str | Sequence[str] | None = None,
        options: Mapping[str, str] | None = None,
    ) -> Check:
        """Apply rules, from a TOML file or a list of mappings, to a change. Nothing is stored.

        `old` is head by default, and `new` the source, or head if there is none. Either may be a
        `Path`, which is read as by `capture`. A `Path` alone is compared with head.
        """
        from stillframe._api import checks
        from stillframe._operations.capture.source_choice import ReadOptions

        how = ReadOptions(format=format, key=key_fields(key), options=options)
        return checks.check(self._context, old, new, rules, how)


def key_fields(key: str | Sequence[str] | None) -> Sequence[str] | None:
    if isinstance(key, str):
        return [field.strip() for field in key.split(",") if field.strip()]
    return key


def _read_rules(rules: lazy.Rules | None) -> Sequence[lazy.Rule]:
    if rules is None:
        return ()

    from stillframe._operations.check.rules import read_rules

    return read_rules(rules)


def _locations(source: lazy.Location | Sequence[lazy.Location]) -> Sequence[lazy.Location]:
    return [source] if isinstance(source, str | os.PathLike) else list(source)
