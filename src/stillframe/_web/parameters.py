"""The parameters that routes share."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, ConfigDict

from stillframe._api.repository import Repository
from stillframe._api.server_support import on_timeline
from stillframe._errors import InvalidInput

MAX_TAKE = 1000


class Body(BaseModel):
    """A request body that refuses unknown fields, so that a misspelt `dry_run` is not ignored."""

    model_config = ConfigDict(extra="forbid", strict=True)


async def _repository(
    request: Request,
    timeline: Annotated[str | None, Query(description="The timeline that `head` means.")] = None,
) -> Repository:
    # `dry_run` belongs in the body. Ignoring it in the query would turn a trial into a real change.
    if request.method != "GET":
        for name in request.query_params.keys() - {"timeline"}:
            raise InvalidInput(
                f"{name!r} is no query parameter of this route. Nothing was changed."
            )

    repo: Repository = request.state.repo
    return repo if timeline is None else await run_in_threadpool(on_timeline, repo, timeline)


Repo = Annotated[Repository, Depends(_repository)]
Segment = Annotated[str, Path(), AfterValidator(unquote)]
Skip = Annotated[int, Query(ge=0)]
Take = Annotated[int, Query(ge=0, le=MAX_TAKE)]
Several = Annotated[tuple[str, ...], Query()]
