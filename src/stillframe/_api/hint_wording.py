"""Rewording the Python code in a hint for people who use another front end."""

import ast
import re
import shlex
from collections.abc import Iterator, Mapping

from stillframe._errors import HintedText, StillframeError

_CODE = re.compile(r"`((?:repo\.|stillframe\.|secrets\.|\w+=)[^`]*)`")

# The command-line forms that cannot be derived from the Python code.
_IRREGULAR = {
    "new_passphrase=...": "--new-passphrase-file",
    "passphrase=...": "--passphrase-file",
    "secrets.token_hex()": "`stillframe mask new-key`",
    "stillframe.open(create=True)": "`stillframe snap SOURCE`",
    "stillframe.open(mask_key=...)": "STILLFRAME_MASK_KEY or --mask-key-file",
}
_COMMAND_WORDS = {
    "capture": "snap",
    "interrupted_restores": "log",  # Every command begins by listing them.
    "snapshots": "",
    "timelines": "timeline",
    "tokens": "token",
}


def reword_error(
    error: StillframeError, own_terms: Mapping[str, str] | None = None
) -> tuple[str, str | None]:
    """Return an error's message and hint, both reworded."""
    return reword(message_of(error), own_terms), error.hint and reword_hint(error.hint, own_terms)


def reword(text: str, own_terms: Mapping[str, str] | None = None) -> str:
    """Reword the hint at the end of a message or warning. Other text is left as it is."""
    return reword_hint(text, own_terms) if isinstance(text, HintedText) else text


def reword_hint(hint: str, own_terms: Mapping[str, str] | None = None) -> str:
    """Replace each call and argument in a hint with its command or flag.

    A server passes `own_terms`, which maps code to the route, tool or parameter that it offers
    instead. For anything else, its users have to turn to the command line too.
    """
    terms = {**_IRREGULAR, **(own_terms or {})}
    start = hint.hint_start if isinstance(hint, HintedText) else 0
    return hint[:start] + _CODE.sub(lambda it: terms.get(it[1]) or _in_shell(it[1]), hint[start:])


def as_flag(argument: str, value: str) -> str:
    """Return the command line's form of a keyword argument whose value is a user's text."""
    return f"--{argument.replace('_', '-')} {shlex.quote(value)}"


def message_of(error: StillframeError) -> str:
    """Return an error's message. Unlike `str(error)`, this keeps a `HintedText` as it is."""
    return error.args[0] if error.args and isinstance(error.args[0], str) else str(error)


def _in_shell(code: str) -> str:
    is_call = code.startswith(("repo.", "stillframe."))
    try:
        call = ast.parse(code if is_call else f"stillframe.open({code})", mode="eval").body
    except (SyntaxError, ValueError):
        return f"`{code}`"
    if not isinstance(call, ast.Call):
        return f"`{code}`"

    flags = [flag for keyword in call.keywords for flag in _flags(keyword)]
    owner, *names = ast.unparse(call.func).split(".")
    if owner != "repo":
        return " ".join(flags) if names == ["open"] and flags else f"`{code}`"

    command = (_COMMAND_WORDS.get(name, name) for name in names)
    words = ["stillframe", *command, *map(_word, call.args), *flags]
    return f"`{' '.join(filter(None, words))}`"


def _flags(keyword: ast.keyword) -> Iterator[str]:
    name, value = (keyword.arg or "").replace("_", "-"), keyword.value
    if name == "options":
        name = "option"
    if isinstance(value, ast.Dict):
        for key, item in zip(value.keys, value.values, strict=True):
            yield f"--{name} {_word(key or item)}={_word(item)}"
    else:
        yield f"--{name} {_word(value)}".rstrip()


def _word(value: ast.expr) -> str:
    """Spell a value for a shell. `True` and `...` need no word, and `NAME` stays a placeholder."""
    if not isinstance(value, ast.Constant):
        return ast.unparse(value)
    return "" if value.value is True or value.value is ... else shlex.quote(str(value.value))
