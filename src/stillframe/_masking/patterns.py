"""Finding e-mail addresses, phone numbers, card numbers and API keys in text.

Each expression takes linear time: a repetition is either bounded, or possessive and behind a
look-behind that lets it start only once in a run of its characters.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from stillframe._masking.digests import is_placeholder

_EMAIL = r"""
    (?<![\w.%+'-]) [.%+'-]*+
    (?P<secret>
        \w (?: [\w.%+'-]*+ @ | (?: (?!%40) [\w.%+'-] )*+ %40 )
        (?: [^\W_] [\w-]*+ \. )+ [^\W\d_]{2,}+
    )
"""
_IMAGE_AT_SCALE = re.compile(r"(?:@|%40)\d+x\.\w+$")

# A number stands alone: it is no part of a word, a fraction, a UUID or a longer number.
_ALONE_BEFORE = r"(?: (?<=\\[nrt]) | (?<![0-9A-Za-z]) (?<![0-9][.]) (?<![0-9a-fA-F]{4}-) )"
_ALONE_AFTER = r"(?! [0-9A-Za-z] | [.][0-9] | -[0-9a-fA-F]{4} )"
_GAP = r"[ .\-\u00a0\u2011\u2013]"

_PHONE = rf"""
    (?=[+(0-9]) {_ALONE_BEFORE}
    (?P<secret>
        \+ [1-9] (?: (?: {_GAP}?\( | \){_GAP}? | {_GAP} )? [0-9] ){{7,14}}
      | (?: 1{_GAP}? )? (?: \([2-9][0-9]{{2}}\){_GAP}? | [2-9][0-9]{{2}}{_GAP} )
        [0-9]{{3}} {_GAP} [0-9]{{4}}
      | (?: \(0[1-9][0-9]{{0,3}}\)[ ]? | 0[1-9][0-9]{{0,3}}[ /-] ) [0-9]{{3,4}} [ -]? [0-9]{{3,4}}
      | 0[1-9] (?: [ .][0-9]{{2}} ){{4}}
    )
    (?: {_ALONE_AFTER} | (?=x[0-9]) )
"""
_SIGNED_FRACTION = re.compile(r"\+[0-9]+\.[0-9]{1,9}")
_MIN_NATIONAL_DIGITS = 10

_CARD = rf"""
    (?=[2-6]) {_ALONE_BEFORE}
    (?P<secret>
        [0-9]{{13,19}}
      | [0-9]{{4}} (?: {_GAP}[0-9]{{4}} ){{3}}
      | [0-9]{{4}} {_GAP} [0-9]{{6}} {_GAP} [0-9]{{4,5}}
    )
    {_ALONE_AFTER}
"""
_ISSUED = re.compile(
    r"""4 (?: .{12} | .{15} | .{18} )                               # Visa
      | (?: 5[1-5] | 2[2-7] ) .{14}                                 # Mastercard, Mir
      | 3[47] .{13}                                                 # American Express
      | 3[0689] .{12} | 35 .{14}                                    # Diners Club, JCB
      | (?: 60 | 62 | 64 | 65 ) (?: .{14} | .{17} )                 # Discover, UnionPay, RuPay
    """,
    re.VERBOSE,
)
# Luhn's check doubles every second digit, and adds up the digits of the result.
_DOUBLED = str.maketrans("0123456789", "0246813579")

_KEY_NAME = r"(?i: api[_ -]?key | (?:secret|access)[_-]?(?:key|token) | client[_-]?secret )"
_API_KEY = r"""
    (?<![A-Za-z0-9_-])
    (?P<secret>
        (?: sk- | [sr]k_(?:live|test)_ | whsec_ | gh[pousr]_ | github_pat_ | glpat- | xox[abeprs]-
          | sft_ | xapp- | hf_ | npm_ | pypi- | gsk_ | AIza ) [A-Za-z0-9_-]{20,}+
      | (?: AKIA | ASIA ) [A-Z0-9]{16} \b
      | (?: eyJ | SG\. ) [\w-]{8,}+ \. [\w-]{8,}+ (?: \. [\w-]++ )?
      | -----BEGIN [A-Z ]{0,20} PRIVATE[ ]KEY [A-Z ]{0,6} ----- (?: [^-] | -(?!----) )*+
        (?: -----END [A-Z ]{0,40} ----- )?
    )
"""
_ANNOUNCED_KEY = rf"""
    (?: {_KEY_NAME} ["']? [ ]{{0,3}} [:=] [ ]{{0,3}} ["']? | Bearer[ ] )
    (?P<secret> [A-Za-z0-9_+/~-] [A-Za-z0-9_+/~.=-]{{15,}}+ )
"""
_PLAIN_WORDS = re.compile(r"[a-z_.-]+|[A-Z_]+")
names_a_key = re.compile(f"{_KEY_NAME}$", re.VERBOSE).search


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def _is_phone(text: str) -> bool:
    if text.startswith("+"):
        return not _SIGNED_FRACTION.fullmatch(text)
    return len(_digits(text)) >= _MIN_NATIONAL_DIGITS


def _is_card(text: str) -> bool:
    digits = _digits(text)
    weighted = digits[::-2] + digits[-2::-2].translate(_DOUBLED)
    return bool(_ISSUED.fullmatch(digits)) and sum(map(int, weighted)) % 10 == 0


def _is_key(text: str) -> bool:
    return not _PLAIN_WORDS.fullmatch(text) and not is_placeholder(text.rstrip("."))


class _Search(NamedTuple):
    """One regular expression for a pattern. `clue` is a cheap test that rules out most text."""

    pattern: str
    kind: str
    clue: str
    expression: str
    confirms: Callable[[str], bool]


_SEARCHES = (
    _Search(
        "api-key", "key", r"[_-][A-Za-z0-9_-]{20}|A[KSI][Iz]|eyJ|SG\.|-----B", _API_KEY, _is_key
    ),
    _Search("api-key", "key", r"""[:=][ "']{0,4}[\w+/~.=-]{16}|Bearer""", _ANNOUNCED_KEY, _is_key),
    _Search("email", "email", "@|%40", _EMAIL, lambda text: not _IMAGE_AT_SCALE.search(text)),
    _Search("card", "card", "[0-9]{4}.?[0-9]{4}", _CARD, _is_card),
    _Search("phone", "phone", r"[0-9](?:[^\w]{0,2}[0-9]){7}", _PHONE, _is_phone),
)
PATTERNS = ("email", "phone", "card", "api-key")


class PatternMasker:
    """Replaces each match of the named patterns with `replacement(kind, text)`."""

    def __init__(self, names: Iterable[str], replacement: Callable[[str, str], str]) -> None:
        self._replacement = replacement
        self._searches = [
            (re.compile(it.clue).search, re.compile(it.expression, re.VERBOSE), it)
            for it in _SEARCHES
            if it.pattern in names
        ]

    def replace(self, text: str) -> str:
        for has_clue, expression, search in self._searches:
            if has_clue(text):
                text = self._replaced(text, expression, search)
        return text

    def _replaced(self, text: str, expression: re.Pattern[str], search: _Search) -> str:
        pieces: list[str] = []
        copied = position = 0
        while match := expression.search(text, position):
            start, position = match.span("secret")
            if search.confirms(match["secret"]):
                pieces += text[copied:start], self._replacement(search.kind, match["secret"])
                copied = position
            elif search.kind in ("card", "phone"):
                # A rejected number may overlap the start of a real one, so search again inside it.
                position = start + 1
        return "".join([*pieces, text[copied:]])
