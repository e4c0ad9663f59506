"""Everything that is printed goes through here, so that users' text stays text."""

import io
import json
import re
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from rich.console import Console
from rich.text import Text

from stillframe._api.hint_wording import reword
from stillframe._cli.passwords import hide_passwords

# Text, styled text, or text with the name of its style.
Part = str | Text | tuple[str, str]

# Control characters, line separators, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


@cache
def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def visible(text: str) -> str:
    """The text, with whatever a terminal would act on spelled as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def line(*parts: Part) -> Text:
    """One line. A `Text` is trusted, so make every `Text` with this."""
    text = Text()
    for part in parts:
        if isinstance(part, Text):
            text.append_text(part)
        else:
            content, style = part if isinstance(part, tuple) else (part, "")
            text.append(visible(content), style)
    return text


def say(*parts: Part) -> None:
    console().print(line(*parts))


def say_lines(lines: Iterable[Text], *, stderr: bool = False) -> None:
    for each in lines:
        console(stderr=stderr).print(each)


def tell(*parts: Part) -> None:
    """A line on stderr, for what is not the result."""
    console(stderr=True).print(line(*parts))


def warn(message: str) -> None:
    tell(("warning: ", "bold yellow"), hide_passwords(reword(message)))


def hint(message: str) -> None:
    tell(("hint: ", "bold cyan"), hide_passwords(message))


def print_json(data: Any) -> None:
    """`data` comes from `json_forms.to_json`. ASCII reads the same in every terminal and pipe."""
    print(json.dumps(data, indent=2))


def print_json_streaming(data: dict[str, Any], name: str, items: Iterable[Any]) -> None:
    """One document: `data`, with the list `name` written last, an item a line as they come."""
    opening = json.dumps({**data, name: []}, indent=2).removesuffix("]\n}")
    sys.stdout.write(opening)
    separator = ""
    for item in items:
        sys.stdout.write(f"{separator}\n    {json.dumps(item)}")
        separator = ","
    print("\n  ]\n}" if separator else "]\n}")
