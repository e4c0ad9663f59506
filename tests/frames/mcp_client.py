"""The real MCP client, talking to a server process over its standard streams."""

import sys
from contextlib import contextmanager

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

SERVER = ["-c", "from stillframe._cli import main; main()", "mcp", "--debug", "--no-memory"]


class Agent:
    def __init__(self, portal, client, server):
        self._portal, self._client, self._server = portal, client, server

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def attempt(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.structured_content, result.content
        assert result.is_error != result.structured_content["success"]
        return result.structured_content

    def __call__(self, tool, **arguments):
        result = self.attempt(tool, **arguments)
        assert result["success"], result
        return result

    def failure(self, tool, **arguments):
        error = self.attempt(tool, **arguments)["error"]
        assert error["message"]
        return error["code"]

    def snapshot(self, **arguments):
        return self("snapshot_create", **arguments)["snapshot"]["id"]

    def diff(self, first, second):
        return self("snapshot_diff", snapshot_id_1=first, snapshot_id_2=second)["diff"]

    def processes(self):
        return self._server.children(recursive=True)


@contextmanager
def connect(folder):
    parameters = StdioServerParameters(command=sys.executable, args=SERVER, cwd=folder)
    earlier = set(psutil.Process().children())
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(parameters)) as client,
    ):
        (server,) = set(psutil.Process().children()) - earlier
        yield Agent(portal, client, server)


def alive(processes):
    return [it for it in processes if it.is_running() and it.status() != psutil.STATUS_ZOMBIE]


def write_program(path, source):
    """Returns a breakpoint for each line that ends in `STOP`."""
    path.write_text(source, encoding="utf-8")
    lines = enumerate(source.splitlines(), 1)
    return [{"file": str(path), "line": number} for number, it in lines if it.endswith("STOP")]


def modified(diff):
    return {it["path"]: (it["oldValue"], it["newValue"]) for it in diff["modified"]}
