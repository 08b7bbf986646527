"""Counting the uses of acronyms, and finding the undefined ones that a curator should review."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sflink_gui.domain.glossary import UndefinedAcronym
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchResult
from sflink_gui.text.name_keys import compute_short_form_key
from sflink_gui.text.stop_words import CONNECTIVE_WORDS, FUNCTION_WORDS

MAX_EXAMPLES = 5
HASH_TABLE_SIZE = 1 << 20
MAX_WORDLIKE_ACRONYM_LENGTH = 4  # an acronym this short may also be an ordinary word: IT, CAT

_ACRONYM_PATTERN = re.compile(
    r"[A-ZÀ-ÖØ-ÞА-Я](?<!\w.)(?<!\d-.)(?=(?:[a-z]{0,3}+|-[A-Z])[A-ZÀ-ÖØ-ÞА-Я\d&])\w*+(?:[&-][A-Z\d]\w*+)*+"
    r"(?:\. ?(?:AA|EE|HH|OO|UU)\.)?"  # the second half of a Spanish plural: EE. UU.
    r"(?!\.[a-z]{2,4}\b)"  # not a file name or a host name
)
# Excludes a numeral, a surname such as McGill, or a product such as YouTube.
STRICT_ACRONYM_PATTERN = re.compile(
    r"(?![IVX-]+[A-Da-d]?$|Ma?c[A-Z][a-z]|(?:[A-Z][a-z]{2,}){2}$|.*[a-z]{4})"
    r"(?=.{2,12}$)(?:.*[A-ZÀ-ÖØ-ÞА-Я]){2}"
)
_URL_PATTERN = re.compile(r"://\S+|www\.\S+")
_PHONE_NUMBER_PATTERN = re.compile(r"-\d{3}(?:-[A-Z\d]+)+")
# Not glossary material: a state before its postcode, a postcode, PO Box, AM and PM, a street's quadrant.
_POSTAL_OR_TIME_PATTERN = re.compile(
    r"[A-Z](?:(?<=, .)[A-Z],? +(?:\d{5}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b"
    r"|(?<!\w.)[A-Z]?\d[A-Z\d]? \d[A-Z]{2}\b|(?<=\bP)O(?= Box)|(?<=\d [AP])M\b"
    r"|(?:(?<=(?:Ave\.|Road) [NS])|(?<=(?:Street|Avenue) [NS])|(?<=(?:St|Rd)\. [NS]))[EW]\b)"
)
_PLURAL_ENDING_PATTERN = re.compile(r"(?<=[A-Z])s$")
_PUNCTUATION = "\n\t()[],;:.!?\"'"
_PUNCTUATION_TO_SPACES = bytes.maketrans(_PUNCTUATION.encode(), b" " * len(_PUNCTUATION))


class AcronymOccurrences(NamedTuple):
    """For each acronym in a batch of texts, the index of the text of each use."""

    in_prose: dict[str, list[int]]
    in_uppercase_lines: dict[str, list[int]]  # on lines with no lower case, where any word looks like one


def find_acronym_occurrences(texts: Sequence[str]) -> AcronymOccurrences:
    """Return each use of an acronym in `texts`, outside URLs, phone numbers, postal addresses and times."""
    in_prose = defaultdict[str, list[int]](list)
    in_uppercase_lines = defaultdict[str, list[int]](list)
    for text_index, text in enumerate(texts):
        if "://" in text or "www." in text:
            text = _URL_PATTERN.sub("", text)
        for line in _POSTAL_OR_TIME_PATTERN.sub("", _PHONE_NUMBER_PATTERN.sub("", text)).split("\n"):
            indices_by_acronym = in_uppercase_lines if line.isupper() else in_prose
            for acronym in _ACRONYM_PATTERN.findall(line):
                indices_by_acronym[acronym].append(text_index)
    return AcronymOccurrences(dict(in_prose), dict(in_uppercase_lines))


@dataclass(slots=True)
class _AcronymUsage:
    """The running totals for one acronym."""

    use_count: int = 0
    document_count: int = 0
    last_document_index: int = -1
    examples: list[SearchResult] = field(default_factory=list)  # each from a different document
    fallback_examples: list[SearchResult] = field(default_factory=list)


class AcronymUsageCounter:
    """Accumulates the uses of acronyms over batches of texts.

    The texts are written to `spool`, since the other words to count are known only after all have been read.
    """

    def __init__(self, spool: IO[bytes]) -> None:
        """Start with no uses; `spool` is a binary file that buffers texts for later counting."""
        self._spool = spool
        self._prose_usage = defaultdict[str, _AcronymUsage](_AcronymUsage)
        self._uppercase_line_usage = defaultdict[str, _AcronymUsage](_AcronymUsage)

    def spool_texts(self, texts: Iterable[str]) -> None:
        """Write `texts` to the spool file, so that `compute_usage` can count words in them."""
        self._spool.write(_encode_space_delimited(" ".join(texts)) + b"\n")

    def add_occurrences(
        self,
        occurrences: AcronymOccurrences,
        document_indices: Sequence[int],
        passages_by_text: Sequence[Sequence[SearchResult]],
    ) -> None:
        """Add one batch's `occurrences` to the use counts, document counts and examples.

        Both sequences have an element for each text of the batch. Document indices must never decrease.
        """
        for indices_by_acronym, usage_by_acronym in (
            (occurrences.in_prose, self._prose_usage),
            (occurrences.in_uppercase_lines, self._uppercase_line_usage),
        ):
            for acronym, text_indices in indices_by_acronym.items():
                usage = usage_by_acronym[
                    _PLURAL_ENDING_PATTERN.sub("", acronym) if acronym[-1] == "s" else acronym
                ]
                usage.use_count += len(text_indices)
                for text_index in dict.fromkeys(text_indices):
                    is_new_document = document_indices[text_index] > usage.last_document_index
                    if is_new_document:
                        usage.document_count += 1
                        usage.last_document_index = document_indices[text_index]
                    examples = usage.examples if is_new_document else usage.fallback_examples
                    if len(usage.examples) < MAX_EXAMPLES and len(examples) < MAX_EXAMPLES:
                        passages = passages_by_text[text_index]
                        matching = (passage for passage in passages if acronym in passage.snippet)
                        examples.append(next(matching, passages[0]))

    def compute_usage(
        self, defined_short_forms: Set[str], words: Set[str], progress: Progress
    ) -> tuple[Counter[str], Counter[str], list[UndefinedAcronym]]:
        """Return the use counts by short form key, the counts of `words`, and the undefined acronyms."""
        defined_keys = {compute_short_form_key(short_form).upper() for short_form in defined_short_forms}
        undefined_acronyms = [
            acronym
            for acronym in self._uppercase_line_usage | self._prose_usage
            if STRICT_ACRONYM_PATTERN.match(acronym) and not _is_defined(acronym, defined_keys)
        ]
        # These are not shaped like acronyms (dpi, Pol II), so they have not been counted yet.
        uncounted = defined_short_forms - self._prose_usage.keys() - self._uppercase_line_usage.keys()
        lowercase_words = {
            acronym.lower() for acronym in undefined_acronyms if acronym.isupper()
        } - CONNECTIVE_WORDS
        word_counts = self._count_spooled_phrases({*uncounted, *words, *lowercase_words}, progress)

        usage_counts = Counter[str]()
        for acronym, usage in (*self._prose_usage.items(), *self._uppercase_line_usage.items()):
            usage_counts[compute_short_form_key(acronym)] += usage.use_count
        for short_form in uncounted:
            usage_counts[compute_short_form_key(short_form)] += word_counts[short_form]

        entries = [
            self._build_undefined_entry(acronym)
            for acronym in undefined_acronyms
            if not self._is_ordinary_word(acronym, word_counts[acronym.lower()])
        ]
        entries.sort(key=lambda entry: (-entry.usage_count, entry.short_form))
        return usage_counts, word_counts, entries

    def _is_ordinary_word(self, acronym: str, lowercase_count: int) -> bool:
        """Return whether `acronym` is an ordinary word in capitals, given its count in lower case."""
        if acronym.isupper() and acronym.lower() in CONNECTIVE_WORDS:
            return True
        may_be_both = len(acronym) <= MAX_WORDLIKE_ACRONYM_LENGTH and acronym.lower() not in FUNCTION_WORDS
        usage = self._prose_usage.get(acronym)
        if not usage:  # it occurs only in headings
            return lowercase_count > 0 or not may_be_both
        if may_be_both:
            return len(acronym) > 2 and lowercase_count > usage.use_count
        return lowercase_count > 0 or (len(acronym) > 8 and acronym.isalpha() and acronym.isupper())

    def _build_undefined_entry(self, acronym: str) -> UndefinedAcronym:
        """Return the counts and examples of `acronym` in prose or, failing that, in uppercase lines."""
        usage = self._prose_usage.get(acronym) or self._uppercase_line_usage[acronym]
        examples = tuple(dict.fromkeys([*usage.examples, *usage.fallback_examples]))[:MAX_EXAMPLES]
        return UndefinedAcronym(acronym, usage.use_count, usage.document_count, examples)

    def _count_spooled_phrases(self, phrases: Set[str], progress: Progress) -> Counter[str]:
        """Return how often each of `phrases` occurs in the spooled texts, between spaces or punctuation."""
        self._spool.seek(0)
        encoded_phrases = set(map(_encode_space_delimited, phrases))
        counts = _count_phrases(encoded_phrases, self._spool if phrases else (), progress)
        return Counter({phrase: counts[_encode_space_delimited(phrase)] for phrase in phrases})


def _count_phrases(phrases: Set[bytes], texts: Iterable[bytes], progress: Progress) -> Counter[bytes]:
    """Return how often each of `phrases`, which begin and end with a space, occurs in `texts`.

    Only the word sequences that have a phrase's hash are compared.
    """
    filters_by_word_count = defaultdict[int, NDArray[np.bool]](lambda: np.zeros(HASH_TABLE_SIZE, bool))
    for phrase in phrases:
        filters_by_word_count[phrase.count(b" ") - 1][_hash_range(phrase, 0, len(phrase) - 1)] = True
    counts = Counter[bytes]()
    for text in texts:
        progress.raise_if_cancelled()
        byte_values = np.frombuffer(text, np.uint8)
        space_offsets = np.flatnonzero(byte_values == ord(" "))
        for word_count, hash_filter in filters_by_word_count.items():
            starts = space_offsets[:-word_count]
            ends = space_offsets[word_count:]
            may_match = hash_filter[_hash_range(byte_values, starts, ends)]
            spans = zip(starts[may_match].tolist(), (ends[may_match] + 1).tolist(), strict=True)
            counts.update(filter(phrases.__contains__, [text[start:end] for start, end in spans]))
    return counts


def _hash_range(byte_values: Any, start: Any, end: Any) -> Any:
    """Return a hash of the length and three bytes between the spaces at `start` and `end`.

    The offsets are two integers, or two arrays of them.
    """
    hash_value = end - start
    for offset in (start + 1, (start + end) >> 1, end - 1):
        hash_value = hash_value * 131 + byte_values[offset]
    return hash_value & (HASH_TABLE_SIZE - 1)


def _is_defined(acronym: str, defined_keys: Set[str]) -> bool:
    """Return whether `acronym` is defined in any case (DOD), as a plural (DBQS) or in parts (SOES-SGLI)."""
    key = compute_short_form_key(acronym).upper()
    is_plural = len(key) > 3 and key.removesuffix("S") in defined_keys
    return key in defined_keys or is_plural or all(part in defined_keys for part in acronym.split("-"))


def _encode_space_delimited(text: str) -> bytes:
    """Return `text` as UTF-8, with punctuation replaced by spaces and a space at each end."""
    return b" %b " % text.encode(errors="replace").translate(_PUNCTUATION_TO_SPACES).strip()
