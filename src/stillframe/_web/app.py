"""The ASGI application, which serves the API and the web view."""

from importlib import metadata
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, HTTPException, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException as StarletteException

from stillframe._api.repository import Repository
from stillframe._errors import StillframeError
from stillframe._web import schemas
from stillframe._web.assets import MEDIA_TYPES, assets
from stillframe._web.logins import Logins
from stillframe._web.middleware import API, HEALTH, RequestGuard
from stillframe._web.replies import handle_error, refusal, reply
from stillframe._web.routes import (
    acting,
    archives,
    checking,
    querying,
    reading,
    snapshots,
    undoing,
    upkeep,
    view,
)

_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.Refusal, "description": "Refused. Nothing was changed."},
    "5XX": {"model": schemas.Refusal, "description": "The storage failed or is damaged."},
}


def create_app(
    repo: Repository,
    *,
    max_upload_bytes: int,
    owner_token: str | None = None,
    sources_for: Literal["nobody", "owner", "everyone"] = "nobody",
) -> FastAPI:
    """Build the application. A request with `owner_token` acts as `repo` itself, in its role.

    `sources_for` says whose requests may read and write sources, as far as their role allows.
    """
    app = FastAPI(
        title="Stillframe",
        version=metadata.version("stillframe"),
        # FastAPI's own documentation pages load scripts from the network.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.allows_sources = lambda caller: (
        sources_for == "everyone" or (sources_for == "owner" and caller is repo)
    )
    app.add_middleware(
        RequestGuard, logins=Logins(repo, owner_token), max_upload_bytes=max_upload_bytes
    )
    for kind in (StillframeError, RequestValidationError, StarletteException, Exception):
        app.add_exception_handler(kind, handle_error)

    for module in (snapshots, undoing, archives, reading, checking, querying, upkeep, view, acting):
        app.include_router(module.router, prefix=API, responses=_REFUSALS)
    app.include_router(_routes_without_login(repo))
    _complete_openapi(app.openapi())
    return app


def _routes_without_login(repo: Repository) -> APIRouter:
    """Return the routes of the health check and of the page's files, which reveal no data."""
    router = APIRouter()

    @router.get("/health", include_in_schema=False)
    @router.get(HEALTH, response_model=schemas.Health, responses=_REFUSALS, tags=["upkeep"])
    def get_health() -> Response:
        """Report whether the storage answers."""
        try:
            repo.timelines.list()
        except StillframeError:
            return refusal(503, "unavailable", "The storage does not answer.")
        return reply({"status": "ok"})

    @router.get("/", include_in_schema=False)
    async def get_page() -> Response:
        return await get_asset("index.html")

    @router.get("/static/{name}", include_in_schema=False)
    async def get_asset(name: str) -> Response:
        if name not in assets():
            raise HTTPException(404)
        return Response(assets()[name], media_type=MEDIA_TYPES[name.rpartition(".")[2]])

    return router


def _complete_openapi(document: dict[str, Any]) -> None:
    """Add what FastAPI cannot infer: the bearer token, and the fields that `to_json` changes."""
    components = document["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path == HEALTH else [{"token": []}]

    del components["schemas"]["Snapshot"]["properties"]["existed"]
    components["schemas"]["Verification"]["properties"]["ok"] = {"type": "boolean"}
