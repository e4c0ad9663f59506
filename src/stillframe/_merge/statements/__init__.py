"""Merging states whose records store a set of statements, as RDF's do."""
