"""The arguments and options that several commands take."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from stillframe._api import opening
from stillframe._cli import masking_options as masks
from stillframe._cli.declarations import (
    PATH,
    Decorator,
    argument,
    converted,
    flag,
    option,
    option_group,
    together,
)
from stillframe._cli.invocation import Invocation
from stillframe._cli.windows_compatibility import expand_wildcards
from stillframe._core.policy import Retention
from stillframe._errors import InvalidInput, StillframeError
from stillframe._values.times import parse_span

_MAX_COMPLETIONS = 200
KEY_HELP = "A record: KEY, COLLECTION:KEY, or the name that a diff shows for it."
_ANY_REF = "A snapshot's name, tag or id, a version, head, REF~N or @TIME."


def ref(name: str = "ref", help: str = _ANY_REF, **settings: Any) -> Decorator:
    """Declare an argument that names a state, and that the shell can complete."""
    return argument(name, help, shell_complete=_complete_ref, **settings)


def _complete_ref(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    refs = ["head"]
    with (
        suppress(StillframeError),
        opening.open(Invocation.of(ctx).location(), create=False) as repo,
    ):
        for snapshot in repo.snapshots.list(take=_MAX_COMPLETIONS).snapshots:
            refs += [snapshot.name or snapshot.id, *snapshot.tags]
    return [it for it in dict.fromkeys(refs) if it.startswith(incomplete)]


def _parse_format_options(pairs: Sequence[str]) -> dict[str, str] | None:
    options = {}
    for pair in pairs:
        name, has_value, value = pair.partition("=")
        if not has_value or not name.strip():
            raise InvalidInput(f"--option takes NAME=VALUE, not {pair!r}.")
        options[name.strip()] = value
    return options or None


snapshot = ref(help="A snapshot's name, tag or id.")
sources = converted(
    argument(
        "sources",
        "Files, a folder or a neo4j:// address. Default: the timeline's last source.",
        metavar="[SOURCE]...",
        type=PATH,
        nargs=-1,
        required=False,
    ),
    expand_wildcards,
)
message = option("--message -m", "TEXT", "Say why.")
description = option("--message -m description", "TEXT", "Say why.")
tags = option("--tag -t tags", "TAG", "A tag; repeatable.", multiple=True)
format = option("--format -f", "FORMAT", "Default: recognised by content and name.")
key = option("--key -k", "FIELD,...", "Identify entities by these, not by id.")
format_options = converted(
    option(
        "--option -o options", "NAME=VALUE", "An option of the format; repeatable.", multiple=True
    ),
    _parse_format_options,
)
file_format = together(format, key, format_options)
filters = together(
    option("--type", "TYPE", "Only this type, label or RDF class; repeatable.", multiple=True),
    option("--field", "FIELD", "Only this field; repeatable.", multiple=True),
    option("--where", "FIELD=VALUE", "Only records with this value; repeatable.", multiple=True),
)
selection = together(
    option(
        "--only",
        "SCOPE",
        "COLLECTION, COLLECTION:KEY, a KEY or name, or namespace:A/B; repeatable.",
        multiple=True,
    ),
    filters,
)
rules = option("--rules", "FILE", "Tag and report a state that breaks these rules.", type=PATH)
whole = flag("--all -a whole", "Show every change, field and value in full.")
dry_run = flag("--dry-run -n", "Show the plan, and change nothing.")
unlimited = flag("--unlimited", "Trust it, however far it expands.")
yes = flag("--yes -y", "Skip the question that a terminal gets.")
skip = option("--skip", "N", "Leave out the first N.", default=0)
take = option("--take", "N", "Show at most N.", default=50)


def _reading(
    patterns: Sequence[str], fields: Sequence[str], no_mask: bool, **keywords: Any
) -> dict[str, Any]:
    """Return the keywords for `capture` and `watch`. Those left out stay as they were last time."""
    rules = masks.rules_of(patterns, fields)
    if rules and no_mask:
        raise InvalidInput("--no-mask contradicts --mask and --mask-field.")

    keywords["mask"] = False if no_mask else rules
    return {name: value for name, value in keywords.items() if value is not None}


reading = option_group(
    "reading",
    _reading,
    file_format,
    flag(
        "--records-only/--with-originals",
        "Do not keep the files' exact bytes, or do.",
        default=None,
    ),
    masks.patterns,
    masks.fields,
    flag("--no-mask", "Stop masking this timeline."),
)


def _retention(max_age: str | None, **rules: Any) -> Retention | None:
    """Return the rules that say which snapshots to keep, or None if none was given."""
    given = {name: it for name, it in rules.items() if it not in (None, ()) and it is not False}
    if max_age is not None:
        given["max_age"] = parse_span(max_age)
    return Retention(**given) if given else None


retention = option_group(
    "retention",
    _retention,
    option("--max-age", "SPAN", "Keep what is younger, such as 30d."),
    option("--keep-last", "N", "Keep the newest N.", type=int),
    option("--keep-daily", "N", "One a day, N days.", type=int),
    option("--keep-weekly", "N", "One a week, N weeks.", type=int),
    option("--keep-monthly", "N", "One a month, N months.", type=int),
    option("--keep-tag keep_tags", "TAG", "Keep all with a tag; repeatable.", multiple=True),
    flag("--expire-versions", "Also expire old versions that no snapshot holds."),
)
