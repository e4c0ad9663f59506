"""Downloads and uploads, both streamed."""

import io
from typing import IO, Any, cast
from urllib.parse import quote

from anyio import from_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from stillframe._api.hint_wording import reword_error
from stillframe._api.server_support import open_download
from stillframe._core.results import Snapshot
from stillframe._errors import InvalidInput, SnapshotCorrupted
from stillframe._web.parameters import Repo, Segment
from stillframe._web.replies import OWN_TERMS, refusal, reply

router = APIRouter(tags=["archives"])

_SUFFIX = ".stillframe"
_MEDIA_TYPE = "application/octet-stream"
_ARCHIVE = {"content": {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/snapshots/{ref}/download", response_class=Response, responses={200: _ARCHIVE})
def download_snapshot(repo: Repo, ref: Segment, compress: bool = True) -> Response:
    """Download a self-verifying archive. The connection is cut if damage is found midway."""
    snapshot, pieces = open_download(repo, ref, compress=compress)
    name = quote(snapshot.name or snapshot.id, safe="")
    disposition = f"attachment; filename={snapshot.id}{_SUFFIX}; filename*=UTF-8''{name}{_SUFFIX}"
    headers = {"Content-Disposition": disposition, "Stillframe-Checksum": snapshot.checksum}
    return StreamingResponse(pieces, media_type=_MEDIA_TYPE, headers=headers)


@router.post(
    "/archives",
    status_code=201,
    response_model=Snapshot,
    responses={200: {"model": Snapshot, "description": "The same snapshot was there already."}},
    openapi_extra={"requestBody": {"required": True, **_ARCHIVE}},
)
def upload_snapshot(repo: Repo, request: Request) -> Response:
    """Add the snapshot in an archive. No head moves."""
    try:
        snapshot = repo.snapshots.upload(cast(IO[bytes], io.BufferedReader(_RequestFile(request))))
    except SnapshotCorrupted as error:
        message, hint = reword_error(error, OWN_TERMS)
        return refusal(400, "corrupted", message, hint=hint)
    return reply(snapshot, 200 if snapshot.existed else 201)


class _RequestFile(io.RawIOBase):
    """A request's body as a file that a worker thread reads. It is received only as it is read."""

    def __init__(self, request: Request) -> None:
        self._pieces = request.stream()
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._piece.readinto(buffer):
            return size
        self._piece = io.BytesIO(from_thread.run(self._next_piece))
        return self._piece.readinto(buffer)

    async def _next_piece(self) -> bytes:
        try:
            return await anext(self._pieces, b"")
        except ClientDisconnect as error:
            raise InvalidInput("The upload was cut off. Nothing was stored.") from error
