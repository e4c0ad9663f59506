"""Blocks and catalog rows in a database."""
