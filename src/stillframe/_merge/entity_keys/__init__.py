"""Merging entities whose keys an edit can change, since they are made from their values."""
