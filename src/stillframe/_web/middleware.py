"""The middleware that checks every request's token and size, and adds the security headers."""

from fastapi import HTTPException, Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stillframe._api.hint_wording import reword_hint
from stillframe._errors import StillframeError
from stillframe._web.logins import Logins, TooManyFailures
from stillframe._web.replies import refusal, refusal_of

API = "/api/v1"
HEALTH = f"{API}/health"
UPLOAD = f"{API}/archives"
MAX_JSON_BYTES = 1024 * 1024

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    b" base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    b" require-trusted-types-for 'script'"
)
_HEADERS = (
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
)


class RequestGuard:
    """Refuses an API request without a valid token, and sets `request.state.repo` for the rest."""

    def __init__(self, app: ASGIApp, *, logins: Logins, max_upload_bytes: int) -> None:
        self._app = app
        self._logins = logins
        self._max_upload_bytes = max_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        # Routes match the path as it was sent, so that `%2F` in a name is not a separator.
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        answer = self._app
        if path.startswith(API) and path != HEALTH:
            request = Request(scope)
            answer = await self._refusal(request) or answer
            limit = self._max_upload_bytes if path == UPLOAD else MAX_JSON_BYTES
            receive = _limited(request, receive, limit)
        return await answer(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        # This is only a second defence against request forgery, since the server sets no cookie.
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return refusal(403, "cross_site", "Requests from other sites are refused.")

        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            message = "This route needs the header `Authorization: Bearer TOKEN`."
            return refusal(
                401, "unauthorized", message, hint=reword_hint("`repo.tokens.create()` makes one.")
            )

        address = request.client.host if request.client else ""
        try:
            request.state.repo = await self._logins.admit(token.strip(), address)
        except TooManyFailures as error:
            message = f"Too many failed logins. Try again in {error.retry_seconds} seconds."
            headers = {"Retry-After": str(error.retry_seconds)}
            return refusal(429, "too_many_failures", message, headers=headers)
        except StillframeError as error:
            return refusal_of(error, request)
        return None


def _limited(request: Request, receive: Receive, limit: int) -> Receive:
    """Wrap `receive` to refuse a body over `limit`. A declared length is checked before reading."""
    announced = int(request.headers.get("content-length", 0))
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        if announced <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise HTTPException(413, f"The body is larger than {limit:,} bytes. Nothing was stored.")

    return receive_within_limit
