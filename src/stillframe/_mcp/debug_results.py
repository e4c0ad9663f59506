"""The envelope of the debugger tools: `success`, and `error {code, message}` on failure."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations
from pydantic import ValidationError

from stillframe._debug.errors import DebugError
from stillframe._errors import (
    FeatureNotAvailable,
    InvalidInput,
    NotFound,
    SnapshotNotFound,
    StillframeError,
)
from stillframe._mcp.exact_arguments import ExactServer

Result = dict[str, Any]

_CODES = (
    (SnapshotNotFound, "SNAPSHOT_NOT_FOUND"),
    (NotFound, "VARIABLE_NOT_FOUND"),
    (InvalidInput, "INVALID_PARAMETER"),
    (FeatureNotAvailable, "NOT_INSTALLED"),
)


class DebugToolServer(ExactServer):
    """Gives every failure of a debugger tool a code, even one in its arguments."""

    @functools.cached_property
    def _debug_tools(self) -> set[str]:
        return set()

    def add_debug_tool(self, function: Callable[..., Result], *, read_only: bool = False) -> None:
        @functools.wraps(function)
        def tool(**arguments: Any) -> CallToolResult:
            return _reply({"success": True, **function(**arguments)})

        self._debug_tools.add(function.__name__)
        self.refuse_unknown_arguments(function)
        self.add_tool(
            tool,
            description=inspect.getdoc(function),
            annotations=ToolAnnotations(read_only_hint=read_only),
            structured_output=False,
        )

    def refusal(self, tool: str, message: str) -> CallToolResult:
        if tool in self._debug_tools:
            return _failure("INVALID_PARAMETER", message)
        return super().refusal(tool, message)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if name not in self._debug_tools:
                raise
            return _failure_of(error.__cause__ or error)


def _failure_of(error: BaseException) -> CallToolResult:
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}." for it in error.errors())
        return _failure("INVALID_PARAMETER", " ".join(problems))
    if isinstance(error, StillframeError):
        return _failure(_code(error), f"{error} {error.hint or ''}".strip())

    # Such as an adapter's answer that lacks a field which the protocol requires.
    return _failure("REQUEST_FAILED", f"The request failed with {error!r}.")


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
