"""The limits that `docs/limits.md` states for records and archives."""

MAX_KEY_CHARACTERS = 16 * 1024
MAX_RECORD_BYTES = 256 * 1024 * 1024
MAX_NESTING = 255
MAX_NAME_CHARACTERS = 255
MAX_TEXT_CHARACTERS = 64 * 1024
