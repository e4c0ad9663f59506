"""The timeline on which a client works, and the tools that change it.

A tool's docstring is what the agent reads.
"""

from typing import Annotated

from pydantic import Field

from stillframe import InvalidInput, Repository
from stillframe._api.server_support import fork_even_if_empty
from stillframe._limits import MAX_NAME_CHARACTERS
from stillframe._mcp.arguments import Result
from stillframe._mcp.memory_file import MemoryFile
from stillframe._mcp.toolbox import client_name
from stillframe._mcp.versions import short_id


class MemorySession:
    """`repo` is on the timeline that the tools read and write now.

    A client may write only to the timeline that the server was started on and to the forks that it
    has made, since the repository's other timelines may be other agents' memories.
    """

    def __init__(self, repo: Repository, file: MemoryFile | None) -> None:
        self.repo = repo
        self._file = file
        self._timelines = [repo.timelines.current]

    def with_warning(self, result: Result) -> Result:
        """Add a `warning` to an answer if the memory file holds something that was not imported."""
        warning = self._file and self._file.warning
        return result | {"warning": warning} if warning else result

    def for_caller(self) -> Repository:
        """Return `repo` with the MCP client added to its author, as in `ann via my-editor`."""
        client = "".join(filter(str.isprintable, client_name.get() or "")).strip()
        author = " via ".join(filter(None, [self.repo.author, client]))
        return self.repo.using(author=author[:MAX_NAME_CHARACTERS] or None)

    def memory_fork(
        self, name: Annotated[str, Field(description="A name for the new timeline")]
    ) -> Result:
        """Copy the memory to a new timeline, and work there from now on.

        The original stays as it is. To keep the work, go back with memory_switch, and then call
        memory_merge with this name.
        """
        fork = fork_even_if_empty(self.for_caller(), name)
        self._timelines.append(name)
        return self.memory_switch(name) | {"version": short_id(fork.head.id)}

    def memory_switch(
        self,
        timeline: Annotated[str, Field(description="The first timeline, or a fork of yours")],
    ) -> Result:
        """Work on another timeline from now on. Nothing is changed on either."""
        if timeline not in self._timelines:
            raise InvalidInput(
                f"You can switch only to {', '.join(self._timelines)}. Nothing was changed.",
                hint="memory_merge brings in the work of any other timeline.",
            )
        previous = self.repo.timelines.current
        self.repo = self.repo.using(timeline=timeline)
        return {"timeline": timeline, "previous_timeline": previous}
