"""Comparing and merging files that are in no repository, and setting git up to do so."""
