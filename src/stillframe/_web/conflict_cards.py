"""Conflicts as cards, and the page's choices as resolutions.

The page names a conflict by a digest of its place and values. So a choice holds only while those
stay the same, and no value has to survive a trip through a browser's JSON.
"""

import json
import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, Literal

from stillframe._api.repository import Repository
from stillframe._errors import InvalidInput
from stillframe._merge.conflicts import MergeConflict
from stillframe._operations.explain.diffs import Change, ChangeKind, states_of
from stillframe._operations.explain.story.blank_nodes import (
    BLANK,
    owners_in,
    statements_written_out,
)
from stillframe._operations.explain.story.names import Names, field_name
from stillframe._operations.explain.story.rdf_terms import holds_terms, spelled_terms
from stillframe._operations.explain.story.value_text import shortened, spelled
from stillframe._records.record import ENTITIES
from stillframe._web.cards import card_of
from stillframe._web.parameters import Body

_ABSENT = MergeConflict.ABSENT
_TYPABLE = {str, int, float}
_STATEMENT = re.compile(r"(?:<[^<>\s]+>|_:\w+) <[^<>\s]+> .+")


class Choice(Body):
    """What to do about one conflict. With "value", `text` is what the user typed."""

    choice: Literal["keep", "take", "value"]
    text: str = ""


def conflict_id(conflict: MergeConflict) -> str:
    return sha256(json.dumps(conflict.to_json(), sort_keys=True).encode()).hexdigest()[:32]


def resolution(conflict: MergeConflict, chosen: Choice) -> dict[str, Any]:
    """Return an entry for `resolve`. Typed text stays text if either side is text."""
    if chosen.choice != "value":
        return conflict.to_json() | {"choice": chosen.choice}
    if str in (type(conflict.ours), type(conflict.theirs)):
        return conflict.to_json() | {"value": chosen.text}

    try:
        value = json.loads(chosen.text)
    except (ValueError, RecursionError):
        value = None
    if type(value) not in (int, float, bool):
        raise InvalidInput(
            f"{field_name(conflict.path)} of {conflict.key} takes a number, true or false,"
            f" not {chosen.text!r:.80}. Nothing was changed."
        )
    return conflict.to_json() | {"value": value}


def conflict_cards(
    repo: Repository, ref: str, conflicts: Sequence[MergeConflict]
) -> list[dict[str, Any]]:
    """Return a card for each conflict, with what is there now as old, and what comes in as new."""
    states = states_of(repo.diff("head", ref))
    names = Names.in_states(*states)

    has_blanks = any(it.collection == ENTITIES and it.key.startswith(BLANK) for it in conflicts)
    owners = owners_in(states[1]) | owners_in(states[0]) if has_blanks else {}

    described = []
    for conflict in conflicts:
        collection, key = conflict.collection, conflict.key
        base, ours, theirs = _readable(conflict, names)
        is_field = bool(conflict.path) and conflict.kind != "would dangle"
        if is_field or not all(it is _ABSENT or type(it) is dict for it in (ours, theirs)):
            card = _field_card(key, names.field(conflict.path) or "records", ours, theirs)
        else:
            card = card_of(_record_change(conflict), names)

        if record := next(filter(None, (it.get(collection, key) for it in states)), None):
            card["title"] = names.record(collection, key, record)
        if collection == ENTITIES and key in owners:
            card |= {"title": f"Part of {names.entity(owners[key])}", "key": owners[key]}

        has_base = is_field and base is not _ABSENT
        if has_base and base is conflict.base:
            base = spelled(base, brief=True)
        is_typable = {type(conflict.ours), type(conflict.theirs)} <= _TYPABLE
        described.append(
            {
                "id": conflict_id(conflict),
                "kind": conflict.kind,
                "card": card | {"collection": collection},
                "base": shortened(base) if has_base else None,
                "takes_value": is_field and is_typable,
            }
        )
    return described


def _field_card(key: str, name: str, ours: Any, theirs: Any) -> dict[str, Any]:
    """Return a card that compares two values of the field `name`."""
    # The field is called `_` at first, since its own name might be quoted in the rows' paths.
    old, new = ({} if it is _ABSENT else {"_": it} for it in (ours, theirs))
    card = card_of(Change("", key, "modified", old, new))
    for row in card["fields"]:
        row["path"] = name + row["path"].removeprefix("_")
    return card


def _readable(conflict: MergeConflict, names: Names) -> list[Any]:
    """Return base, ours and theirs. RDF objects or statements become text, as on other cards."""
    values = [conflict.base, conflict.ours, conflict.theirs]
    lists = [it for it in values if it is not _ABSENT]
    if conflict.collection != ENTITIES or not all(holds_terms(":", it) for it in lists):
        return values
    are_statements = all(_STATEMENT.fullmatch(each) for it in lists for each in it)
    if not are_statements and ":" not in conflict.path:
        return values

    def text(terms: list[str]) -> str:
        lines = statements_written_out(terms) if are_statements else terms
        return "\n".join(spelled_terms(it, names) for it in lines)

    texts = [it if it is _ABSENT else text(it) for it in values]
    return values if texts[1] == texts[2] else texts


def _record_change(conflict: MergeConflict) -> Change:
    old, new = (None if it is _ABSENT else it for it in (conflict.ours, conflict.theirs))
    kind: ChangeKind = "added" if old is None else "removed" if new is None else "modified"
    return Change(conflict.collection, conflict.key, kind, old, new or (None if old else {}))
