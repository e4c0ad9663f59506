import sys
from pathlib import Path

import pytest

pytest.importorskip("debugpy")

from tests.frames.mcp_client import alive

ADAPTER = str(Path(__file__).with_name("faulty_adapter.py"))


def launch(agent, fault):
    agent(
        "debug_launch", program=ADAPTER, adapter=[sys.executable, ADAPTER, fault], timeout_seconds=3
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "code"), [("hang", "TIMEOUT"), ("die", "ADAPTER_DIED"), ("babble", "ADAPTER_DIED")]
)
def test_a_broken_adapter_leaves_no_process(agent, fault, code):
    launch(agent, fault)
    processes = agent.processes()

    assert agent.failure("snapshot_create") == code
    assert len(processes) >= 2
    assert alive(processes) == []
    assert agent.failure("debug_stack") == "NO_SESSION"


@pytest.mark.long
def test_an_adapter_that_never_speaks_times_out(agent):
    mute = [sys.executable, "-c", "import time; time.sleep(600)"]
    assert (
        agent.failure("debug_launch", program=ADAPTER, adapter=mute, timeout_seconds=0.3)
        == "TIMEOUT"
    )
    assert agent.processes() == []


def test_an_adapter_that_fails_to_start_is_quoted(agent):
    crash = [sys.executable, "-c", "import sys; sys.exit('no licence')"]
    assert (
        "no licence"
        in agent.attempt("debug_launch", program=ADAPTER, adapter=crash)["error"]["message"]
    )


@pytest.mark.parametrize("event", ["continued", "exited"])
def test_nothing_is_stored_if_the_program_moves_during_capture(agent, event):
    launch(agent, event)
    assert agent.failure("snapshot_create") == "NOT_PAUSED"
    assert agent("snapshot_list")["count"] == 0


def test_what_the_adapter_did_not_give_is_unknown(agent):
    launch(agent, "endless")
    diff = agent.diff(agent.snapshot(), agent.snapshot())

    assert [it["path"] for it in diff["unknown"]] == ["cut", "endless"]
    assert diff["summary"]["unchanged"] == 0
    assert "42" not in str(agent("debug_variables", path="endless.endless"))


def test_an_adapter_that_cannot_page_its_stack_gives_the_frame_asked_for(agent):
    launch(agent, "none")
    assert [it["functionName"] for it in agent("debug_stack", start=1)["frames"]] == ["caller"]
    assert agent.failure("snapshot_create", frame_index=2) == "FRAME_NOT_FOUND"


def test_another_thread_may_resume_during_capture(agent):
    launch(agent, "another thread")
    agent("snapshot_create")
    assert agent("snapshot_list")["count"] == 1


def test_a_refusal_is_given_in_the_adapters_full_words(agent):
    launch(agent, "refuse")
    assert "Cannot read the heap" in agent.attempt("snapshot_create")["error"]["message"]


def test_the_hundredth_snapshot_brings_a_warning(agent):
    launch(agent, "none")
    warned = ["warning" in agent("snapshot_create") for _ in range(101)]
    assert warned == [False] * 99 + [True] * 2
