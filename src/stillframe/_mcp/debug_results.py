"""The envelope of the debugger tools: `success`, and `error {code, message}` on failure."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import SkipValidation, ValidationError, validate_call

from stillframe._debug.errors import DebugError
from stillframe._errors import (
    FeatureNotAvailable,
    InvalidInput,
    NotFound,
    SnapshotNotFound,
    StillframeError,
)

Result = dict[str, Any]

_CODES = (
    (SnapshotNotFound, "SNAPSHOT_NOT_FOUND"),
    (NotFound, "VARIABLE_NOT_FOUND"),
    (InvalidInput, "INVALID_PARAMETER"),
    (FeatureNotAvailable, "NOT_INSTALLED"),
)


def add_debug_tool(
    server: MCPServer[Any], function: Callable[..., Result], *, read_only: bool = False
) -> None:
    validated = validate_call(function)

    @functools.wraps(function)
    def tool(**arguments: Any) -> CallToolResult:
        try:
            return _reply({"success": True, **validated(**arguments)})
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}." for it in error.errors())
            return _failure("INVALID_PARAMETER", " ".join(problems))
        except StillframeError as error:
            return _failure(_code(error), f"{error} {error.hint or ''}".strip())

    # The server keeps the schema but leaves the checking to us, so that failures have a code.
    parameters = [
        it.replace(annotation=Annotated[it.annotation, SkipValidation])
        for it in inspect.signature(function).parameters.values()
    ]
    tool.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]

    server.add_tool(
        tool,
        description=inspect.getdoc(function),
        annotations=ToolAnnotations(read_only_hint=read_only),
        structured_output=False,
    )


def _code(error: StillframeError) -> str:
    if isinstance(error, DebugError):
        return error.code
    return next((code for kind, code in _CODES if isinstance(error, kind)), "REQUEST_FAILED")


def _failure(code: str, message: str) -> CallToolResult:
    return _reply({"success": False, "error": {"code": code, "message": message}})


def _reply(result: Result) -> CallToolResult:
    # A program's names and output can hold half of a surrogate pair, which UTF-8 cannot.
    text = json.dumps(result, ensure_ascii=False).encode(errors="replace").decode()
    return CallToolResult(
        content=[TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=not result["success"],
    )
