"""Parsing numbers as programs and spreadsheets write them. An ambiguous one is a `ValueError`."""

import re
import unicodedata
from decimal import Decimal

_MAX_LONG_DIGITS = 19
_is_ambiguous = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
_is_grouped = re.compile(r"[-+]?[1-9]\d{0,2}([., ])\d{3}(?:\1\d{3})*+(?:(?!\1)[.,]\d++)?").fullmatch


def parse_integer(text: str) -> int:
    if "_" not in text:
        try:
            return int(text)
        except ValueError:
            pass

    # pandas and spreadsheets write 12 as 12.0 or 1.2E+1.
    number = Decimal(_respelled(text))
    if number.adjusted() >= _MAX_LONG_DIGITS or number != int(number):
        raise ValueError("not a whole number")
    return int(number)


def parse_float(text: str) -> float:
    if "_" not in text:
        try:
            return float(text)
        except ValueError:
            pass
    return float(_respelled(text))


def _respelled(text: str) -> str:
    """Return a number with a plain minus, a decimal point, and no thousands separators."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    text = "".join(_narrow(character) for character in text)
    if "_" in text or _is_ambiguous(text):
        raise ValueError("not one number for sure")

    if grouped := _is_grouped(text):
        text = text.replace(grouped[1], "")
    return text.replace(",", ".")


def _narrow(character: str) -> str:
    """Return the plain form of a full-width character or no-break space, but not a superscript."""
    is_variant = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>"))
    return unicodedata.normalize("NFKC", character) if is_variant else character
