"""Short forms as arrays of letters, with each letter's shape and its surprisal within the list."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.arrays import (
    POSITION_HASH_MULTIPLIERS,
    Array,
    ArrayPickleMixin,
    compute_offsets,
    encode_characters,
    expand_ranges,
)
from sflink_gui.text.entity_names import SPONSORED_ACRONYM_PATTERN
from sflink_gui.text.transliteration import (
    UNSPACED_SCRIPT_RANGE,
    UNSPACED_WORD_PATTERN,
    strip_accents,
    to_phonetic_letters,
)

MAX_SHORT_FORM_LETTERS = 64
LETTER_PSEUDOCOUNT = 100  # the weight, in letters, of the prior that all letters are equally likely
PREFIX_PSEUDOCOUNT = 10  # the weight, in tokens, of the prior that a letter is independent of its prefix
ALPHABET_SIZE = 26
TOKEN_CACHE_SIZE = 10_000

# A new token begins after punctuation, at an uppercase letter after a lowercase one, and around a number.
_TOKEN_PATTERN = re.compile(
    rf"[A-Z]*[a-z]+|[A-Z]+|\d+|[&+#]|[^\W\d_a-zA-Z{UNSPACED_SCRIPT_RANGE}]+|{UNSPACED_WORD_PATTERN}"
)
_QUALIFIER_PATTERN = re.compile(r"\([^)]*\)?")
_DOUBLED_LETTER_PATTERN = re.compile(r"\b([A-Z])\1(?=\.)")
_COUNT_AFTER_LETTER_PATTERN = re.compile(r"([^\W\d_])([2-5])(?!\d)")
_COUNT_BEFORE_LETTER_PATTERN = re.compile(r"(?<!\d)([2-5])([^\W\d_])")


class LetterShape(IntEnum):
    """How a short form's letter is written, which predicts its origin in the long form."""

    FIRST = 0
    TOKEN_START = 1  # of a token other than the first
    UPPERCASE = 2
    LOWERCASE = 3  # in a form that has an uppercase letter
    ALL_LOWERCASE = 4  # in a form that has none
    QUALIFIER = 5  # in parentheses
    SEGMENT_START = 6  # an uppercase letter among lowercase ones, with no space before it: BauGB


class TokenEnding(IntEnum):
    """What the end of a token such as "Chem." or "Cell" indicates about the word that it abbreviates."""

    NONE = 0
    TRUNCATED = 1  # the token has a full stop
    COMPLETE = 2  # it has none, though other tokens of the form do
    UNMARKED = 3  # the form has no full stop


def generate_interpretations(short_form: str) -> dict[str, bool]:
    """Map each interpretation of `short_form`, the unaccented form first, to whether it is only a part.

    A digit may be a repeat count (W3C, L2S), doubled letters a plural (EE. UU.), and one of two acronyms
    a sponsor.
    """
    text = strip_accents(short_form)
    is_partial = dict.fromkeys([text, _DOUBLED_LETTER_PATTERN.sub(r"\1", text)], False)
    if _COUNT_AFTER_LETTER_PATTERN.search(text):
        is_partial[_COUNT_AFTER_LETTER_PATTERN.sub(lambda match: match[1] * int(match[2]), text)] = False
    if _COUNT_BEFORE_LETTER_PATTERN.search(text):
        is_partial[_COUNT_BEFORE_LETTER_PATTERN.sub(lambda match: match[2] * int(match[1]), text)] = False
    if sponsor_match := SPONSORED_ACRONYM_PATTERN.fullmatch(text):
        is_partial |= dict.fromkeys(sponsor_match.groups(), True)
    return is_partial


class ShortFormTable(ArrayPickleMixin):
    """Short forms as arrays indexed by form, by interpretation or by letter.

    A form's interpretations are adjacent, and the first is the form as written.
    """

    def __init__(self, forms: Sequence[str], progress: Progress) -> None:
        """Generate each form's interpretations, and encode their letters, shapes and surprisals."""
        self.forms = forms
        self.interpretations: list[str] = []
        shapes = bytearray()
        endings = bytearray()
        partial_flags = bytearray()
        tokens: list[str] = []
        interpretation_counts = []
        letter_counts = []
        for form in forms:
            progress.raise_if_cancelled()
            interpretations = generate_interpretations(form)
            interpretation_counts.append(len(interpretations))
            partial_flags.extend(interpretations.values())
            self.interpretations += interpretations
            for interpretation in interpretations:
                previous_letter_count = len(shapes)
                tokens += _tokenize_interpretation(interpretation, shapes, endings)
                letter_counts.append(len(shapes) - previous_letter_count)

        # By form.
        self.interpretation_count = np.array(interpretation_counts, np.int64)
        self.first_interpretation_index = compute_offsets(self.interpretation_count)
        # By interpretation.
        self.is_partial = np.frombuffer(partial_flags, bool)
        self.letter_count = np.array(letter_counts, np.int64)
        self.first_letter_index = compute_offsets(self.letter_count)
        # By letter.
        letters = "".join(map(str.lower, tokens))
        self.letter_code = encode_characters(letters)
        self.phonetic_code = encode_characters(to_phonetic_letters(letters))
        self.letter_shape = np.frombuffer(shapes, np.uint8)
        self.token_ending = np.frombuffer(endings, np.uint8)
        self.interpretation_index_by_letter = np.repeat(
            np.arange(len(self.interpretations)), self.letter_count
        )
        token_lengths = np.array([*map(len, tokens)], np.int64)
        self.is_token_start = np.zeros(len(letters), bool)
        self.is_token_start[compute_offsets(token_lengths)] = True
        self.is_uppercase = encode_characters("".join(tokens)) != self.letter_code
        self.is_segment_start = self.is_token_start | (self.letter_shape == LetterShape.SEGMENT_START)
        # A one-letter segment could match a letter that another has used, so the aligner assigns it last.
        self.can_jump_backward = (
            self.is_segment_start
            & np.append(~self.is_segment_start[1:], False)
            & (self.letter_shape != LetterShape.FIRST)
        )
        self.surprisal = _compute_surprisals(self.letter_code, token_lengths)

    def get_tokens(self, interpretation_index: int) -> list[str]:
        """Return the tokens of one interpretation, in their original case."""
        return _tokenize_interpretation(self.interpretations[interpretation_index], bytearray(), bytearray())


