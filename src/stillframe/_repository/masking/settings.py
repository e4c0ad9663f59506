"""`repo.masking`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from stillframe._errors import PermissionDenied
from stillframe._repository.handle import Handle, holding_of

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

TOPIC, READERS, CHECKED = "masking", "readers", "checked for readers"


class MaskingSettings:
    """The rules that are given back have no key."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def set_for_readers(self, rules: Masking | None) -> tuple[str, ...]:
        """Mask all that readers are shown, in every process, from their next call. None ends it.

        Fields are first tried on every version, and refused if an id repeats one. The warnings
        name those that match nothing in any timeline's head.
        """
        from stillframe._masking.rules import recorded, with_key
        from stillframe._masking.values import ValueMasker
        from stillframe._repository.masking.id_watch import IdWatch

        handle = self._handle
        with handle.action("mask", READERS):
            if rules is None:
                with handle.transaction():
                    handle.store.notes.remove(TOPIC, READERS)
                    handle.store.notes.remove(TOPIC, CHECKED)
                    handle.audit("mask", READERS, "off")
                return ()

            rules = with_key(rules, handle.mask_key)
            watch = IdWatch(handle.store, ValueMasker(rules))
            warnings: tuple[str, ...] = ()
            if rules.fields:
                warnings = _tried_on_heads(handle, rules)
                watch.check_new_versions()
            with handle.transaction():
                handle.store.notes.set(TOPIC, CHECKED, watch.note())
                handle.store.notes.set(TOPIC, READERS, recorded(rules))
                handle.audit("mask", READERS, ", ".join([*rules.patterns, *rules.fields]))
            return warnings

    def for_readers(self) -> Masking | None:
        with self._handle.action("read"):
            return _rules(self._handle.store.notes.get(TOPIC, READERS))

    def at_capture(self) -> Masking | None:
        """The rules that the timeline's next capture will apply."""
        handle = self._handle
        with handle.action("read"):
            head = handle.store.versions.head(handle.timeline)
            return _rules(head.source.masking if head and head.source else None)


def problem_for_readers(handle: Handle) -> PermissionDenied | None:
    """Why readers would be shown nothing, which a server should say when it starts."""
    try:
        replace(handle, role="reader").store.versions.timelines()
    except PermissionDenied as error:
        return error
    return None


def _tried_on_heads(handle: Handle, rules: Masking) -> tuple[str, ...]:
    from stillframe._repository.masking.states import StateMasker

    masker = StateMasker(rules)
    versions = handle.store.versions
    for holding in {holding_of(versions.head(name)) for name in versions.timelines()}:
        for _ in masker.records(handle.reader(holding)):
            pass
    return tuple(masker.warnings())


def _rules(record: str | None) -> Masking | None:
    from stillframe._masking.rules import keyless

    return keyless(record) if record else None
