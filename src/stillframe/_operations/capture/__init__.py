"""Reading a source into the repository."""