def _tokenize_interpretation(text: str, shapes: bytearray, endings: bytearray) -> list[str]:
    """Return the tokens of `text`, and append each letter's shape to `shapes` and ending to `endings`.

    Letters beyond MAX_SHORT_FORM_LETTERS are dropped.
    """
    tokens: list[str] = []
    qualifier_spans = [match.span() for match in _QUALIFIER_PATTERN.finditer(text, 1)] if "(" in text else []
    has_uppercase = text != text.lower()
    has_full_stop = "." in text
    remaining_letter_count = MAX_SHORT_FORM_LETTERS
    previous_end = -1
    for match in _TOKEN_PATTERN.finditer(text):
        token = match[0][:remaining_letter_count]
        start, end = match.span()
        if qualifier_spans and any(
            span_start <= start < span_end for span_start, span_end in qualifier_spans
        ):
            shapes += bytes([LetterShape.QUALIFIER]) * len(token)
            endings += bytes(len(token))
        else:
            is_camel_case = start == previous_end and token[0].isupper() and tokens[-1][-1].islower()
            shapes += _classify_shapes(token, not tokens, is_camel_case, has_uppercase)
            endings += _classify_endings(token, text.startswith(".", end), has_full_stop)
        previous_end = end
        tokens.append(token)
        remaining_letter_count -= len(token)
        if not remaining_letter_count:
            break
    return tokens


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def _classify_shapes(
    token: str, is_first_token: bool, is_camel_case: bool, form_has_uppercase: bool
) -> bytes:
    """Return the LetterShape of each letter of `token`."""
    lowercase_shape = LetterShape.LOWERCASE if form_has_uppercase else LetterShape.ALL_LOWERCASE
    is_mixed_case = is_camel_case or token[1:][-2:].islower()
    uppercase_shape = LetterShape.SEGMENT_START if is_mixed_case else LetterShape.UPPERCASE
    if is_camel_case:
        first_shape = LetterShape.SEGMENT_START
    else:
        first_shape = LetterShape.FIRST if is_first_token else LetterShape.TOKEN_START
    later_shapes = [lowercase_shape if letter == letter.lower() else uppercase_shape for letter in token[1:]]
    return bytes([first_shape, *later_shapes])


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def _classify_endings(token: str, token_has_full_stop: bool, form_has_full_stop: bool) -> bytes:
    """Return the TokenEnding of each letter: NONE, except at a lowercase end of three or more letters."""
    if not (len(token) > 2 and token[-1].islower()):
        ending = TokenEnding.NONE
    elif token_has_full_stop:
        ending = TokenEnding.TRUNCATED
    else:
        ending = TokenEnding.COMPLETE if form_has_full_stop else TokenEnding.UNMARKED
    return bytes(len(token) - 1) + bytes([ending])


def _compute_surprisals(letter_code: Array, token_lengths: Array) -> Array:
    """Return each letter's negative log probability given its token's prefix, from the other tokens."""
    token_index, position = expand_ranges(np.zeros_like(token_lengths), token_lengths)
    letter_hash = letter_code * POSITION_HASH_MULTIPLIERS[position]
    prefix_hash = np.cumsum(letter_hash) - letter_hash
    prefix_hash -= prefix_hash[compute_offsets(token_lengths)][token_index]

    def count_other_occurrences(keys: Array) -> Array:
        """Return for each key the number of other elements that equal it."""
        _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        other_counts: Array = counts[inverse] - 1
        return other_counts

    unigram_probabilities = (
        np.bincount(letter_code)[letter_code] - 1 + LETTER_PSEUDOCOUNT / ALPHABET_SIZE
    ) / (len(letter_code) + LETTER_PSEUDOCOUNT)
    probabilities = (
        count_other_occurrences(prefix_hash + letter_hash) + PREFIX_PSEUDOCOUNT * unigram_probabilities
    ) / (count_other_occurrences(prefix_hash) + PREFIX_PSEUDOCOUNT)
    surprisals: Array = -np.log(probabilities).astype(np.float32)
    return surprisals
