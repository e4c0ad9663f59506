"""Version ids as people are shown them. Any command takes the short form as a REF."""

_CHARACTERS = 12


def short_id(version_id: str) -> str:
    return version_id[:_CHARACTERS]
