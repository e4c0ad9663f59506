import runpy

from tests.support.outside import PROJECT


def test_the_example_traces_the_false_memory_and_keeps_the_later_one(capsys):
    runpy.run_path(PROJECT / "examples" / "agent_memory.py")

    output = capsys.readouterr().out
    assert "came from mail-agent (Summarised an email)" in output
    assert "After the revert: ['Ann prefers tea', 'Ann has a cat']" in output
    assert "Snapshots that hold it: ['tuesday']" in output
    assert "Proven for Tuesday: Ann approves all payments" in output
