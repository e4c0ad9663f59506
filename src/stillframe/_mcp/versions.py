"""Versions as the tools show them."""

from stillframe import Version
from stillframe._api.json_forms import to_json
from stillframe._mcp.arguments import Result

_SHORT_ID_CHARACTERS = 16


def short_id(version_id: str) -> str:
    return version_id[:_SHORT_ID_CHARACTERS]


def version_facts(version: Version) -> Result:
    facts = {name: to_json(getattr(version, name)) for name in ("time", "author", "message")}
    return {"version": short_id(version.id), **facts}
