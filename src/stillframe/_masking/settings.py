"""Where the rules for readers are kept, and what masked readers are told of damage."""

from stillframe._errors import SnapshotCorrupted

# The topic of the notes, the name of the rules, and the name of what they have been tried on.
TOPIC, READERS, CHECKED = "masking", "readers", "checked for readers"


def nameless_damage() -> SnapshotCorrupted:
    """Return an error that names no block, since a hash would confirm a guess at its content."""
    return SnapshotCorrupted("The repository is damaged.", hint="Ask an admin to verify it.")
