"""Reading and setting masking rules, as `repo.masking`."""

from __future__ import annotations

from dataclasses import replace

from stillframe._api import lazy
from stillframe._core.access import performing
from stillframe._core.context import Context
from stillframe._core.transaction import transaction
from stillframe._errors import PermissionDenied
from stillframe._masking import incoming, outgoing


class MaskingSettings:
    """A repository's masking rules. The rules that it returns never include their key."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def set_for_readers(self, rules: lazy.Masking | None) -> tuple[str, ...]:
        """Mask everything that readers see, in every process, from their next call on.

        None turns masking off. Every version is checked first, and a field is refused if an id
        repeats its value. Return a warning for each field that matches nothing in any head.
        """
        context = self._context
        with performing(context, "mask", "readers"):
            notes, warnings = outgoing.notes_for_rules(context.store, rules, context.mask_key)
            with transaction(context) as work:
                for name, value in notes.items():
                    if value is None:
                        context.store.notes.remove(*name)
                    else:
                        context.store.notes.set(*name, value)
                shown = "off" if rules is None else ", ".join([*rules.patterns, *rules.fields])
                work.audit("mask", "readers", shown)
        return warnings

    def for_readers(self) -> lazy.Masking | None:
        """Return the rules that apply to readers, or None if there are none."""
        with performing(self._context, "read"):
            return incoming.keyless_rules(self._context.store.notes.get(*outgoing.RULES_NOTE))

    def at_capture(self) -> lazy.Masking | None:
        """Return the rules that the timeline's next capture will apply."""
        context = self._context
        with performing(context, "read"):
            head = context.store.versions.head(context.timeline)
            return incoming.keyless_rules(head.source.masking if head and head.source else None)


def problem_for_readers(settings: MaskingSettings) -> PermissionDenied | None:
    """Return the error that every reader would get, if any, for a server to report at start-up."""
    try:
        replace(settings._context, role="reader").store.versions.timelines()
    except PermissionDenied as error:
        return error
    return None
