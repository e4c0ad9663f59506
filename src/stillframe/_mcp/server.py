"""`stillframe mcp`: putting the server together, and running it over the standard streams."""

from collections.abc import Callable
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path
from typing import Any

from mcp.types import Tool

from stillframe._api.repository import Repository
from stillframe._core.transaction import require_kind
from stillframe._mcp.debug_results import DebugToolServer
from stillframe._mcp.graph_resource import GraphResource
from stillframe._mcp.history_tools import HistoryTools
from stillframe._mcp.memory_file import MemoryFile
from stillframe._mcp.memory_tools import MemoryTools
from stillframe._mcp.registration import Toolbox


class _Server(DebugToolServer):
    async def list_tools(self) -> list[Tool]:
        """Some models' APIs refuse a schema with `$ref`, and the reference server has none."""
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = _inlined(tool.input_schema, tool.input_schema)
            tool.output_schema = _inlined(tool.output_schema, tool.output_schema)
        return tools


def serve(
    repo: Repository | None,
    *,
    memory_file: Path | None = None,
    salvage: bool = False,
    debug: bool = False,
    warn: Callable[[str], object],
) -> None:
    """Serve until the client leaves. Without a repository there are no memory tools."""
    server = _Server("stillframe", version=metadata.version("stillframe"), log_level="WARNING")
    if repo:
        timeline = repo.timelines.current
        require_kind(timeline, repo._context.store.versions.head(timeline), captured=False)
        file = MemoryFile(repo, memory_file, warn) if memory_file else None
        if file:
            file.import_once(salvage=salvage)
        _add_memory(server, repo, file)

    with ExitStack() as cleanup:
        if debug:
            from stillframe._mcp.debug_tools import register_debug_tools

            cleanup.callback(register_debug_tools(server))
        server.run()


def _add_memory(server: _Server, repo: Repository, file: MemoryFile | None) -> None:
    memory = MemoryTools(repo)
    resource = GraphResource(server, memory)
    toolbox = Toolbox(
        server, before_call=file.check if file else lambda: None, after_write=resource.announce
    )
    memory.register(toolbox)
    HistoryTools(repo, lambda: file.warning if file else None).register(toolbox)


def _inlined(part: Any, schema: Any) -> Any:
    if isinstance(part, list):
        return [_inlined(item, schema) for item in part]
    if not isinstance(part, dict):
        return part

    own = {name: _inlined(it, schema) for name, it in part.items() if name not in ("$ref", "$defs")}
    if "$ref" not in part:
        return own
    return _inlined(schema["$defs"][part["$ref"].removeprefix("#/$defs/")], schema) | own
