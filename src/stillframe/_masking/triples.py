"""Masking the properties of an RDF subject, which are sorted lists of N-Triples terms."""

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
    for predicate, objects in properties.items():
        matcher = top if top.matched else top.child(predicate)
        if type(objects) is not list or not all(
            type(it) is str and _TERM.search(it) for it in objects
        ):
            masked |= values.fields({predicate: objects}, top, hidden)
            continue

        if matcher.matched:
            hidden.append((matcher.matched, objects))
        terms = (
            _masked_object(it, values, keys, is_hidden=bool(matcher.matched)) for it in objects
        )
        masked[values.text(predicate)] = sorted(terms)
    return dict(sorted(masked.items()))


def _masked_object(
    text_of_object: str, values: ValueMasker, keys: KeyMasker, *, is_hidden: bool
) -> str:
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

    return _TERM.sub(term, text_of_object)
