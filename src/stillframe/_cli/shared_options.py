"""The options that every command takes, before or after its name."""

from functools import cache
from typing import Annotated, Any

import typer


def add_shared_options(command: Any) -> None:
    """A command that declares an option of the same name keeps its own."""
    declared = {name for parameter in command.params for name in parameter.opts}
    command.params += [option for option in _options() if declared.isdisjoint(option.opts)]


def given_options(ctx: typer.Context) -> dict[str, Any]:
    """The shared options on the command line, by name."""
    given: dict[str, Any] = ctx.meta.setdefault(__name__, {})
    return given


def _remember(ctx: typer.Context, parameter: typer.CallbackParam, value: Any) -> None:
    if value is not None and value is not False:
        given_options(ctx)[parameter.name] = value


def _option(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, callback=_remember, expose_value=False)


def _declarations(
    repo: Annotated[
        str | None,
        _option("--repo", "Default: $STILLFRAME_REPO, or the nearest .stillframe.", "LOCATION"),
    ] = None,
    timeline: Annotated[
        str | None, _option("--timeline", "Default: the only one, or main.", "NAME")
    ] = None,
    author: Annotated[
        str | None, _option("--author", "Default: $STILLFRAME_AUTHOR, or your login.", "NAME")
    ] = None,
    mask_key_file: Annotated[
        str | None,
        _option("--mask-key-file", "Holds the masking key. Default: $STILLFRAME_MASK_KEY.", "FILE"),
    ] = None,
    as_json: Annotated[bool, _option("--json", "Print the result as JSON.")] = False,
) -> None:
    """Only its signature is used."""


@cache
def _options() -> list[Any]:
    app = typer.Typer(add_completion=False)
    app.command()(_declarations)
    return typer.main.get_command(app).params
