"""Masking one value. Masking the result again changes nothing."""

from typing import Any

from stillframe._masking.digests import is_placeholder
from stillframe._masking.fields import Place, top_place
from stillframe._masking.patterns import Patterns, names_a_key
from stillframe._masking.rules import Masking, digests_of
from stillframe._values.encoding import encode

_SHORTEST_FINDING = len("a@b.cc")
_CARD_NUMBERS = range(10**14, 10**16)
_MAX_REMEMBERED_NAMES = 4096

# Each value that a field path hid, with the paths that matched it.
Hidden = list[tuple[frozenset[str], Any]]


class ValueMasker:
    def __init__(self, rules: Masking) -> None:
        self.rules = rules
        self.digests = digests_of(rules)
        self.top = top_place(rules.fields)
        self.nowhere = top_place(())
        self._findings = Patterns(rules.patterns, self._placeholder)
        self._kinds = Patterns(rules.patterns, lambda kind, text: f"masked_{kind}")
        self._names: dict[str, tuple[str, bool]] = {}

    def text(self, text: str) -> str:
        """Text with a placeholder for each finding of a pattern."""
        return text if len(text) < _SHORTEST_FINDING else self._findings.replace(text)

    def redacted(self, text: str) -> str:
        """Without digests, for text that may echo a guess and so must not confirm it."""
        return self._kinds.replace(text)

    def whole(self, value: Any) -> str:
        """One placeholder: that of a pattern, if the value is nothing but a finding."""
        if type(value) is str and is_placeholder(masked := self.text(value)):
            return masked
        data = b"t" + _bytes(value) if type(value) is str else b"v" + encode(value)
        return self.digests.placeholder("value", data)

    def hide(self, value: Any) -> Any:
        """A list of texts stays one, so that a diff still shows which of them came and went."""
        if type(value) is list and all(type(item) is str for item in value):
            return [self.whole(item) for item in value]
        return None if value is None else self.whole(value)

    def value(self, value: Any, place: Place, hidden: Hidden) -> Any:
        """A masked copy of the value at a place."""
        if place.matched:
            hidden.append((place.matched, value))
            return self.hide(value)

        kind = type(value)
        if kind is str:
            return self.text(value)
        if kind is dict:
            return self.fields(value, place, hidden)
        if kind is list:
            return [self.value(it, place.child(n), hidden) for n, it in enumerate(value)]
        if kind is bytes:
            return self.text(value.decode("latin-1")).encode("latin-1")
        if kind is int and value in _CARD_NUMBERS:
            masked = self.text(str(value))
            return masked if is_placeholder(masked) else value
        return value

    def fields(
        self, fields: dict[str, Any], place: Place, hidden: Hidden, *, keeps_maps: bool = False
    ) -> dict[str, Any]:
        """A map that stays one: if a path matches the map itself, each of its values is hidden."""
        masked: dict[str, Any] = {}
        for name, item in fields.items():
            shown, holds_key = self._names.get(name) or self._name(name)
            inner = place if place.matched else place.child(name)
            if keeps_maps and type(item) is dict:
                masked[shown] = self.fields(item, inner, hidden, keeps_maps=True)
            elif holds_key and type(item) is str and item:
                masked[shown] = self.whole(item)
            else:
                masked[shown] = self.value(item, inner, hidden)

        # A map's order is that of its clear names, which must not show.
        return masked if masked.keys() == fields.keys() else dict(sorted(masked.items()))

    def _name(self, name: str) -> tuple[str, bool]:
        facts = self.text(name), "api-key" in self.rules.patterns and bool(names_a_key(name))
        if len(self._names) < _MAX_REMEMBERED_NAMES:
            self._names[name] = facts
        return facts

    def _placeholder(self, kind: str, text: str) -> str:
        return self.digests.placeholder(kind, _bytes(text))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
