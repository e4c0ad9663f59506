import json
import subprocess

import pytest

pytest.importorskip("debugpy")

from tests.frames.mcp_client import alive, modified, write_program
from tests.support.outside import service

pytestmark = pytest.mark.long

SOURCE = """\
#include <stdio.h>
struct customer { const char *name; int age; char password[8]; };
struct order { struct customer customer; struct order *next; struct order *none; };
int heap[4];
int main(void) {
    struct order order = {{"Ann", 30, "hunter2"}, &order, 0};
    int xs[2500] = {0};
    int steady = 5, i = 0;
    int *numbers = heap;
    void *anything = heap;
    unsigned char *bytes = (unsigned char *)heap;
    order.customer.age = 31;  // STOP
    order.customer.name = "Bo";
    order.customer.password[0] = 'H';
    xs[2499] = numbers[2] = 9;
    for (i = 0; i < 5; i++)
        puts("again");  // STOP
    puts("done");
    return 3;
}
"""


def test_a_c_program_is_snapshotted_through_lldb(agent, tmp_path):
    adapter = service("STILLFRAME_TEST_LLDB_DAP", "lldb-dap")
    first_stop, second_stop = write_program(tmp_path / "shop.c", SOURCE)
    subprocess.run(["gcc", "-g", "-o", "shop", "shop.c"], cwd=tmp_path, check=True)

    stop = agent(
        "debug_launch",
        program="shop",
        cwd=str(tmp_path),
        adapter=[adapter],
        configuration={"disableASLR": False},
        breakpoints=[first_stop, second_stop | {"condition": "i == 2"}],
    )
    assert stop["frame"]["line"] == first_stop["line"]
    before = agent.snapshot(depth=2)
    agent("debug_continue")
    diff = agent.diff(before, agent.snapshot(depth=2))

    changes = modified(diff)
    assert changes.pop("order.customer.name")[1].endswith('"Bo"')
    assert changes == {
        "order.customer.age": ("30", "31"),
        "order.customer.password": ("<masked>", "<masked>"),
        "order.next.customer": changes["order.next.customer"],
        "xs[2499]": ("0", "9"),
        "i": ("0", "2"),
    }
    assert {it["path"] for it in diff["unknown"]} == {"numbers", "anything", "bytes"}
    assert diff["summary"]["unchanged"] == 1
    assert "unter2" not in json.dumps([diff, agent("debug_variables")])

    assert agent("debug_step")["reason"] == "step"
    processes = agent.processes()
    assert agent("debug_continue")["exitCode"] == 3
    assert "done" in agent("debug_output")["output"]
    agent("debug_disconnect")
    assert alive(processes) == []
