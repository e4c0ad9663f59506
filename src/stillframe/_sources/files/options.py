"""Parsing the values of a format's options, which are always given as text."""

from collections.abc import Mapping

from stillframe._errors import InvalidInput


def character_option(options: Mapping[str, str], name: str) -> str | None:
    """Return the punctuation mark that an option names, or None if it is not given."""
    text = options.get(name)
    if text is None:
        return None

    character = "\t" if text.lower() in ("tab", "\\t") else text
    if len(character) != 1 or character in '"\r\n' or character.isalnum():
        raise InvalidInput(f"The option {name} must be one punctuation mark or `tab`: {text!r}.")
    return character


def boolean_option(options: Mapping[str, str], name: str) -> bool | None:
    """Return whether an option is true, or None if it is not given."""
    text = options.get(name)
    if text is not None and text.lower() not in ("true", "false"):
        raise InvalidInput(f"The option {name} must be true or false: {text!r}.")
    return None if text is None else text.lower() == "true"
