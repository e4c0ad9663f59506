"""Masking against a real Neo4j server."""

import pytest

import stillframe
from stillframe import InvalidInput
from tests.neo4j.conftest import _server, server
from tests.team.people import ANN, KEY, PHONE, RULES, SSN, everything_stored, leaks

pytestmark = pytest.mark.long

__all__ = ["_server", "server"]


@pytest.fixture
def repo(server, tmp_path):
    server.run("CREATE CONSTRAINT one_ssn FOR (p:Person) REQUIRE p.ssn IS UNIQUE")
    server.run(
        "CREATE (:Person {ssn: $ssn, mail: $mail, age: 41})-[:HAS]->(:Line {number: $phone})",
        ssn=SSN,
        mail=ANN,
        phone=PHONE,
    )
    with stillframe.open(
        tmp_path / ".stillframe", credentials=server.credentials, mask_key=KEY
    ) as repo:
        yield repo


@pytest.mark.parametrize("write", ["restore", "revert"])
def test_a_masked_snapshot_goes_over_real_data_only_with_a_way_back(repo, server, tmp_path, write):
    repo.capture(server.uri, name="restore", mask=RULES)
    server.run("MATCH (p:Person) SET p.age = 42")
    repo.capture(name="revert")
    real, safety = server.dump(), tmp_path / "safety.jsonl"

    with pytest.raises(InvalidInput, match="Placeholders"):
        getattr(repo, write)(write)
    assert server.dump() == real

    getattr(repo, write)(write, allow_masked=True, safety_file=safety)
    assert server.value("MATCH (p:Person)-->(:Line) RETURN p.age") == 41
    assert leaks(server.dump(), everything_stored(repo)) == []
    assert repo.at().counts == repo.capture().snapshot.counts

    with stillframe.open(":memory:", credentials=server.credentials) as other:
        other.capture(safety)
        other.export("head", server.uri)
    assert server.dump() == real


def test_an_export_into_a_database_can_be_masked(repo, server):
    repo.capture(server.uri)
    server.wipe()
    repo.export("head", server.uri, mask=RULES)

    assert server.value("MATCH (p:Person)-->(:Line) RETURN p.age") == 41
    assert leaks(server.dump()) == []
