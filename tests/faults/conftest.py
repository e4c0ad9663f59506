import pytest

from tests.faults.operations import Operation
from tests.support.backends import clock, lasting_location  # noqa: F401


@pytest.fixture(autouse=True)
def _server_of_the_operation(request):
    """Reserve the server for a test whose parameter `kind` is an operation."""
    kind = request.node.callspec.params.get("kind") if hasattr(request.node, "callspec") else None
    with getattr(kind, "reserve", Operation.reserve)():
        yield
