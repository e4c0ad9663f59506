"""What one run of a command works with: its shared options, environment and repository."""

from __future__ import annotations

import functools
import getpass
import os
import shlex
import string
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from stillframe._api import opening
from stillframe._api.repository import Repository
from stillframe._cli.declarations import SHARED_OPTIONS, Command, Function, Group
from stillframe._cli.new_repository import NewRepository
from stillframe._cli.passwords import without_password
from stillframe._cli.progress import ProgressBar
from stillframe._cli.secret_files import read_secret
from stillframe._cli.terminal import Part, print_json, say, tell, warn
from stillframe._errors import InvalidInput, NotFound, StillframeError
from stillframe._storage.file_names import stored_name, system_name
from stillframe._storage.opening import FOLDER_NAME

_PLAIN_BYTES = f"{string.ascii_letters}{string.digits} ./_-".encode()
_SHARED_NAMES = [str(option.name) for option in SHARED_OPTIONS]


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """A command receives this as `call`, and does its work in `with call.open() as repo:`.

    Print after that block, or call `progress.clear()` first.
    """

    repo: str | None = None
    timeline: str | None = None
    author: str | None = None
    mask_key_file: str | None = None
    as_json: bool = False
    progress: ProgressBar = field(default_factory=ProgressBar)

    @classmethod
    def of(cls, ctx: click.Context) -> Invocation:
        """Gather the shared options. One after a command's name overrides one before it."""
        given = {it: ctx.params.get(it) for it in _SHARED_NAMES}
        own: dict[str, Any] = {name: it for name, it in given.items() if it not in (None, False)}
        return replace(cls.of(ctx.parent) if ctx.parent else cls(), **own)

    @property
    def mask_key(self) -> str | None:
        path = self.mask_key_file or os.environ.get("STILLFRAME_MASK_KEY_FILE")
        if path:
            return read_secret(path, "masking key")
        return os.environ.get("STILLFRAME_MASK_KEY") or None

    def location(self, *, create: bool = False) -> str:
        """Return the repository that was named, or the nearest, or with `create` a new one here."""
        if self.repo == "":
            raise InvalidInput("--repo is empty.")
        if named := self.repo or os.environ.get("STILLFRAME_REPO"):
            if "://" in named:
                return named
            folder = Path(named).expanduser()
            # People name the project as readily as the repository inside it.
            return str(folder / FOLDER_NAME if (folder / FOLDER_NAME).is_dir() else folder)

        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / FOLDER_NAME).is_dir():
                return str(folder / FOLDER_NAME)
        if create:
            return str(here / FOLDER_NAME)
        raise NotFound(
            f"There is no {FOLDER_NAME} folder here or above.",
            hint="`stillframe snap SOURCE` starts one; --repo names one elsewhere.",
        )

    @contextmanager
    def open(self, *, create: bool = False, timeline: str | None = None) -> Iterator[Repository]:
        """Open the repository, on `timeline` unless the user chose another.

        If `create` makes a repository and the command then fails, it is removed again.
        """
        location = self.location(create=create)
        made = NewRepository.about_to_be_made(location) if create else None
        author = _default_author() if self.author is None else self.author
        repo = opening.open(
            location,
            timeline=timeline if self.timeline is None else self.timeline,
            author=author,
            create=create,
            credentials=dict(os.environ),
            mask_key=self.mask_key,
            progress=self.progress,
        )

        has_failed = False
        try:
            self._warn_of_interruptions(repo)
            yield repo
        except BaseException as error:
            if "repo.interrupted_restores()" in (getattr(error, "hint", None) or ""):
                self._warn_of_interruptions(repo)
            has_failed = True
            raise
        finally:
            self.progress.clear()
            repo.close()
            if made and has_failed:
                made.remove()

    def report(self, result: object, *sentence: Part) -> None:
        """Print the result as JSON if that was asked for, and otherwise the sentence."""
        if self.as_json:
            print_json(result)
        else:
            say(*sentence)

    def arguments(self, *, without: Sequence[str] = ()) -> list[str]:
        """Return the words of the running command, less --repo and the parameters `without`."""
        context = click.get_current_context()
        words = [context.info_name or ""]
        for level in (context, context.find_root()):
            for parameter in level.command.params:
                name = parameter.name or ""
                is_typed = level.get_parameter_source(name) == ParameterSource.COMMANDLINE
                if not is_typed or name in ("repo", *without) or name not in level.params:
                    continue

                value = level.params[name]
                flag = parameter.opts[:1] if isinstance(parameter, click.Option) else []
                for item in value if isinstance(value, tuple) else [value]:
                    # This is the default, which the words that are added may want to replace.
                    if (name, item) != ("on_conflict", "stop"):
                        words += flag if item is True else [*flag, str(item)]
        return words

    def command_line(self, arguments: Sequence[str]) -> str:
        """Return a `stillframe` command for this repository, to paste into a shell."""
        words = ["stillframe", *arguments]
        if self.repo:
            words += ["--repo", without_password(self.repo)]
        if os.name == "nt":
            from subprocess import list2cmdline

            return list2cmdline(words)
        return " ".join(map(_quoted, words))

    def command_on_timeline(self, arguments: Sequence[str]) -> str:
        """Return a command as `command_line` does, for the timeline that the user chose too."""
        timeline = ["--timeline", self.timeline] if self.timeline else []
        return self.command_line([*arguments, *timeline])

    def _warn_of_interruptions(self, repo: Repository) -> None:
        # Damage to these notes must not stand in the way of `verify` or a rescue.
        with suppress(StillframeError):
            for each in repo.interrupted_restores():
                target = ", ".join(each.target)
                warn(f"A restore of {target} was interrupted, so it may be partly restored.")
                tell("  To finish it: ", (self.command_line(each.finish), "bold"))
                if each.undo:
                    tell("  To undo it:   ", (self.command_line(each.undo), "bold"))


def command(name: str, *subcommands: click.Command) -> Callable[[Function], click.Command]:
    """Make a command of a function that takes an `Invocation`, and then its own parameters."""

    def decorate(function: Function) -> click.Command:
        @functools.wraps(function)
        def callback(**given: Any) -> None:
            own = {key: it for key, it in given.items() if key not in _SHARED_NAMES}
            function(Invocation.of(click.get_current_context()), **own)

        if subcommands:
            settings = {"commands": subcommands, "invoke_without_command": True}
            return click.command(name, cls=Group, **settings)(callback)
        return click.command(name, cls=Command)(callback)

    return decorate


def default_to(subcommand: click.Command) -> None:
    """In a group, run this subcommand, which takes no parameters, if the user named none."""
    if click.get_current_context().invoked_subcommand is None and subcommand.callback:
        subcommand.callback()


def _quoted(word: str) -> str:
    """Quote a word for a shell. Bytes that are not UTF-8 are written as in `$'caf\\351'`."""
    word = system_name(word)
    if stored_name(word) == word:
        return shlex.quote(word)

    data = os.fsencode(word)
    escaped = (chr(byte) if byte in _PLAIN_BYTES else f"\\{byte:03o}" for byte in data)
    return f"$'{''.join(escaped)}'"


def _default_author() -> str | None:
    try:
        return os.environ.get("STILLFRAME_AUTHOR") or getpass.getuser()
    except (OSError, KeyError, ImportError):  # A container's or a service's user may have no name.
        return None
