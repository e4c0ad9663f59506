"""Graphs kept as tables: plain CSV and TSV, and neo4j-admin's import files.

Each format says what its headers mean. Rows, cells, reading and writing are shared.
"""
