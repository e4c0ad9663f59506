"""What a merge does only for the format `files`."""
