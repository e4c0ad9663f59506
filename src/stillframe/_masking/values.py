"""Masking one value. Masking the result again changes nothing."""

from typing import Any

from stillframe._masking.digests import is_placeholder
from stillframe._masking.field_paths import PathMatcher, root_matcher
from stillframe._masking.patterns import PatternMasker, names_a_key
from stillframe._masking.rules import Masking, keyed_digests
from stillframe._values.encoding import encode

_SHORTEST_MATCH = len("a@b.cc")
_CARD_NUMBERS = range(10**14, 10**16)
_MAX_REMEMBERED_NAMES = 4096

# Each value that a field path hid, with the paths that matched it.
Hidden = list[tuple[frozenset[str], Any]]


class ValueMasker:
    """Applies one set of rules to values.

    A path is matched from `top`, a record's value. Under `nowhere`, only patterns apply.
    """

    def __init__(self, rules: Masking) -> None:
        self.rules = rules
        self.digests = keyed_digests(rules)
        self.top = root_matcher(rules.fields)
        self.nowhere = root_matcher(())
        self._patterns = PatternMasker(rules.patterns, self._placeholder)
        self._kinds = PatternMasker(rules.patterns, lambda kind, text: f"masked_{kind}")
        self._names: dict[str, tuple[str, bool]] = {}

    def text(self, text: str) -> str:
        """Return the text with a placeholder for each match of a pattern."""
        return text if len(text) < _SHORTEST_MATCH else self._patterns.replace(text)

    def redacted(self, text: str) -> str:
        """Replace each match by its kind alone, since a digest could confirm a guess."""
        return self._kinds.replace(text)

    def whole(self, value: Any) -> str:
        """Return one placeholder for a value. If it is a single match, that is its pattern's."""
        if type(value) is str and is_placeholder(masked := self.text(value)):
            return masked
        data = b"t" + _bytes(value) if type(value) is str else b"v" + encode(value)
        return self.digests.placeholder("value", data)

    def hide(self, value: Any) -> Any:
        """Mask a value whole. A list of texts is masked item by item, so that it can be diffed."""
        if type(value) is list and all(type(item) is str for item in value):
            return [self.whole(item) for item in value]
        return None if value is None else self.whole(value)

    def value(self, value: Any, matcher: PathMatcher, hidden: Hidden) -> Any:
        """Return a masked copy of a value, and add to `hidden` whatever a field path masked."""
        if matcher.matched:
            hidden.append((matcher.matched, value))
            return self.hide(value)

        kind = type(value)
        if kind is str:
            return self.text(value)
        if kind is dict:
            return self.fields(value, matcher, hidden)
        if kind is list:
            return [self.value(it, matcher.child(n), hidden) for n, it in enumerate(value)]
        if kind is bytes:
            return self.text(value.decode("latin-1")).encode("latin-1")
        if kind is int and value in _CARD_NUMBERS:
            masked = self.text(str(value))
            return masked if is_placeholder(masked) else value
        return value

    def fields(
        self,
        fields: dict[str, Any],
        matcher: PathMatcher,
        hidden: Hidden,
        *,
        keeps_maps: bool = False,
    ) -> dict[str, Any]:
        """Return a masked copy of a map.

        If a path matches the map itself, mask each value in it.
        """
        masked: dict[str, Any] = {}
        for name, item in fields.items():
            shown, holds_key = self._names.get(name) or self._name(name)
            inner = matcher if matcher.matched else matcher.child(name)
            if keeps_maps and type(item) is dict:
                masked[shown] = self.fields(item, inner, hidden, keeps_maps=True)
            elif holds_key and type(item) is str and item:
                masked[shown] = self.whole(item)
            else:
                masked[shown] = self.value(item, inner, hidden)

        # If a name was masked, sort again, so that the order does not reveal the clear names.
        return masked if masked.keys() == fields.keys() else dict(sorted(masked.items()))

    def _name(self, name: str) -> tuple[str, bool]:
        """Return a field's masked name, and whether the name says that it holds an API key."""
        facts = self.text(name), "api-key" in self.rules.patterns and bool(names_a_key(name))
        if len(self._names) < _MAX_REMEMBERED_NAMES:
            self._names[name] = facts
        return facts

    def _placeholder(self, kind: str, text: str) -> str:
        return self.digests.placeholder(kind, _bytes(text))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
