"""The real MCP client, talking to `stillframe mcp` or to the reference server."""

import os
import sys
from contextlib import contextmanager

import pytest

pytest.importorskip("mcp")

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import Implementation

from tests.support.outside import service

COMMAND = [sys.executable, "-c", "from stillframe._cli import main; main()", "mcp"]


class Agent:
    def __init__(self, portal, client, log):
        self.portal, self.client, self._log = portal, client, log

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def attempt(self, tool, /, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def start(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def __call__(self, tool, /, **arguments):
        result = self.attempt(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def failure(self, tool, /, **arguments):
        result = self.attempt(tool, **arguments)
        assert result.is_error
        return result.content[0].text

    def pages(self, tool, /, **arguments):
        page = self(tool, **arguments)
        yield page
        while page["next_cursor"]:
            page = self(tool, **arguments, cursor=page["next_cursor"])
            yield page

    def facts(self):
        return {it["name"]: it["observations"] for it in self("read_graph")["entities"]}

    @property
    def stderr(self):
        return self._log.read_text(encoding="utf-8")


def ours(folder, *flags, memory_file=None, **options):
    environment = {"STILLFRAME_AUTHOR": "ann", "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    if memory_file:
        environment["MEMORY_FILE_PATH"] = str(memory_file)
    return _connect([*COMMAND, *flags], environment, folder, **options)


def reference(memory_file, **options):
    script = service("STILLFRAME_TEST_MCP_MEMORY", "the reference memory server")
    environment = {"MEMORY_FILE_PATH": str(memory_file)}
    return _connect(["node", script], environment, memory_file.parent, mode="legacy", **options)


def entity(name, *observations, kind="person"):
    return {"name": name, "entityType": kind, "observations": list(observations)}


def relation(source, kind, target):
    return {"from": source, "to": target, "relationType": kind}


@contextmanager
def _connect(command, environment, folder, *, name="tester", **options):
    server = StdioServerParameters(
        command=command[0], args=command[1:], env=environment, cwd=folder
    )
    log = folder / f"stderr-{len(list(folder.glob('stderr-*')))}.txt"
    with log.open("w") as stderr, start_blocking_portal() as portal:
        info = Implementation(name=name, version="1")
        client = Client(stdio_client(server, errlog=stderr), client_info=info, **options)
        with portal.wrap_async_context_manager(client):
            yield Agent(portal, client, log)
