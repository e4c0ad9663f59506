"""The `stillframe` command: finding a subcommand, running it, and reporting how it ended."""

import importlib
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from stillframe._cli.commands import COMMANDS
from stillframe._cli.exit_status import ExitStatus, status_of
from stillframe._cli.option_groups import with_groups_spread
from stillframe._cli.plain_values import spare_plain_values
from stillframe._cli.shared_options import add_shared_options
from stillframe._cli.windows import is_closed_pipe, with_homes

_ENTRIES = {name: entry for group in COMMANDS.values() for name, entry in group.items()}
_CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_EXAMPLES = "Examples:"


class _Commands(TyperGroup):
    """Until a command is asked for, a stand-in holds its name and summary."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in _ENTRIES.items():
            self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in _ENTRIES:
            self.add_command(load_command(args[0]), args[0])
        elif not ctx.resilient_parsing:
            from stillframe._cli.usage_hints import refuse_borrowed_command

            refuse_borrowed_command(args[0])
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _ENTRIES))
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), it[1]) for name, it in group.items()])

    def invoke(self, ctx: Any) -> Any:
        # Left to itself, typer ends a closed pipe with status 1, which here means "differences".
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            typer.echo("\nInterrupted.", err=True)
            raise
        except OSError as error:
            if not is_closed_pipe(error):
                raise
            # Python flushes both streams as it exits, and would complain once more.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            raise typer.Exit(ExitStatus.CLOSED_PIPE) from None
        return result


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    # Help is plain text because importing typer's rich help alone takes longer than all the rest.
    app = typer.Typer(cls=_Commands, rich_markup_mode=None, context_settings=_CONTEXT_SETTINGS)
    app.callback(invoke_without_command=True)(_stillframe)
    root = _finished(typer.main.get_command(app))

    # Left to read them itself on Windows, typer expands wildcards and variables in every word.
    words = with_homes(sys.argv[1:] if arguments is None else arguments)
    try:
        return root.main(words, prog_name="stillframe", standalone_mode=False) or 0
    except typer.Abort:
        return ExitStatus.INTERRUPTED
    except Exception as error:
        from stillframe._cli.failures import report

        report(error)
        return ExitStatus.BAD_INPUT if isinstance(error, typer.TyperException) else status_of(error)


def load_command(name: str) -> Any:
    module, _, attribute = _ENTRIES[name][0].partition(":")
    found = getattr(importlib.import_module(f"stillframe._cli.commands.{module}"), attribute)

    app = typer.Typer(rich_markup_mode=None, add_completion=False)
    if isinstance(found, typer.Typer):
        app.add_typer(found, name=name)
        return _finished(typer.main.get_group(app).commands[name])

    app.command(name)(with_groups_spread(found))
    return _finished(typer.main.get_command(app))


def _finished(command: Any) -> Any:
    """Give a command and its subcommands the shared options, and move examples to the end."""
    add_shared_options(command)
    spare_plain_values(command)
    for parameter in command.params:
        if isinstance(parameter, TyperArgument):
            # Typer would follow each argument's name with a Python type, such as <list[str]>.
            vars(parameter)["display_type_rich"] = lambda ctx: None

    text, has_examples, examples = (command.help or "").partition(_EXAMPLES)
    if has_examples:
        # "\b" keeps a paragraph from being rewrapped.
        command.help, command.epilog = text, f"\b\n{_EXAMPLES}{examples}"

    if isinstance(command, TyperGroup) and not isinstance(command, _Commands):
        for subcommand in command.commands.values():
            _finished(subcommand)
    return command


def _stillframe(
    ctx: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Snapshot, diff and undo for knowledge graphs and agent memory.

    Examples:
      stillframe snap graph.graphml --name before
      stillframe status
      stillframe restore before
      stillframe COMMAND --help
    """
    if version:
        from importlib import metadata

        typer.echo(f"stillframe {metadata.version('stillframe')}")
        raise typer.Exit

    if ctx.invoked_subcommand is None:
        typer.echo(ctx.get_help())
