"""A running Neo4j database as a live source.

Start at `format.py`, which the registry loads, and `database.py`, which implements `LiveSource`.

- Reading: `elements.py` and `schema.py` query the server, and `graph_records.py` turns the rows
  into records. Their keys come from `key_rule.py`, and from `duplicate_keys.py` where two clash.
- Before writing: `translation.py` adapts records from other formats, and `refusals.py` finds what
  the server cannot hold.
- Writing: `write_plan.py` orders the changes, `transactions.py` commits them, and
  `checked_writes.py` holds the queries.

An element is Neo4j's word for a node or a relationship.
"""
