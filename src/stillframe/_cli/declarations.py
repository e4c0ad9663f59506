"""The Click classes and decorators that commands are declared with.

This module imports nothing but Click, so that `stillframe --help` starts quickly.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import click

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

_EXAMPLES = "Examples:"

# A shell completes these as file names. Nothing is checked, since some may be addresses.
PATH = click.Path(readable=False)

# Every command takes these, before or after its name. They are the fields of `Invocation`.
_REPO_HELP = "Default: $STILLFRAME_REPO, or the nearest .stillframe."
_KEY_HELP = "Holds the masking key. Default: $STILLFRAME_MASK_KEY."
SHARED_OPTIONS = [
    click.Option(["--repo"], metavar="LOCATION", type=PATH, help=_REPO_HELP),
    click.Option(["--timeline"], metavar="NAME", help="Default: the only one, or main."),
    click.Option(["--author"], metavar="NAME", help="Default: $STILLFRAME_AUTHOR, or your login."),
    click.Option(["--mask-key-file"], metavar="FILE", type=PATH, help=_KEY_HELP),
    click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."),
]


class DescribedArgument(click.Argument):
    """An argument with a line of help, which Click's own lack before version 8.5."""

    def __init__(self, names: list[str], *, description: str, **settings: Any) -> None:
        super().__init__(names, **settings)
        self.description = description


class Command(click.Command):
    """A command that takes the shared options, and whose help ends with its examples."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params += SHARED_OPTIONS
        self.help, _, examples = inspect.cleandoc(self.help or "").partition(_EXAMPLES)
        self.epilog = f"\b\n{_EXAMPLES}{examples}"  # "\b" keeps Click from rewrapping them.

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        arguments = [it for it in self.params if isinstance(it, DescribedArgument)]
        if rows := [(it.human_readable_name.strip("[.]"), it.description) for it in arguments]:
            with formatter.section("Arguments"):
                formatter.write_dl(rows)
        super().format_options(ctx, formatter)


class Group(Command, click.Group):
    """A command that has subcommands."""


def argument(name: str, help: str, **settings: Any) -> Decorator:
    """Declare an argument. One that has a `default` may be left out."""
    settings |= {"cls": DescribedArgument, "description": help}
    settings.setdefault("required", "default" not in settings)
    # In Click 8.1.0, a decorator forgets its `cls` after the first use, so each use makes one.
    return lambda function: click.argument(name, **settings)(function)


def option(names: str, metavar: str | None, help: str, **settings: Any) -> Decorator:
    """Declare an option. `names` holds its flags, and its parameter's name if that differs."""
    return click.option(*names.split(), metavar=metavar, help=help, show_default=True, **settings)


def flag(names: str, help: str, **settings: Any) -> Decorator:
    """Declare an option that takes no value."""
    return click.option(*names.split(), is_flag=True, help=help, **settings)


def together(*options: Decorator) -> Decorator:
    """Declare several options, in this order."""

    def declare(function: Function) -> Function:
        for decorate in reversed(options):
            function = decorate(function)
        return function

    return declare


def option_group(name: str, combine: Function, *options: Decorator) -> Decorator:
    """Declare options that a command receives as the one parameter `name`.

    Its value is what `combine` returns when it is called with the options' values, by name.
    """

    declare = together(*options)

    def declare_combined(function: Function) -> Function:
        names = _parameter_names(declare)

        @functools.wraps(function)
        def combining(*arguments: Any, **given: Any) -> Any:
            combined = combine(**{it: given.pop(it) for it in names})
            return function(*arguments, **given, **{name: combined})

        return declare(combining)

    return declare_combined


def converted(declare: Decorator, convert: Function) -> Decorator:
    """Declare a parameter whose value the command receives as `convert` returns it.

    Use this instead of a Click callback. That would replace the word which the user typed, and
    `Invocation.arguments` would then print the result, such as a passphrase for its file's name.
    """
    (name,) = _parameter_names(declare)
    return option_group(name, lambda **given: convert(given[name]), declare)


def _parameter_names(declare: Decorator) -> list[str]:
    return [str(it.name) for it in click.command()(declare(lambda: None)).params]
