"""The tool that erases, which is there only if the server was started to allow it."""

from typing import Annotated

from pydantic import Field

from stillframe import InvalidInput
from stillframe._api.json_forms import to_json
from stillframe._mcp.arguments import Result
from stillframe._mcp.session import MemorySession
from stillframe._records.keys import key_of
from stillframe._records.record import STANDARD_COLLECTIONS
from stillframe._records.selection import NAMESPACE

_MAX_LISTED = 50


class ForgetTool:
    def __init__(self, session: MemorySession) -> None:
        self._session = session

    def memory_forget(
        self,
        entityNames: Annotated[
            tuple[str, ...], Field(description="Entities to erase, with their relations")
        ] = (),
        texts: Annotated[
            tuple[str, ...], Field(description="Texts to erase wherever they occur")
        ] = (),
        dry_run: Annotated[bool, Field(description="Only show the plan")] = True,
    ) -> Result:
        """Erase entities or texts from the memory and all history, on every timeline, for good.

        This cannot be undone. Use it only when the user asks for that. Read the plan first, and
        then call again with dry_run false. `mentions` stay, and `out_of_reach` is not erased.
        """
        keys = list(map(key_of, entityNames))
        for key in keys:
            if key in STANDARD_COLLECTIONS or key.startswith(NAMESPACE):
                raise InvalidInput(f"{key!r} would mean more than one entity. Nothing was erased.")
        erasure = self._session.for_caller().forget(keys, text=texts, dry_run=dry_run)
        fields = to_json(erasure).items()
        return {name: it[:_MAX_LISTED] if type(it) is list else it for name, it in fields}
