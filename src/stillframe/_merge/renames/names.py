"""How much two names are alike."""

import re
import unicodedata
from itertools import groupby

# A name as its words, in lower case and without punctuation.
Name = tuple[str, ...]

# The degrees of likeness, which are also their points as evidence.
SAME, RESPELT, CLOSE, PARTIAL = 1.3, 1.2, 0.7, 0.45

_MAX_CHARACTERS = 200
_MIN_TYPO_LETTERS = 6
_MIN_TYPO_SIMILARITY = 0.85
_STEM_LETTERS = 5
# Words that come and go with a naming convention. `of` is none: `partOf` is not `hasPart`.
_FILLERS = frozenset({"a", "an", "and", "has", "is", "the", "was"})

_camel_joint = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_find_words = re.compile(r"\d+|[^\W\d_]+").findall
# A sign that is part of a name, as in `C++`, `CD4-` and `-5`, and no joint between two words.
_sign = re.compile(r"(?<=\w)(?:\++|[-#])(?![^\s,)])|(?<![^\s(])[-+](?=\d)")
_SIGN_WORDS = {ord("+"): " plus ", ord("-"): " minus ", ord("#"): " sharp "}
_has_word = re.compile(r"[^\W\d_]{2}").search
_has_digit = re.compile(r"\d").search
_has_digest = re.compile(r"(?=[a-f-]{0,15}\d)[0-9a-f-]{16}", re.IGNORECASE).search


def words_of(text: str) -> Name:
    """Return the words of a name, so that `hasUnit`, `has_unit` and `Has unit` are the same."""
    text = text[:_MAX_CHARACTERS]
    if " " not in text and not text.islower():
        text = _camel_joint.sub(" ", text)
    text = _sign.sub(lambda it: it[0].translate(_SIGN_WORDS), text).casefold()
    if text.isascii():
        return tuple(_find_words(text))

    # Hindi, Thai and other scripts write vowels as marks, which a pattern takes for punctuation.
    letters = groupby(unicodedata.normalize("NFC", text), _kind_of)
    return tuple("".join(run) for kind, run in letters if kind)


def _kind_of(character: str) -> str | None:
    if character.isdecimal():
        return "digit"
    return "letter" if character.isalnum() or unicodedata.category(character)[0] == "M" else None


def is_serial(id: str) -> bool:
    """Return whether an id looks counted or drawn, like `17`, `user_17` or a UUID."""
    return bool(_has_digit(id))


def says_nothing(id: str) -> bool:
    """Return whether an id has no word in it, and so cannot stand in for a name."""
    return id.isascii() and bool(not _has_word(id) or _has_digest(id))


def likeness(one: Name, other: Name) -> float:
    """Return a degree of likeness, or 0. `Sensor 17` and `Sensor 18` are not alike."""
    joined = "".join(one), "".join(other)
    if joined[0] == joined[1] and _numbers(one) == _numbers(other):
        return SAME
    if are_numbered_apart(one, other):
        return 0

    fewer, more = sorted((_main_words(one), _main_words(other)), key=len)
    if fewer == more:
        return RESPELT
    if len(fewer) == 1 and len(more) > 1 and fewer[0] in (_initials(one), _initials(other)):
        return CLOSE

    shared = sum(word in more or any(_is_same_word(word, it) for it in more) for word in fewer)
    if shared == len(fewer) and not all(map(str.isdigit, fewer)):
        return CLOSE if 3 * shared >= len(more) else PARTIAL
    if _is_typo(*joined):
        return CLOSE
    return PARTIAL if shared > 1 and 3 * shared >= 2 * len(more) else 0


def are_numbered_apart(one: Name, other: Name) -> bool:
    """Return whether both names have numbers, and not the same ones."""
    if not (any(map(str.isdigit, one)) and any(map(str.isdigit, other))):
        return False
    return _numbers(one) != _numbers(other)


def search_terms(name: Name) -> list[str]:
    """Return texts of which two names that are alike have at least one in common."""
    words = _main_words(name)
    stems = [it if it.isdigit() else it[:_STEM_LETTERS] for it in words]
    whole = "=" + "".join(words)
    if len(words) > 1:
        return [whole, *stems, "=" + _initials(name)]
    # A slip of the pen in a single word leaves its start or its end.
    return [whole, *stems, "-" + whole[-_STEM_LETTERS:]]


def _main_words(name: Name) -> list[str]:
    return [it for it in name if it not in _FILLERS] or list(name)


def _initials(name: Name) -> str:
    return "".join([word[0] for word in _main_words(name) if word != "of"])


def _numbers(name: Name) -> list[str]:
    return [it.lstrip("0") for it in name if it.isdigit()]


def _is_same_word(one: str, other: str) -> bool:
    """Return whether two words are equal, or one is short for the other, as `corp` may be."""
    if len(one) > len(other):
        one, other = other, one
    return one == other or (len(one) >= 3 and other.startswith(one) and not one.isdigit())


def _is_typo(one: str, other: str) -> bool:
    from rapidfuzz.distance import OSA

    is_long = min(len(one), len(other)) >= _MIN_TYPO_LETTERS
    return is_long and OSA.normalized_similarity(one, other) >= _MIN_TYPO_SIMILARITY
