"""The command `git install`, and the hidden commands that git then runs."""

import sys
from collections.abc import Sequence

import click

from stillframe._api.capture_methods import key_fields
from stillframe._cli import git_drivers, parameters
from stillframe._cli.declarations import argument
from stillframe._cli.formatting import count
from stillframe._cli.invocation import Invocation, command
from stillframe._cli.terminal import say
from stillframe._operations.loose_files.git_setup import install_drivers


@command("install")
@argument(
    "patterns",
    "Files, as .gitattributes names them. Default: the suffixes that are surely graphs.",
    metavar="[PATTERN]...",
    nargs=-1,
    required=False,
)
@parameters.key
def install(call: Invocation, patterns: Sequence[str], key: str | None) -> None:
    """Make `git diff` show records and `git merge` merge them, in this git repository.

    Examples:
      stillframe git install
      stillframe git install 'data/*.csv' memory.jsonl
      stillframe git install graph.graphml --key name
    """
    # Git runs drivers in the working tree, and -P keeps Python from importing what is there.
    program = [sys.executable, "-P", "-m", "stillframe"]
    setup = install_drivers(program, patterns, key_fields(key) or ())

    call.report(setup, f"git now compares and merges the records of: {' '.join(setup.patterns)}")
    if setup.added and not call.as_json:
        added = count(len(setup.added), "lines")
        say(f"Added {added} to {setup.attributes}. Commit it, and run this in each clone.")


@command("git", install, git_drivers.merge_driver, git_drivers.diff_driver, git_drivers.textconv)
def git(call: Invocation) -> None:
    """Compare and merge the graphs that you keep in git by their records.

    Examples:
      stillframe git install
    """
    context = click.get_current_context()
    if context.invoked_subcommand is None:
        click.echo(context.get_help())
