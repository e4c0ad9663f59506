"""The `stillframe` command: finding a subcommand, running it, and reporting how it ended."""

import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from stillframe._cli import completion
from stillframe._cli.commands import COMMANDS
from stillframe._cli.declarations import Group
from stillframe._cli.exit_status import ExitStatus, status_of
from stillframe._cli.windows_compatibility import expand_homes, is_closed_pipe
from stillframe._errors import unwrapping_interrupts

_ENTRIES = {name: entry for group in COMMANDS.values() for name, entry in group.items()}


class _LazyGroup(Group):
    """The main command. It imports a subcommand's module only when that one is run."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] in _ENTRIES:
            return args[0], load_command(args[0]), args[1:]
        if not ctx.resilient_parsing:
            from stillframe._cli.usage_hints import refuse_unknown_command

            refuse_unknown_command(args[0], _ENTRIES)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _ENTRIES))
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), it[1]) for name, it in group.items()])


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, help=summary) for name, (_, summary) in _ENTRIES.items()],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="stillframe", message="stillframe %(version)s")
@completion.install_option
@completion.show_option
@click.pass_context
def _stillframe(ctx: click.Context, /, **_: object) -> None:
    """Snapshot, diff and undo for knowledge graphs and agent memory.

    Examples:
      stillframe snap graph.graphml --name before
      stillframe status
      stillframe restore before
      stillframe COMMAND --help
    """
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


def load_command(name: str) -> click.Command:
    """Import a command's module, and return the command."""
    module, _, attribute = _ENTRIES[name][0].partition(":")
    found = importlib.import_module(f"stillframe._cli.commands.{module}")
    command: click.Command = getattr(found, attribute)
    return command


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    try:
        # Python 3.11 raises this for a Ctrl-C that comes while it makes some classes.
        with unwrapping_interrupts(RuntimeError):
            status = _invoke(expand_homes(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        click.echo("\nInterrupted.", err=True)
        from stillframe._cli.error_report import report_outcome

        report_outcome(interrupt)
        return ExitStatus.INTERRUPTED
    except Exception as error:
        if isinstance(error, OSError) and is_closed_pipe(error):
            # Python flushes both streams as it exits, and would complain once more.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            return ExitStatus.CLOSED_PIPE

        from stillframe._cli.error_report import report

        report(error)
        return ExitStatus.BAD_INPUT if isinstance(error, click.ClickException) else status_of(error)
    return status


def _invoke(words: list[str]) -> int:
    # Click's `main` is not used. It ends a closed pipe with status 1, which here means
    # "differences", and on Windows it expands wildcards and variables in every word.
    if request := os.environ.get(completion.VARIABLE):
        return completion.answer(_stillframe, request)
    try:
        with _stillframe.make_context("stillframe", words) as ctx:
            _stillframe.invoke(ctx)
    except click.exceptions.Exit as end:
        return end.exit_code
    return ExitStatus.DONE
