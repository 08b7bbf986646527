"""Escaping, truncation and pluralization of text for display in widgets."""

from html import escape


def format_tooltip(text: str) -> str:
    """Return HTML that displays `text` literally, or "" for empty text.

    Qt guesses whether a tooltip is rich text, so plain text could be interpreted as markup.
    """
    return f"<p style='white-space: pre-wrap'>{escape(text)}</p>" if text else ""


def escape_mnemonics(text: str) -> str:
    """Return `text` with each & doubled, so that a button or menu item does not read it as a mnemonic."""
    return text.replace("&", "&&")


def format_plural(count: int, singular: str, plural: str) -> str:
    """Return `singular` if `count` is 1, otherwise `plural`, with "{n}" replaced by the formatted count.

    Both strings must already be translated. Other placeholders are left for the caller to format.
    """
    return (singular if count == 1 else plural).replace("{n}", f"{count:,}")


def truncate_end(text: str, max_length: int) -> str:
    """Return `text` cut to at most `max_length` characters, ending in an ellipsis if it was longer."""
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"


def truncate_middle(text: str, max_length: int = 60) -> str:
    """Return `text`, with its middle replaced by an ellipsis if it is longer than `max_length`.

    The result has at most `max_length` characters. The end is retained because similar names often differ
    there.
    """
    if len(text) <= max_length:
        return text
    prefix_length = (max_length - 1) // 2
    suffix_start = len(text) - max_length // 2
    return f"{text[:prefix_length]}…{text[suffix_start:]}"
