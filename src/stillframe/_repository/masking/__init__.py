"""Where masking meets the repository: at capture, at export, and for readers."""
