"""Everything that is printed goes through here, so that users' text stays text."""

import io
import json
import os
import sys
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from rich.text import Text

from stillframe._api.hint_wording import reword
from stillframe._cli.passwords import hide_passwords
from stillframe._operations.explain.story.visible import visible as visible
from stillframe._operations.explain.story.visible import with_steady_arrows

if TYPE_CHECKING:
    from rich.console import Console

# With these, rich takes any stream for a terminal.
_TERMINAL_VARIABLES = ("FORCE_COLOR", "TTY_COMPATIBLE")

# Text, styled text, or text with the name of its style.
Part = str | Text | tuple[str, str]


@cache
def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    class PipeConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    _escape_unencodable(sys.stderr if stderr else sys.stdout)
    return PipeConsole(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def is_terminal(*, stderr: bool = False) -> bool:
    """Rich has the last word. It is slow to load, so it is not asked about a plain pipe or file."""
    stream = sys.stderr if stderr else sys.stdout
    is_plain = isinstance(stream, io.TextIOWrapper) and not stream.isatty()
    if is_plain and not any(it in os.environ for it in _TERMINAL_VARIABLES):
        return False
    return console(stderr=stderr).is_terminal


def _escape_unencodable(stream: object) -> None:
    if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
        stream.reconfigure(errors="backslashreplace")


def _print(text: Text, *, stderr: bool = False) -> None:
    if is_terminal(stderr=stderr):
        console(stderr=stderr).print(text)
    elif stream := sys.stderr if stderr else sys.stdout:
        _escape_unencodable(stream)
        print(text.plain, file=stream, flush=True)


def line(*parts: Part) -> Text:
    """Join parts into one safe line. A `Text` is printed unchecked, so make each with this."""
    text = Text()
    whole = "".join(it[0] if isinstance(it, tuple) else str(it) for it in parts)
    for part in parts:
        if isinstance(part, Text):
            text.append_text(part)
        else:
            content, style = part if isinstance(part, tuple) else (part, "")
            text.append(with_steady_arrows(visible(content), whole), style)
    return text


def say(*parts: Part) -> None:
    """Print a line of the result, on stdout."""
    _print(line(*parts))


def say_lines(lines: Iterable[Text], *, stderr: bool = False) -> None:
    for each in lines:
        _print(each, stderr=stderr)


def tell(*parts: Part) -> None:
    """Print a line on stderr, which is for everything but the result."""
    _print(line(*parts), stderr=True)


def warn(*messages: str) -> None:
    for message in messages:
        tell(("warning: ", "bold yellow"), hide_passwords(reword(message)))


def hint(message: str) -> None:
    tell(("hint: ", "bold cyan"), hide_passwords(message))


def print_json(result: Any) -> None:
    """Print a result as JSON, in ASCII, which reads the same in every terminal and pipe."""
    from stillframe._api.json_forms import to_json

    print(json.dumps(to_json(result), indent=2))


def stream_json(data: dict[str, Any], name: str, items: Iterable[Any]) -> None:
    """Print `data` as one document that ends with the list `name`, writing items as they come."""
    opening = json.dumps({**data, name: []}, indent=2).removesuffix("]\n}")
    sys.stdout.write(opening)
    separator = ""
    for item in items:
        sys.stdout.write(f"{separator}\n    {json.dumps(item)}")
        separator = ","
    print("\n  ]\n}" if separator else "]\n}")
