"""Turns a file's bytes into text."""

from bs4.dammit import UnicodeDammit


def decode(raw: bytes) -> str:
    """Return the text in the encoding that its byte-order mark names, or in UTF-8 or Windows-1252."""
    return (raw and UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"]).unicode_markup) or ""
