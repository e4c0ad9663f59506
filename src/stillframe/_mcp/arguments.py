"""The arguments that several tools share. An agent reads their descriptions."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

DEFAULT_LIMIT = 20
MAX_PAGE_ITEMS = 200
Result = dict[str, Any]
Count = Annotated[int, Field(ge=0)]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE_ITEMS, description="The most items to return")]
Cursor = Annotated[str, Field(description="`next_cursor` of the page before")]
Ref = Annotated[
    str,
    Field(description="A checkpoint's name or id, a version, `head`, `head~2` or `@2026-05-01`"),
]
Only = Annotated[
    Sequence[str],
    Field(description="Choose these entities by name, a collection, or `namespace:A/B`"),
]
Types = Annotated[Sequence[str], Field(description="Choose these entity or relation types")]
Fields = Annotated[Sequence[str], Field(description="Choose these fields, such as `observations`")]
Conditions = Annotated[Sequence[str], Field(description="Choose records by `FIELD=VALUE`")]
OnConflict = Annotated[
    str | Sequence[str],
    Field(
        description="Where a later write is in the way: `stop`, `keep` that write, or `take` the"
        " old value. For one field, `FIELD=keep`, `take`, `union`, `max` or `min`"
    ),
]
Resolutions = Annotated[
    Sequence[dict[str, Any]],
    Field(description="The conflicts of a refusal, each with a `choice` or a `value` added"),
]
