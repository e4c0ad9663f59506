"""A remote in a plain folder or a bucket. `docs/remotes.md` describes the layout."""
