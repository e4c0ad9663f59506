"""`ToolServer`, which adds to the SDK's server what the memory and debugger tools need."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool, ToolAnnotations
from pydantic import ValidationError

from stillframe import (
    FeatureNotAvailable,
    InvalidInput,
    NotFound,
    SnapshotNotFound,
    StillframeError,
)
from stillframe._debug.errors import DebugError
from stillframe._mcp.arguments import Result

_CODES = (
    (SnapshotNotFound, "SNAPSHOT_NOT_FOUND"),
    (NotFound, "VARIABLE_NOT_FOUND"),
    (InvalidInput, "INVALID_PARAMETER"),
    (FeatureNotAvailable, "NOT_INSTALLED"),
)


class ToolServer(MCPServer[Any]):
    """An MCP server that refuses unknown arguments, and gives debugger errors a code."""

    def __init__(self, name: str, *, version: str, instructions: str | None = None) -> None:
        super().__init__(name, version=version, instructions=instructions, log_level="WARNING")
        self._parameters_by_tool: dict[str, list[str]] = {}
        self._debug_tools: set[str] = set()

    def refuse_unknown_arguments(self, function: Callable[..., Any]) -> None:
        """Make a tool refuse the arguments that it does not have, which the SDK would drop.

        Otherwise a misspelt `dry_run` would write, and a misspelt `snapshot_id` delete everything.
        """
        self._parameters_by_tool[function.__name__] = list(inspect.signature(function).parameters)

    def add_debug_tool(self, function: Callable[..., Result], *, read_only: bool = False) -> None:
        """Add a tool whose answer has `success` and, on failure, `error: {code, message}`."""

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

    async def list_tools(self) -> list[Tool]:
        """List the tools without `$ref` in their schemas, which some models' APIs refuse."""
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = _inline_refs(tool.input_schema, tool.input_schema)
            tool.output_schema = _inline_refs(tool.output_schema, tool.output_schema)
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        parameters = self._parameters_by_tool.get(name, arguments)
        if unknown := [it for it in arguments if it not in parameters]:
            known = ", ".join(parameters) or "none"
            message = f"{name} has no parameter {unknown[0]!r}. Its parameters: {known}."
            if name in self._debug_tools:
                return _failure("INVALID_PARAMETER", message)
            return error_result(message)

        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if name not in self._debug_tools:
                raise
            return _failure_of(error.__cause__ or error)


def error_result(message: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=message)], is_error=True)


def _inline_refs(part: Any, schema: Any) -> Any:
    """Return a part of a JSON schema, with each `$ref` replaced by its definition."""
    if isinstance(part, list):
        return [_inline_refs(item, schema) for item in part]
    if not isinstance(part, dict):
        return part

    own = {
        key: _inline_refs(it, schema) for key, it in part.items() if key not in ("$ref", "$defs")
    }
    if "$ref" not in part:
        return own
    return _inline_refs(schema["$defs"][part["$ref"].removeprefix("#/$defs/")], schema) | own


def _failure_of(error: BaseException) -> CallToolResult:
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}." for it in error.errors())
        return _failure("INVALID_PARAMETER", " ".join(problems))
    if isinstance(error, StillframeError):
        return _failure(_code(error), f"{error} {error.hint or ''}".strip())

    # This happens, for example, when an adapter leaves out a field that the protocol requires.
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
