"""Assembling the server of `stillframe mcp`, and running it over standard input and output."""

from collections.abc import Callable
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path

from stillframe import Conflict, Repository
from stillframe._mcp.graph_resource import GraphResource
from stillframe._mcp.history_tools import HistoryTools
from stillframe._mcp.memory_file import MemoryFile
from stillframe._mcp.memory_tools import MemoryTools
from stillframe._mcp.session import MemorySession
from stillframe._mcp.tool_server import ToolServer
from stillframe._mcp.toolbox import Toolbox


def serve(
    repo: Repository | None,
    *,
    memory_file: Path | None = None,
    salvage: bool = False,
    debug: bool = False,
    warn: Callable[[str], object],
) -> None:
    """Serve until the client leaves. Without a repository there are no memory tools."""
    server = ToolServer("stillframe", version=metadata.version("stillframe"))
    if repo:
        _require_editable(repo)
        file = MemoryFile(repo, memory_file, warn) if memory_file else None
        if file:
            file.import_once(salvage=salvage)
        _add_memory(server, repo, file)

    with ExitStack() as cleanup:
        if debug:
            from stillframe._mcp.debug_tools import register_debug_tools

            cleanup.callback(register_debug_tools(server))
        server.run()


def _require_editable(repo: Repository) -> None:
    """Refuse a captured timeline at the start, rather than at the agent's first write."""
    timeline = repo.timelines.current
    for head in repo.log(take=1):
        if head.source and head.timeline == timeline:
            raise Conflict(
                f"Timeline {timeline} is captured from a source, so it cannot be edited directly."
                " Nothing was stored.",
                hint="Fork it (`repo.timelines.fork(NAME)`), or name another with `timeline=...`.",
            )


def _add_memory(server: ToolServer, repo: Repository, file: MemoryFile | None) -> None:
    session = MemorySession(repo)
    memory = MemoryTools(session)
    resource = GraphResource(server, memory)
    toolbox = Toolbox(
        server, before_call=file.check if file else lambda: None, after_write=resource.announce
    )
    memory.register(toolbox)
    session.register(toolbox)
    HistoryTools(session, lambda: file.warning if file else None).register(toolbox)
