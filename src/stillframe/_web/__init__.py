"""The HTTP API, the web view, and the diff page as one file."""
