"""Hints and warnings for the web view, whose user has neither Python nor a terminal."""

import re

from stillframe._api.hint_wording import message_of
from stillframe._errors import FeatureNotAvailable, HintedText, StillframeError

# The page sends this header with each request.
PAGE_HEADER = "stillframe-page"

_CODE = re.compile("`([^`]*)`")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+")
_BUTTONS = {
    "repo.restore('head')": "“Restore from head”",
    "repo.snapshots.undelete()": "“Undelete”, under Manage,",
    "repo.timelines.undelete()": "“Undelete”, under Manage,",
}


def error_for_page(error: StillframeError) -> tuple[str, str | None]:
    """Return an error's message and hint."""
    message = message_of(error)
    if isinstance(error, FeatureNotAvailable) and error.hint:
        return message, "Whoever runs this server can install it."
    return for_page(message), _hint(error.hint or "") or None


def for_page(text: str) -> str:
    """Reword the hint at the end of a message or warning. Other text is left as it is."""
    return _hint(text) if isinstance(text, HintedText) else text


def _hint(hint: str) -> str:
    """Put a button in place of each piece of code, and drop a sentence that has no such button."""
    start = hint.hint_start if isinstance(hint, HintedText) else 0
    kept = (
        _CODE.sub(lambda it: _BUTTONS[it[1]], sentence)
        for sentence in _SENTENCE_END.split(hint[start:].strip())
        if all(code in _BUTTONS for code in _CODE.findall(sentence))
    )
    return " ".join((hint[:start], *kept)).strip()
