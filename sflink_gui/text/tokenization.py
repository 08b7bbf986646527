"""Tokenization and phrase search, for comparing names and queries regardless of case and punctuation."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, islice

from sflink_gui.text.normalization import FoldedText, fold_text
from sflink_gui.text.spans import Span
from sflink_gui.text.stop_words import STOP_WORDS

type Tokens = tuple[str, ...]

MAX_CONTENT_WORDS = 60


def tokenize_text(text: str) -> Tokens:
    """Return the folded, lowercase words of `text`."""
    return tuple(fold_text(text).lower().split())


class TokenizedText:
    """The tokens of a text, with access to the source text of any range of them."""

    def __init__(self, text: str) -> None:
        """Split the folded `text` into lowercase tokens, and record their offsets in the folded text."""
        self._folded_text = FoldedText(text)
        folded_words = self._folded_text.folded_text.split()
        self._token_offsets = list(accumulate((len(word) + 1 for word in folded_words), initial=1))
        self.tokens = tuple(self._folded_text.folded_text.lower().split())

    def get_source_text(self, start: int, end: int) -> str:
        """Return the source text of `tokens[start:end]`."""
        source_start, source_end = self._folded_text.get_source_span(
            self._token_offsets[start], self._token_offsets[end] - 1
        )
        return self._folded_text.text[source_start:source_end]

    def find_surface_form(self, phrase: Tokens) -> str:
        """Return the source text of the first occurrence of `phrase`, which must occur in `tokens`."""
        return self.get_source_text(*PhraseFinder([phrase]).find_spans(self.tokens)[0])


def extract_content_words(text: str) -> Tokens:
    """Return the distinct tokens of `text` that are not stop words, in order, up to MAX_CONTENT_WORDS.

    A longer text is prose, of which only the beginning is used.
    """
    content_words = dict.fromkeys(word for word in tokenize_text(text) if word not in STOP_WORDS)
    return tuple(islice(content_words, MAX_CONTENT_WORDS))


class PhraseFinder:
    """A matcher for a fixed set of phrases in token sequences."""

    def __init__(self, phrases: Iterable[Tokens]) -> None:
        """Store the non-empty `phrases`, and index their lengths by first token, longest first."""
        self._phrases = set(phrases) - {()}
        lengths = defaultdict(set)
        for phrase in self._phrases:
            lengths[phrase[0]].add(len(phrase))
        self._lengths_by_first_token = {
            first_token: sorted(phrase_lengths, reverse=True)
            for first_token, phrase_lengths in lengths.items()
        }

    def find_spans(self, tokens: Tokens) -> list[Span]:
        """Return the token spans of the phrases in `tokens`.

        Of overlapping matches, the leftmost longest wins.
        """
        if self._lengths_by_first_token.keys().isdisjoint(tokens):
            return []
        spans = []
        end = 0
        for start, token in enumerate(tokens):
            if start < end:
                continue
            for length in self._lengths_by_first_token.get(token, ()):
                if start + length <= len(tokens) and tokens[start : start + length] in self._phrases:
                    end = start + length
                    spans.append((start, end))
                    break
        return spans
