"""The whole graph as a resource, which clients may subscribe to."""

from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import EmptyResult, SubscribeRequestParams, UnsubscribeRequestParams

from stillframe._mcp.memory_tools import MemoryTools
from stillframe._mcp.registration import to_text

_URI = "memory://knowledge-graph"


class GraphResource:
    def __init__(self, server: MCPServer[Any], memory: MemoryTools) -> None:
        self._subscribed: set[str] = set()

        @server.resource(_URI, name="knowledge-graph", mime_type="application/json")
        def knowledge_graph() -> str:
            """Every entity and relation in the memory."""
            return to_text(memory.read_graph())

        # The SDK serves the current way of subscribing, but not the one that older clients use.
        add_handler = server._lowlevel_server.add_request_handler
        add_handler("resources/subscribe", SubscribeRequestParams, self._subscribe)
        add_handler("resources/unsubscribe", UnsubscribeRequestParams, self._unsubscribe)

    async def announce(self, context: Context[Any, Any]) -> None:
        await context.notify_resource_updated(_URI)
        if _URI in self._subscribed:
            await context.session.send_resource_updated(_URI)

    async def _subscribe(self, _: Any, request: SubscribeRequestParams) -> EmptyResult:
        self._subscribed.add(str(request.uri))
        return EmptyResult()

    async def _unsubscribe(self, _: Any, request: UnsubscribeRequestParams) -> EmptyResult:
        self._subscribed.discard(str(request.uri))
        return EmptyResult()
