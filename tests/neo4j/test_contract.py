import pytest

from stillframe.sources import check_source

pytestmark = pytest.mark.long


def test_neo4j_keeps_the_contract_of_a_source(server):
    server.run("CREATE CONSTRAINT FOR (it:Person) REQUIRE it.name IS UNIQUE")
    server.run("CREATE (:Person {name: 'Ada'})-[:KNOWS]->(:Person {name: 'Alan'})")
    queries = [
        "MATCH (it {name: 'Ada'}) SET it.born = 1815",
        "CREATE (:Person {name: 'Grace'})",
        "MATCH ()-[it]->() DELETE it",
    ]
    everything = """MATCH (it) RETURN properties(it), [(it)-[edge]->(to) | [type(edge), to.name]]
        ORDER BY it.name"""

    check_source(
        server.uri,
        edits=[lambda query=query: server.run(query) for query in queries],
        contents=lambda: server.run(everything),
        credentials=server.credentials,
    )
