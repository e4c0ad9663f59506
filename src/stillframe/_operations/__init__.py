"""What a repository can do, with one folder for each operation."""
