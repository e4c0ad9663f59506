"""Masking the properties of an RDF subject: sorted lists of terms, in N-Triples spelling."""

import json
import re

from stillframe._masking.keys import KeyMasker
from stillframe._masking.values import Hidden, ValueMasker
from stillframe._records.record import Fields

_TERM = re.compile(
    r"""(?P<text> "(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*+" )
        (?P<kind> \^\^<[^<>]*+> | @[\w-]++ )?
      | < (?P<iri> [^<> ]++ ) > | (?P<blank> _:\w++ )
    """,
    re.VERBOSE,
)


def masked_triples(
    properties: Fields, values: ValueMasker, keys: KeyMasker, hidden: Hidden
) -> Fields:
    top = values.top.child("properties")
    masked: Fields = {}
    for predicate, tails in properties.items():
        place = top if top.matched else top.child(predicate)
        if type(tails) is not list or not all(type(it) is str and _TERM.search(it) for it in tails):
            masked |= values.fields({predicate: tails}, top, hidden)
            continue

        if place.matched:
            hidden.append((place.matched, tails))
        terms = (_tail(it, values, keys, is_hidden=bool(place.matched)) for it in tails)
        masked[values.text(predicate)] = sorted(terms)
    return dict(sorted(masked.items()))


def _tail(tail: str, values: ValueMasker, keys: KeyMasker, *, is_hidden: bool) -> str:
    def term(match: re.Match[str]) -> str:
        if match["text"]:
            text, kind = json.loads(match["text"]), match["kind"] or ""
            if is_hidden:
                return f'"{values.whole(text + kind)}"'
            masked = values.text(text)
            return match[0] if masked == text else json.dumps(masked, ensure_ascii=False) + kind
        if match["blank"]:
            return str(keys.id(match["blank"]))
        return f"<{keys.hidden_iri(match['iri']) if is_hidden else keys.id(match['iri'])}>"

    return _TERM.sub(term, tail)
