"""Help and the manual keep up with the commands."""

import re
import shlex

import pytest

from stillframe._cli.app import load_command
from stillframe._cli.commands import COMMANDS
from stillframe._cli.exit_status import ExitStatus
from stillframe._values.special import SPECIALS
from tests.support.outside import PROJECT

NAMES = [name for group in COMMANDS.values() for name in group]
MANUAL = (PROJECT / "docs" / "commands.md").read_text(encoding="utf-8")
SHARED_FLAGS = set(re.findall(r"^\| `(--[a-z-]+)", MANUAL.partition("## REF")[0], re.MULTILINE))


def family(name):
    """A command and its subcommands, by the words that call them."""
    command = load_command(name)
    below = getattr(command, "commands", {})
    return {name: command} | {f"{name} {word}": it for word, it in below.items() if not it.hidden}


def flags_of(command):
    names = (name for it in command.params for name in (*it.opts, *it.secondary_opts))
    return {name for name in names if name.startswith("-")}


@pytest.mark.parametrize("name", NAMES)
def test_the_manual_has_each_command_with_its_flags(name):
    sections = re.split(r"^#+ ", MANUAL, flags=re.MULTILINE)
    text = "".join(it for it in sections if f"`{name}`" in it.partition("\n")[0])
    documented = set(re.findall(r"--[a-z-]+", text)) | SHARED_FLAGS

    for words, command in family(name).items():
        assert f"stillframe {words}" in text
        assert {it for it in flags_of(command) if it.startswith("--")} <= documented


@pytest.mark.parametrize("name", NAMES)
def test_help_has_examples_that_use_real_flags(shell, name):
    commands = family(name)
    known = set().union(*map(flags_of, commands.values()))

    for words in commands:
        _, _, examples = shell(*words.split(), "--help").out.partition("Examples:")
        own = [it for it in examples.splitlines() if f"stillframe {words}" in it]
        used = {word for it in own for word in shlex.split(it) if word.startswith("-")}
        assert own
        assert used <= known


def test_the_manual_has_each_exit_status_and_tagged_value():
    for status in ExitStatus:
        assert f"| {status.value} |" in MANUAL
    for special in SPECIALS.values():
        assert f'"{special.tag}"' in MANUAL
