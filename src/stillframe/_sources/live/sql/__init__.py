"""The tables of a SQLite or PostgreSQL database as a live source.

Start at `database.py`, which implements `LiveSource` on top of an `Engine` (`engine.py`).

- `tables.py` describes a table and turns its rows into records, with `json_cells.py`.
- `writing.py` brings rows to their wanted values, with `steps.py`.
- `sqlite/` and `postgresql/` each have an engine, a reader of the schema, and the `format.py` that
  the registry loads.

A cell is a value as the driver gives it. A row maps the names of columns to cells.
"""

# These tell mem0's table `history` from any other of that name.
MEM0_HISTORY_COLUMNS = {"memory_id", "old_memory", "new_memory", "event"}
