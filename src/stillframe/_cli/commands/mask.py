"""The commands `mask show`, `mask readers` and `mask new-key`."""

import secrets
from collections.abc import Sequence

from stillframe._api.repository import Repository
from stillframe._cli import masking_options as masks
from stillframe._cli.declarations import flag
from stillframe._cli.invocation import Invocation, command, default_to
from stillframe._cli.terminal import print_json, say, warn
from stillframe._errors import InvalidInput


@command("show")
def show(call: Invocation) -> None:
    """Show the rules for readers, and those of the timeline's captures.

    Examples:
      stillframe mask show --json
    """
    with call.open() as repo:
        _report(call, repo)


@command("readers")
@masks.patterns
@masks.fields
@flag("--off", "Show readers clear values again.")
def readers(call: Invocation, patterns: Sequence[str], fields: Sequence[str], off: bool) -> None:
    """Mask all that a reader's token is shown. These rules replace the earlier ones.

    `serve` then needs the same key, and without it shows readers nothing.

    Examples:
      stillframe mask readers --mask email,phone --mask-field ssn
      stillframe mask readers --off
    """
    rules = masks.rules_of(patterns, fields)
    if (rules is None) != off:
        raise InvalidInput("Give either rules (--mask, --mask-field) or --off.")

    with call.open() as repo:
        warn(*repo.masking.set_for_readers(rules))
        _report(call, repo)


@command("new-key")
def new_key(call: Invocation) -> None:
    """Print a random masking key. Keep it outside the repository.

    Examples:
      stillframe mask new-key
    """
    key = secrets.token_urlsafe()
    call.report({"key": key}, key)


def _report(call: Invocation, repo: Repository) -> None:
    found = {"readers": repo.masking.for_readers(), "capture": repo.masking.at_capture()}
    if call.as_json:
        forms = {
            where: rules and {"patterns": rules.patterns, "fields": rules.fields}
            for where, rules in found.items()
        }
        print_json(forms)
        return

    headings = ("For readers", f"At capture, on {repo.timelines.current}")
    for heading, rules in zip(headings, found.values(), strict=True):
        say((f"{heading}: ", "bold"), masks.describe(rules) if rules else "nothing is masked")


@command("mask", show, readers, new_key)
def mask(call: Invocation) -> None:
    """Show what is masked, and choose what readers see. `snap` and `export` have --mask.

    Examples:
      stillframe mask
      stillframe mask readers --mask all --mask-field ssn
    """
    default_to(show)
