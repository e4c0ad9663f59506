"""The test server, seen through the driver alone."""

import neo4j
import networkx

_LOOKUPS = ["(n) ON EACH labels(n)", "()-[r]-() ON EACH type(r)"]

# The server's own spelling of each value and its type, so that no conversion of ours takes part.
_PROPERTIES = """[name IN keys(e) | [name, valueType(e[name]),
    [item IN [] + e[name] | toString(item)]]]"""


class Server:
    def __init__(self, uri, password):
        self.uri = uri
        self.password = password
        self.credentials = {"NEO4J_USERNAME": "neo4j", "NEO4J_PASSWORD": password}
        self.driver = neo4j.GraphDatabase.driver(
            uri, auth=("neo4j", password), telemetry_disabled=True, notifications_min_severity="OFF"
        )

    def run(self, query, **parameters):
        with self.driver.session() as session:
            return session.run(query, parameters).values()

    def value(self, query, **parameters):
        return self.run(query, **parameters)[0][0]

    def wipe(self):
        for (name,) in self.run("SHOW CONSTRAINTS YIELD name"):
            self.run("DROP CONSTRAINT $name", name=name)
        for name, kind in self.run("SHOW INDEXES YIELD name, type"):
            if kind != "LOOKUP" or not name.startswith("index_"):
                self.run("DROP INDEX $name", name=name)
        for lookup in _LOOKUPS:
            self.run(f"CREATE LOOKUP INDEX IF NOT EXISTS FOR {lookup}")

        self.run("MATCH ()-[e]->() CALL (e) { DELETE e } IN TRANSACTIONS OF 20000 ROWS")
        self.run("MATCH (e) CALL (e) { DELETE e } IN TRANSACTIONS OF 20000 ROWS")

    def last_commit(self):
        with self.driver.session() as session:
            session.run("RETURN 1").consume()
            return session.last_bookmarks().raw_values

    def dump(self):
        graph = networkx.MultiDiGraph()
        for id, labels, properties in self.run(f"MATCH (e) RETURN id(e), labels(e), {_PROPERTIES}"):
            graph.add_node(id, holds=repr((sorted(labels), sorted(properties))))

        query = f"MATCH (a)-[e]->(b) RETURN id(a), id(b), type(e), {_PROPERTIES}"
        for start, end, kind, properties in self.run(query):
            graph.add_edge(start, end, holds=repr((kind, sorted(properties))))

        schema = self.run("SHOW INDEXES YIELD name, createStatement, options, state")
        schema += self.run("SHOW CONSTRAINTS YIELD name, createStatement")
        return Dump(graph, schema)


class Dump:
    """Equal to another if the two databases differ in nothing but internal ids."""

    def __init__(self, graph, schema):
        self.graph = graph
        self.schema = schema

    def __eq__(self, other):
        return self.schema == other.schema and networkx.is_isomorphic(
            self.graph, other.graph, node_match=dict.__eq__, edge_match=_same_relationships
        )

    def __repr__(self):
        return repr((self.graph.nodes.data("holds"), self.graph.edges.data("holds"), self.schema))


def _same_relationships(first, second):
    return sorted(map(repr, first.values())) == sorted(map(repr, second.values()))
