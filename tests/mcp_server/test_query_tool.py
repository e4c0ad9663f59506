import pytest

from tests.mcp_server.client import entity, ours
from tests.team.people import ANN, KEY


@pytest.mark.long
def test_answers_are_bounded_and_a_mask_cannot_be_taken_apart(tmp_path):
    facts = "SELECT it.value FROM entities, json_each(properties, '$.observations') it"
    guess = "SELECT count(*) FROM entities WHERE key LIKE 'ann@%'"
    with ours(tmp_path) as agent:
        agent("create_entities", entities=[entity(ANN, "x" * 50_000, "likes tea")])
        answer = agent("memory_query", sql=facts, limit=1)
        assert answer["has_more"]
        assert 1000 < len(answer["rows"][0][0]) < 2000
        assert agent("memory_query", sql=guess)["rows"] == [[1]]
        assert "not allowed" in agent.failure("memory_query", sql="DELETE FROM entities")

    (tmp_path / "key").write_text(KEY)
    with ours(tmp_path, "--mask", "email", "--mask-key-file", "key") as agent:
        assert agent("memory_query", sql=guess)["rows"] == [[0]]
        exact = f"SELECT count(*) FROM entities WHERE key = '{ANN}'"
        assert agent("memory_query", sql=exact)["rows"] == [[1]]
