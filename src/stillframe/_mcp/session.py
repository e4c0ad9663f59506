"""The timeline on which a client works, and the tools that change it.

A tool's docstring is what the agent reads.
"""

from typing import Annotated

from pydantic import Field

from stillframe import InvalidInput, Repository
from stillframe._api.server_support import fork_even_if_empty
from stillframe._limits import MAX_NAME_CHARACTERS
from stillframe._mcp.arguments import SHORT_ID_CHARACTERS, Result
from stillframe._mcp.toolbox import Toolbox, client_name


class MemorySession:
    """`repo` is on the timeline that the tools read and write now.

    A client may write only to the timeline that the server was started on and to the forks that it
    has made, since the repository's other timelines may be other agents' memories.
    """

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._timelines = [repo.timelines.current]

    def register(self, toolbox: Toolbox) -> None:
        for adds in (self.memory_fork, self.memory_switch):
            toolbox.add(adds, "adds")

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
        return self.memory_switch(name) | {"version": fork.head.id[:SHORT_ID_CHARACTERS]}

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
