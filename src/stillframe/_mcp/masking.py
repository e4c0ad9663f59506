"""Masking what passes between an agent and its memory."""

from collections.abc import Callable
from typing import Any

from stillframe._api.cursors import cursor_of, texts_in
from stillframe._values.nested_texts import with_texts


class ToolMask:
    """Masks arguments before they are stored, and answers before they are sent.

    A text that was stored in the clear earlier is shown masked. The agent can still name it, since
    its masked form is remembered and leads back to it.
    """

    def __init__(self, mask_text: Callable[[str], str]) -> None:
        self.text = mask_text
        self._stored_clear: dict[str, str] = {}

    def incoming(self, data: Any) -> Any:
        def as_stored(text: str) -> str:
            masked = self.text(text)
            return self._stored_clear.get(masked, masked)

        return _changed(data, as_stored, cursor_name="cursor")

    def outgoing(self, data: Any) -> Any:
        def as_shown(text: str) -> str:
            if (masked := self.text(text)) != text:
                self._stored_clear[masked] = text
            return masked

        return _changed(data, as_shown, cursor_name="next_cursor")


def _changed(data: Any, change: Callable[[str], str], *, cursor_name: str) -> Any:
    """Change each text, including those inside a cursor, which can hold a record's key."""
    changed = with_texts(data, change)
    cursor = data.get(cursor_name) if isinstance(data, dict) else None
    if isinstance(cursor, str) and (texts := texts_in(cursor)):
        changed[cursor_name] = cursor_of(*map(change, texts))
    return changed
