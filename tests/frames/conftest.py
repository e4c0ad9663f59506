import pytest


@pytest.fixture(scope="session")
def _shared_agent(tmp_path_factory):
    for package in ("mcp", "debugpy", "psutil"):
        pytest.importorskip(package)
    from tests.frames.mcp_client import connect

    with connect(tmp_path_factory.mktemp("server")) as agent:
        yield agent


@pytest.fixture
def agent(_shared_agent):
    """An MCP client of a server that has the debugger tools and no session."""
    yield _shared_agent
    _shared_agent.attempt("debug_disconnect")
