"""The HTTP API, the web view, and the diff page that `diff --html` writes."""
