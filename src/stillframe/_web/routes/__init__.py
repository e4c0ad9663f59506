"""Each route parses, calls one method of the repository, and renders the result."""
