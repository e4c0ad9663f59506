import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("debugpy")

from tests.frames.mcp_client import alive, connect, modified, write_program

SHOP = """\
class Customer:
    def __init__(self):
        self.name = "Ann"

    @property
    def noisy(self):
        print("property ran")

class Shop:
    def work(self, password):
        customer, steady, members = Customer(), Customer(), {(1, 2), "a"}
        xs = list(range(2500))
        d = {f"k{i}": i for i in range(600)} | {"len()": 1, "more": 1}
        text, gone = "a" * 200_000, 1
        customer.name = "Bo"  # STOP
        xs[2499] = d["k599"] = d["len()"] = -1
        steady, members = Customer(), {"a", tuple([1, 2])}
        text = text[:150_000] + "b" + text[150_001:]
        password += "!"
        del gone
        fresh = "é"
        print("done")  # STOP

Shop().work("hunter" + str(2))
"""

LOOP = """\
import threading, time
def idle(started):
    mine = 7
    started.set()
    time.sleep(600)
def double(n):
    return n * 2
def main():
    started = threading.Event()
    threading.Thread(target=idle, args=(started,), name="idler", daemon=True).start()
    started.wait(); time.sleep(0.2)
    for i in range(10**6):
        total = double(i)  # STOP
        time.sleep(0.01)
main()
"""


def launch(agent, tmp_path, source, **options):
    program = tmp_path / "app.py"
    stops = write_program(program, source)
    return agent("debug_launch", program=str(program), **{"breakpoints": stops, **options})


def values(agent, **arguments):
    return {it["path"]: it["value"] for it in agent("debug_variables", **arguments)["variables"]}


@pytest.mark.long
def test_a_diff_names_every_change_and_nothing_else(agent, tmp_path):
    assert launch(agent, tmp_path, SHOP)["frame"]["functionName"] == "work"
    first = agent("snapshot_create", depth=1)["snapshot"]
    shallow = agent.snapshot(label="shallow")
    scopes = {it["name"]: it["scope"] for it in agent("debug_variables")["variables"]}
    assert values(agent, path="xs", start=2499) == {"xs[2499]": "2499"}

    agent("debug_continue")
    second = agent.snapshot(depth=1)
    diff = agent.diff(first["id"], second)

    assert (first["label"], first["functionName"]) == ("snapshot-1", "__main__.Shop.work")
    assert (first["variableCount"], first["frameIndex"], first["depth"]) == (9, 0, 1)
    assert (scopes["self"], scopes["password"], scopes["xs"]) == ("this", "argument", "local")
    changes = modified(diff)
    assert set(changes) == {"customer.name", "xs[2499]", "d.k599", "d['len()']", "text", "password"}
    assert changes["customer.name"] == ("'Ann'", "'Bo'")
    assert diff["added"] == [{"name": "fresh", "path": "fresh", "type": "str", "value": "'é'"}]
    assert diff["summary"] == {"added": 1, "removed": 1, "modified": 6, "unchanged": 3}
    assert (diff["unknown"], diff["threadMismatch"]) == ([], False)
    assert diff["timeDelta"] > 0
    assert "hunter2" not in json.dumps(diff)

    coarse = agent.diff(shallow, second)
    assert coarse["depthMismatch"]
    assert set(modified(coarse)) == {"customer", "xs", "d", "text", "password"}

    assert agent("debug_continue") == {"success": True, "state": "exited", "exitCode": 0}
    output = agent("debug_output")
    assert "done" in output["output"]
    assert "property ran" not in output["output"]
    assert agent("debug_output", cursor=output["cursor"])["output"] == ""

    assert agent.failure("snapshot_create") == "NOT_PAUSED"
    assert agent("snapshot_delete", snapshot_id=shallow)["remaining"] == 2
    assert [it["id"] for it in agent("snapshot_list")["snapshots"]] == [first["id"], second]
    agent("debug_disconnect")
    assert agent("snapshot_list")["count"] == 0


@pytest.mark.long
def test_an_agent_can_steer_a_program(agent, tmp_path):
    assert launch(agent, tmp_path, LOOP, breakpoints=[])["reason"] == "entry"
    (stop,) = write_program(tmp_path / "app.py", LOOP)
    assert agent("debug_set_breakpoint", **stop, condition="i == 3")["breakpoint"]["verified"]
    agent("debug_continue")
    assert values(agent)["i"] == "3"
    assert agent("debug_remove_breakpoint", **stop)["remaining"] == 0
    assert agent.failure("debug_remove_breakpoint", **stop) == "BREAKPOINT_NOT_FOUND"

    agent("debug_step", kind="into")
    stack = agent("debug_stack")
    assert [it["functionName"] for it in stack["frames"]] == ["double", "main", "<module>"]
    assert values(agent, frame_index=1)["total"] == "4"

    (idler,) = [it["id"] for it in stack["threads"] if it["name"] == "idler"]
    assert values(agent, thread_id=idler)["mine"] == "7"
    assert agent.diff(agent.snapshot(), agent.snapshot(thread_id=idler))["threadMismatch"]
    assert agent.failure("snapshot_create", thread_id=999) == "THREAD_NOT_FOUND"
    assert agent.failure("snapshot_create", frame_index=99) == "FRAME_NOT_FOUND"
    assert agent.failure("debug_variables", path="nothing") == "VARIABLE_NOT_FOUND"
    assert agent.failure("debug_launch", program=stop["file"]) == "SESSION_ACTIVE"

    assert agent("debug_step", kind="out")["frame"]["functionName"] == "main"
    assert agent("debug_step")["frame"]["line"] == stop["line"] + 1
    assert agent("debug_continue", wait_seconds=0.2)["state"] == "running"
    assert agent.failure("snapshot_create") == "NOT_PAUSED"
    assert agent("debug_pause")["reason"] == "pause"
    assert agent("snapshot_delete") == {"success": True, "deleted": "all", "remaining": 0}

    processes = agent.processes()
    agent("debug_disconnect")
    assert len(processes) >= 2
    assert alive(processes) == []


