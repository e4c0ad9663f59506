"""Decoding a small text file that a person saved, such as a passphrase or a file of rules."""

import codecs


def decode_saved_text(data: bytes) -> str:
    """Return the text without its byte order mark, or raise `UnicodeDecodeError`.

    It is UTF-8, unless it starts with the mark of UTF-16, which Windows PowerShell writes.
    """
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig")
