"""Writing a diff as one HTML file that holds its own data, styles and scripts."""

import base64
import html
import json
import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, get_args

from stillframe._api.json_forms import to_json
from stillframe._api.repository import Repository
from stillframe._errors import InvalidInput
from stillframe._operations.explain.diffs import ChangeKind, Diff
from stillframe._operations.explain.story.listing import Listing, Place
from stillframe._operations.explain.story.visible import visible
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES
from stillframe._storage.atomic_files import atomically_written
from stillframe._web.assets import assets
from stillframe._web.cards import card_of
from stillframe._web.comparison import sides_of
from stillframe._web.picture import picture_of
from stillframe._web.story_data import story_data

MAX_CHANGES = 50_000
# A page that cannot list every change still has this many for each part of its story.
_MIN_CHANGES_OF_A_PART = 10

_STYLES = ("base.css", "diff.css", "picture.css", "story.css")
# Each script comes after those that it imports. They are joined into one module, so their top-level
# names must differ.
_SCRIPTS = (
    "dom.js",
    "wording.js",
    "layout.js",
    "picture.js",
    "cards.js",
    "story.js",
    "filters.js",
    "tally.js",
    "diff.js",
    "file.js",
)
_IMPORT = re.compile(r"^import [^;]*;$", re.MULTILINE)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>{style}</style>
<main class="file"><noscript>This diff needs JavaScript.</noscript></main>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</html>
"""


def write_diff_file(repo: Repository, old: str, new: str, path: Path, **scope: Any) -> bool:
    """Write the page for two REFs, and return whether it lists every change."""
    sides = sides_of(repo, old, new)
    before, after = sides["old"], sides["new"]
    if before is None or after is None:
        raise InvalidInput("The timeline has no version to compare.")
    return write_diff_page(repo.diff(before.id, after.id, **scope), to_json(sides), path, scope)


def write_diff_page(
    diff: Diff, sides: Mapping[str, Any], path: Path, scope: Mapping[str, Sequence[str]]
) -> bool:
    """Write the page, and return whether it lists every change. Its counts cover all of them.

    `sides` describes `old` and `new`, each at least by a `label`. `scope` is the diff's selection,
    and what it ignores.
    """
    _require_replaceable(path)
    story, parts = story_data(diff)
    picture = picture_of(diff)
    wanted = {it for places in parts.values() for it in places[:_MIN_CHANGES_OF_A_PART]}
    wanted |= {(ENTITIES, it["key"]) for it in picture["nodes"]}
    wanted |= {(RELATIONSHIPS, it["key"]) for it in picture["edges"]}
    cards, numbers, is_whole = _fitting_cards(diff, wanted)

    data = {
        "sides": sides,
        "counts": to_json(diff),
        "story": story,
        "picture": picture,
        "cards": cards,
        "parts": {
            name: sorted({numbers[it] for it in places if it in numbers})
            for name, places in parts.items()
        },
        "is_whole": is_whole,
        "only": [it for name, chosen in scope.items() if name != "ignore" for it in chosen],
        "ignore": list(scope.get("ignore", ())),
    }
    with atomically_written(path) as file:
        file.write(_page(f"{sides['old']['label']} → {sides['new']['label']}", data).encode())
    return is_whole


def _fitting_cards(
    diff: Diff, wanted: set[Place]
) -> tuple[list[dict[str, Any]], dict[Place, int], bool]:
    """Return the cards that have room, the number of each by place, and whether that is all.

    The changes at the `wanted` places always have room.
    """
    listing, shares = Listing(diff), _shares(diff)
    cards: list[dict[str, Any]] = []
    numbers: dict[Place, int] = {}
    is_whole = True
    for change in listing:
        places = listing.places_of(change)
        shares[change.collection, change.change] -= 1
        if shares[change.collection, change.change] >= 0 or not wanted.isdisjoint(places):
            numbers |= dict.fromkeys(places, len(cards))
            cards.append(card_of(change, listing.names))
        else:
            is_whole = False
    return cards, numbers, is_whole


def _shares(diff: Diff) -> dict[tuple[str, str], int]:
    """Return how many changes of each collection and kind have room. The rarest kinds all fit."""
    sizes = {
        (collection, kind): getattr(counts, kind)
        for collection, counts in diff.summary.items()
        for kind in get_args(ChangeKind)
    }
    shares: dict[tuple[str, str], int] = {}
    room = MAX_CHANGES
    for group in sorted(sizes, key=sizes.__getitem__):
        # A share may exceed its size, since blank nodes are not listed as they are counted.
        shares[group] = room // (len(sizes) - len(shares))
        room -= min(shares[group], sizes[group])
    is_all_listed = sum(sizes.values()) <= MAX_CHANGES
    return dict.fromkeys(sizes, MAX_CHANGES) if is_all_listed else shares


def _require_replaceable(path: Path) -> None:
    """Refuse to overwrite a file that is not HTML, as `--html graph.graphml` would."""
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise InvalidInput(f"{path} exists and is not an HTML file. It was left alone.")


def _page(title: str, data: object) -> str:
    style = "".join(assets()[name] for name in _STYLES)
    script = _IMPORT.sub("", "".join(assets()[name] for name in _SCRIPTS))
    policy = (
        f"default-src 'none'; style-src {_csp_hash(style)}; script-src {_csp_hash(script)};"
        " base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # Escaping `<` keeps the data from closing the script element that holds it.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return _PAGE.format(
        policy=policy, title=html.escape(visible(title)), style=style, script=script, data=text
    )


def _csp_hash(text: str) -> str:
    """Return the hash by which a Content-Security-Policy allows an inline script or style."""
    return f"'sha256-{base64.b64encode(sha256(text.encode()).digest()).decode()}'"
