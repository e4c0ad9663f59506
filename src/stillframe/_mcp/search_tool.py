"""The tool that finds where a text in the memory came from. The agent reads its docstring."""

from typing import Annotated

from pydantic import Field

from stillframe import SearchHit
from stillframe._api.history_paging import counted_position, read_position
from stillframe._mcp.arguments import (
    DEFAULT_LIMIT,
    Conditions,
    Cursor,
    Fields,
    Limit,
    Only,
    Result,
    Types,
)
from stillframe._mcp.pages import decode_cursor, page
from stillframe._mcp.session import MemorySession
from stillframe._mcp.versions import short_id, version_facts


class SearchTool:
    def __init__(self, session: MemorySession) -> None:
        self._session = session

    def memory_search(
        self,
        text: Annotated[str, Field(description="Plain text, in any letter case")],
        by: Annotated[str | None, Field(description="Only the writes of this author")] = None,
        limit: Limit = DEFAULT_LIMIT,
        cursor: Cursor = "",
        only: Only = (),
        type: Types = (),
        field: Fields = (),
        where: Conditions = (),
    ) -> Result:
        """Find each write in which a text came into the memory or left it, newest first.

        A hit says when, from whom and in which record. Give its `undo` to memory_revert as the
        `version` to undo that write. To look in the memory as it is now, use search_nodes.
        """
        repo = self._session.repo
        (position,) = decode_cursor(cursor, 1) if cursor else ["head"]
        start, skip = read_position(repo, position)
        hits = repo.search(
            text,
            by=by,
            at=start,
            skip=skip,
            take=limit + 1,
            only=only,
            type=type,
            field=field,
            where=where,
        )
        numbered = enumerate(hits, skip + 1)
        shown, following = page(
            ((_hit(it), [counted_position(start, n)]) for n, it in numbered), limit
        )
        return {"hits": shown, "next_cursor": following, "not_searched": list(hits.warnings)}


def _hit(hit: SearchHit) -> Result:
    facts = {
        **version_facts(hit.version),
        **{name: getattr(hit, name) for name in ("collection", "key", "path", "change")},
        "excerpt": hit.before + hit.match + hit.after,
        "undo": hit.undo and "..".join(map(short_id, hit.undo.split(".."))),
    }
    return facts | {"gap": "An expired write just before may have done this."} if hit.gap else facts
