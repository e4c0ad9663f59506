"""The options that choose tables."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from stillframe._errors import SourceError
from stillframe._sources.live.sql.tables import Schema, Table

OPTIONS = {
    "tables": "The tables to take, with commas between them. * stands for any text.",
    "exclude": "The tables to leave out, named in the same way.",
}
ROWIDS_OPTION = {"rowids": "The tables whose rows must return with their rowids, and so in order."}


def chosen_tables(schema: Schema, options: Mapping[str, str]) -> dict[str, Table]:
    """Return the tables to capture. Raise if one that is named cannot be read."""
    wanted, unwanted = patterns_in(options, "tables"), patterns_in(options, "exclude")
    for name in wanted:
        if obstacle := schema.unread.get(name.removeprefix("public.")):
            raise SourceError(f"The table {name} cannot be captured, as {obstacle}.")
    return {
        name: table
        for name, table in schema.tables.items()
        if (not wanted or matches(name, wanted)) and not matches(name, unwanted)
    }


def unmatched_names(schema: Schema, options: Mapping[str, str]) -> list[str]:
    names = [*schema.tables, *schema.unread]
    patterns = [it for option in OPTIONS | ROWIDS_OPTION for it in patterns_in(options, option)]
    return [it for it in patterns if not any(matches(name, [it]) for name in names)]


def patterns_in(options: Mapping[str, str], option: str) -> list[str]:
    return [name for part in options.get(option, "").split(",") if (name := part.strip())]


def matches(name: str, patterns: list[str]) -> bool:
    """Return whether a table's name fits a pattern, which may start with `public.` or not."""
    spellings = [name.lower(), *[f"public.{name.lower()}"] * ("." not in name)]
    matching = (fnmatchcase(it, pattern.lower()) for it in spellings for pattern in patterns)
    return name in patterns or any(matching)
