"""Tab completion: printing and installing a shell's script, and answering its requests."""

import os
from pathlib import Path

import click
from click import shell_completion

from stillframe._cli.declarations import option

VARIABLE = "_STILLFRAME_COMPLETE"

_PROGRAM = "stillframe"
_CURRENT_SHELL = "current"
# Where each shell's script goes, and the start-up file and the line in it that load the script.
_PLACES = {
    "bash": (".bash_completions/stillframe.sh", ".bashrc", "source '{script}'"),
    "zsh": (".zfunc/_stillframe", ".zshrc", "fpath+=~/.zfunc; autoload -Uz compinit; compinit"),
    "fish": (".config/fish/completions/stillframe.fish", "", ""),
}


def answer(root: click.Command, request: str) -> int:
    """Print the completions that a shell's script asks for, and return the exit status."""
    if request != "complete_bash":
        return shell_completion.shell_complete(root, {}, _PROGRAM, VARIABLE, request)

    # The script that Stillframe 1.0 installed asks in this way, and takes a word a line.
    bash = shell_completion.BashComplete(root, {}, _PROGRAM, VARIABLE)
    for item in bash.get_completions(*bash.get_completion_args()):
        if item.type == "plain":
            click.echo(item.value)
    return 0


def _script(ctx: click.Context, shell: str) -> tuple[str, str]:
    """Return the name of the shell that is meant, and its script."""
    if shell == _CURRENT_SHELL:
        shell = Path(os.environ.get("SHELL") or ("powershell" if os.name == "nt" else "bash")).stem
    kind = shell_completion.get_completion_class("powershell" if shell == "pwsh" else shell)
    if kind is None:
        ctx.fail(f"There is no completion for {shell}. Name bash, zsh or fish.")
    return shell, kind(ctx.command, {}, _PROGRAM, VARIABLE).source()


def _show(ctx: click.Context, _: click.Parameter, shell: str | None) -> None:
    if isinstance(shell, str) and not ctx.resilient_parsing:
        click.echo(_script(ctx, shell)[1])
        ctx.exit()


def _install(ctx: click.Context, _: click.Parameter, shell: str | None) -> None:
    if not isinstance(shell, str) or ctx.resilient_parsing:
        return

    shell, text = _script(ctx, shell)
    if shell not in _PLACES:
        ctx.fail(f"Add what `stillframe --show-completion {shell}` prints to your $PROFILE.")
    script_name, start_up_name, loading = _PLACES[shell]
    script = Path.home() / script_name
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(text, encoding="utf-8")

    if line := os.fsencode(loading.format(script=script)):
        with (Path.home() / start_up_name).open("a+b") as start_up:
            start_up.seek(0)
            if line not in start_up.read():
                start_up.write(b"\n" + line + b"\n")
    click.echo(f"Wrote {script}. Completion works in the next {shell} that you start.")
    ctx.exit()


_SETTINGS = {"is_flag": False, "flag_value": _CURRENT_SHELL, "expose_value": False}
install_option = option(
    "--install-completion", "[SHELL]", "Set up tab completion.", callback=_install, **_SETTINGS
)
show_option = option(
    "--show-completion", "[SHELL]", "Print the script for it.", callback=_show, **_SETTINGS
)
