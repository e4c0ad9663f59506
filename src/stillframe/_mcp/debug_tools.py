"""The tools of `stillframe mcp --debug`."""

from collections.abc import Callable

from stillframe._debug.debugger import Debugger
from stillframe._mcp.debug_control import ControlTools
from stillframe._mcp.debug_snapshots import SnapshotTools
from stillframe._mcp.tool_server import ToolServer


def register_debug_tools(server: ToolServer) -> Callable[[], None]:
    """Add the debugger tools, and return a function that ends any debugging session."""
    debugger = Debugger()
    control, snapshots = ControlTools(debugger), SnapshotTools(debugger)

    for tool in (
        control.debug_launch,
        control.debug_attach,
        control.debug_disconnect,
        control.debug_set_breakpoint,
        control.debug_remove_breakpoint,
        control.debug_continue,
        control.debug_step,
        control.debug_pause,
        snapshots.snapshot_create,
        snapshots.snapshot_delete,
    ):
        server.add_debug_tool(tool)

    for reader in (
        control.debug_stack,
        control.debug_output,
        snapshots.debug_variables,
        snapshots.snapshot_diff,
        snapshots.snapshot_list,
    ):
        server.add_debug_tool(reader, read_only=True)

    return debugger.close
