"""The masked view of a repository that the role `reader` gets."""
