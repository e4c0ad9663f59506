"""What `log`, `history` and `search` share: a version's heading, and their paging."""

from collections.abc import Sequence

import click
from rich.text import Text

from stillframe._api.short_ids import short_id
from stillframe._cli.declarations import option
from stillframe._cli.formatting import local_time
from stillframe._cli.terminal import line, say
from stillframe._core.results import Version

PAGE = 30

take_option = option(
    "--take", "N", f"Show at most N. Default: {PAGE}, or all with --json.", type=click.IntRange(0)
)


def say_if_more(found: Sequence[object], take: int) -> None:
    """Say how to see further back, if more than `take` were found."""
    if len(found) > take:
        say((f"… and more. --take {take + PAGE} shows further back.", "dim"))


def heading(version: Version, snapshots: Sequence[str] = ()) -> Text:
    """Return one line with a version's id, time, author and message, and `snapshots` by name."""
    parts = [
        (short_id(version.id), "yellow"),
        (local_time(version.time), "dim"),
        (version.author or "", "cyan"),
        (_without_writer(version), ""),
        (writer_of(version), "magenta"),
        (f"({', '.join(snapshots)})" if snapshots else "", "bold"),
        ("expired" if version.expired else "", "red"),
    ]
    return Text("  ").join(line(part) for part in parts if part[0])


def writer_of(version: Version) -> str:
    """Return the node and thread of the agent that wrote a version, or "" if none did."""
    parts = (("node", version.node), ("thread", version.thread))
    return ", ".join(f"{name} {it}" for name, it in parts if it)


def _without_writer(version: Version) -> str:
    """Return a message without the node and thread that the LangGraph store ends it with."""
    return version.message.removesuffix(f" ({writer_of(version)})")
