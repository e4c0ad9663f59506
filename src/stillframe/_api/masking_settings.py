"""`repo.masking`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from stillframe._core.context import Context, holding_of
from stillframe._errors import PermissionDenied

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

TOPIC, READERS, CHECKED = "masking", "readers", "checked for readers"


class MaskingSettings:
    """The rules that are given back have no key."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def set_for_readers(self, rules: Masking | None) -> tuple[str, ...]:
        """Mask all that readers are shown, in every process, from their next call. None ends it.

        Fields are first tried on every version, and refused if an id repeats one. The warnings
        name those that match nothing in any timeline's head.
        """
        from stillframe._masking.readers.id_watch import IdWatch
        from stillframe._masking.rules import recorded, with_key
        from stillframe._masking.values import ValueMasker

        context = self._context
        with context.action("mask", READERS):
            if rules is None:
                with context.transaction():
                    context.store.notes.remove(TOPIC, READERS)
                    context.store.notes.remove(TOPIC, CHECKED)
                    context.audit("mask", READERS, "off")
                return ()

            rules = with_key(rules, context.mask_key)
            watch = IdWatch(context.store, ValueMasker(rules))
            warnings: tuple[str, ...] = ()
            if rules.fields:
                warnings = _tried_on_heads(context, rules)
                watch.check_new_versions()
            with context.transaction():
                context.store.notes.set(TOPIC, CHECKED, watch.note())
                context.store.notes.set(TOPIC, READERS, recorded(rules))
                context.audit("mask", READERS, ", ".join([*rules.patterns, *rules.fields]))
            return warnings

    def for_readers(self) -> Masking | None:
        with self._context.action("read"):
            return _rules(self._context.store.notes.get(TOPIC, READERS))

    def at_capture(self) -> Masking | None:
        """The rules that the timeline's next capture will apply."""
        context = self._context
        with context.action("read"):
            head = context.store.versions.head(context.timeline)
            return _rules(head.source.masking if head and head.source else None)


def problem_for_readers(context: Context) -> PermissionDenied | None:
    """Why readers would be shown nothing, which a server should say when it starts."""
    try:
        replace(context, role="reader").store.versions.timelines()
    except PermissionDenied as error:
        return error
    return None


def _tried_on_heads(context: Context, rules: Masking) -> tuple[str, ...]:
    from stillframe._masking.states import StateMasker

    masker = StateMasker(rules)
    versions = context.store.versions
    for holding in {holding_of(versions.head(name)) for name in versions.timelines()}:
        for _ in masker.records(context.reader(holding)):
            pass
    return tuple(masker.warnings())


def _rules(record: str | None) -> Masking | None:
    from stillframe._masking.rules import keyless

    return keyless(record) if record else None
