"""Quoting of literal phrases in a search engine's query syntax."""

import re
from collections.abc import Iterable

from sflink_gui.sources.web.snippets import to_single_line

# These characters end a quoted phrase, or are wildcards even inside one.
_QUERY_SYNTAX_PATTERN = re.compile(r'["“”„‟＂«»\\*?\x00-\x1f]')


def strip_query_syntax(text: str) -> str:
    """Return `text` on one line, with spaces for quotes, backslashes, wildcards and control characters."""
    return to_single_line(_QUERY_SYNTAX_PATTERN.sub(" ", text))


def join_quoted(texts: Iterable[str], separator: str, prefix: str = "") -> str:
    """Join `texts` with `separator`, each in double quotes after `prefix`. The texts are not escaped."""
    return separator.join(f'{prefix}"{text}"' for text in texts)