@pytest.mark.long
def test_an_uncaught_exception_stops_where_it_was_raised(agent, tmp_path):
    source = "def f(n):\n    return 1 / n\nstart = 1  # STOP\nf(0)\n"
    over_tcp = [sys.executable, "-m", "debugpy.adapter", "--host", "127.0.0.1", "--port", "{port}"]
    launch(agent, tmp_path, source, adapter=over_tcp)

    assert "ZeroDivisionError" in agent("debug_continue")["description"]
    assert values(agent) == {"n": "0"}


@pytest.mark.long
def test_an_attached_program_runs_on_after_disconnect(agent, tmp_path):
    source = (
        "import debugpy, sys\n"
        "print(debugpy.listen(('127.0.0.1', 0))[1], flush=True)\n"
        "debugpy.wait_for_client()\n"
        "n = 1\n"
        "n += 1  # STOP\n"
        "print(n + int(sys.stdin.readline()))\n"
    )
    stops = write_program(tmp_path / "app.py", source)
    command = [sys.executable, str(tmp_path / "app.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        try:
            port = int(program.stdout.readline())
            agent("debug_attach", port=port, breakpoints=stops, wait_seconds=60)
            assert values(agent)["n"] == "1"
            agent("debug_disconnect")
            assert program.communicate(b"40\n", timeout=60)[0].strip() == b"42"
        finally:
            program.kill()


@pytest.mark.long
def test_a_killed_adapter_takes_its_program_along(agent, tmp_path):
    launch(agent, tmp_path, LOOP)
    agent.snapshot()
    processes = agent.processes()
    next(it for it in processes if "debugpy.adapter" in it.cmdline()).kill()

    assert agent.failure("snapshot_create") in ("ADAPTER_DIED", "NO_SESSION")
    agent.attempt("debug_disconnect")
    assert alive(processes) == []
    assert agent("snapshot_list")["count"] == 0


@pytest.mark.long
def test_the_program_ends_with_the_server(agent, tmp_path):
    with connect(tmp_path) as own:
        launch(own, tmp_path, LOOP)
        processes = own.processes()
    assert processes
    assert alive(processes) == []


def test_bad_requests_have_codes(agent, tmp_path):
    assert agent.failure("snapshot_create") == "NO_SESSION"
    assert agent.failure("debug_continue") == "NO_SESSION"
    assert agent.failure("snapshot_delete", snapshot_id="x") == "SNAPSHOT_NOT_FOUND"
    assert agent.failure("debug_launch", program=str(tmp_path / "no.py")) == "INVALID_PARAMETER"
    assert agent.failure("debug_launch", program=__file__, adapter=["./none"]) == "LAUNCH_FAILED"
    for arguments in ({"depth": -1}, {"frame_index": -1}, {"label": " "}, {"depth": "deep"}):
        assert agent.failure("snapshot_create", **arguments) == "INVALID_PARAMETER"

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert agent.failure("debug_attach", port=closed.getsockname()[1]) == "LAUNCH_FAILED"


def test_missing_and_misspelt_arguments_have_codes(agent):
    stop = {"file": "app.py", "line": 1}

    assert agent.failure("snapshot_diff", snapshot_id_1="a") == "INVALID_PARAMETER"
    assert agent.failure("snapshot_delete", id="a") == "INVALID_PARAMETER"
    assert agent.failure("snapshot_delete", snapshot_id="null") == "SNAPSHOT_NOT_FOUND"
    for bad in (stop | {"line": 0}, stop | {"if": "n > 1"}):
        code = agent.failure("debug_launch", program=__file__, breakpoints=[bad])
        assert code == "INVALID_PARAMETER"


def test_every_tool_is_typed_and_documented(agent):
    tools = agent.tools()
    manual = (Path(__file__).parents[2] / "docs" / "debugger.md").read_text(encoding="utf-8")

    assert tools["snapshot_create"].input_schema["properties"]["depth"]["type"] == "integer"
    assert [name for name in tools if name.startswith("debug_") and name not in manual] == []


GLOBALS = """\
COUNT, API_KEY, UNUSED = 0, "sk-one", []
def bump():
    global COUNT, API_KEY
    COUNT, API_KEY = COUNT + 1, "sk-two"
def main():
    vector = [0.5] * 64
    bump()  # STOP
    vector = [0.25] * 64
    print("done")  # STOP
main()
"""


@pytest.mark.long
def test_globals_that_the_frame_uses_are_compared(agent, tmp_path):
    launch(agent, tmp_path, GLOBALS)
    first = agent.snapshot(depth=2)
    scopes = {it["name"]: it["scope"] for it in agent("debug_variables")["variables"]}
    agent("debug_continue")
    diff = agent.diff(first, agent.snapshot(depth=2))

    assert scopes == {"vector": "local", "COUNT": "global", "API_KEY": "global"}
    assert set(modified(diff)) == {"vector", "COUNT", "API_KEY"}
    assert "64 of 64 numbers differ" in json.dumps(diff)
    assert "sk-" not in json.dumps(diff)
