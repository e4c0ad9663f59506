"""Refusing an argument that a tool does not have, which the SDK would drop in silence.

A misspelt `dry_run` would then go ahead, and a misspelt `snapshot_id` delete every snapshot.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, InputRequiredResult, TextContent


class ExactServer(MCPServer[Any]):
    @functools.cached_property
    def _exact_parameters(self) -> dict[str, list[str]]:
        return {}

    def refuse_unknown_arguments(self, function: Callable[..., Any]) -> None:
        self._exact_parameters[function.__name__] = list(inspect.signature(function).parameters)

    def refusal(self, tool: str, message: str) -> CallToolResult:
        return CallToolResult(content=[TextContent(type="text", text=message)], is_error=True)

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        parameters = self._exact_parameters.get(name, arguments)
        if strangers := [it for it in arguments if it not in parameters]:
            known = ", ".join(parameters) or "none"
            message = f"{name} has no parameter {strangers[0]!r}. Its parameters: {known}."
            return self.refusal(name, message)
        return await super().call_tool(name, arguments, context)
