"""The repository: edits, snapshots, restore, retention and verification."""
