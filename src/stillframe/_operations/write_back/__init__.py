"""Writing a state back: to head, to files or to a database."""
