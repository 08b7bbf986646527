"""AuthorityRecord, shared by MARC and SKOS, and classification of a heading's alternative names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple, override

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import MeaningMetadata
from sflink_gui.readers.detection.cell_classifiers import (
    has_letters_in_order,
    has_same_initial,
    is_abbreviated,
    is_acronym_like,
    tokenize_cell,
)
from sflink_gui.text.cleaning import clean_text

_QUALIFIER_PATTERN = re.compile(r"\s*\([^()]*\)$")
_DOTTED_ACRONYM_PATTERN = re.compile(r"(?:[^\W\d_]\. ?)+[^\W\d_]\.?")


class AuthorityRecord(NamedTuple):
    """An authorized name, with its short forms and metadata."""

    preferred_name: str  # the heading, or its expansion if the heading is an acronym and the record has one
    short_forms: tuple[str, ...]
    metadata: MeaningMetadata


class CorruptRecordsError(UserError):
    """A report of the corrupt records of a file, raised after its last valid record has been yielded."""

    def __init__(self, record_numbers: list[int]) -> None:
        """Store `record_numbers`, and build a message that states how many records are corrupt."""
        super().__init__(f"Damaged records: {len(record_numbers):,}.")
        self.record_numbers = record_numbers

    @override
    def __reduce__(self) -> tuple[type, tuple[list[int]]]:
        """Pickle the error by its `record_numbers`, which the constructor takes instead of a message."""
        return CorruptRecordsError, (self.record_numbers,)


def build_authority_record(
    heading: str,
    alternative_names: Iterable[str],
    metadata: MeaningMetadata,
    explicit_short_forms: Collection[str] = (),
) -> AuthorityRecord:
    """Return a record in which `alternative_names` are classified as short forms or as metadata variants.

    `explicit_short_forms` are short forms as given. If there are none and `heading` is an initialism, its
    expansion among the alternative names becomes the preferred name.
    """
    heading = clean_text(heading)
    names = [name for name in dict.fromkeys(map(clean_text, alternative_names)) if name and name != heading]
    if not explicit_short_forms and (expansion := _find_heading_expansion(heading, names)):
        names = [heading, *(name for name in names if name != expansion)]
        heading = expansion
        metadata = replace(metadata, language=None)
    short_forms = list(explicit_short_forms)
    variants = []
    for name in names:
        if name in explicit_short_forms:
            continue
        normalized_name = normalize_acronym(name)
        if _is_short_form_of(normalized_name, heading, names):
            short_forms.append(normalized_name)
        else:
            variants.append(name)
    if variants:
        metadata = replace(metadata, variants=tuple(variants))
    return AuthorityRecord(heading, tuple(dict.fromkeys(short_forms)), metadata)


def normalize_acronym(name: str) -> str:
    """Remove a trailing parenthesized qualifier and an acronym's full stops: "A.P.I. (Body)" gives "API"."""
    text = _QUALIFIER_PATTERN.sub("", name) if name.endswith(")") else name
    if text[1:2] == "." and text.isupper() and _DOTTED_ACRONYM_PATTERN.fullmatch(text):
        return text.replace(".", "").replace(" ", "")
    return text


def _find_heading_expansion(heading: str, names: list[str]) -> str | None:
    """Return the one of `names` that best expands `heading`; None if none does or it is not an initialism."""
    acronym = normalize_acronym(heading)
    if not _is_initialism(acronym):
        return None
    full_names = [name for name in names if not _is_initialism(normalize_acronym(name))]
    expansions = [name for name in full_names if has_letters_in_order(acronym, name)]
    if not expansions and acronym.isupper():
        expansions = [name for name in full_names if _may_be_translated_expansion(acronym, name)]
    return max(expansions, key=lambda name: has_same_initial(acronym, name), default=None)


def _is_initialism(text: str) -> bool:
    """Return whether `text` is acronym-like, has at most 15 characters, and is at least half upper case."""
    return (
        len(text) <= 15
        and is_acronym_like(text)
        and sum(map(str.isupper, text)) >= sum(map(str.islower, text))
    )


def _may_be_translated_expansion(acronym: str, name: str) -> bool:
    """Return whether `name` is in another script than `acronym`, or has most of its letters as initials.

    The order of the initials is ignored, so CERN's English name qualifies, but a nickname does not.
    """
    letters = "".join(tokenize_cell(acronym))
    words = tokenize_cell(name)
    if letters.isascii() != any(map(str.isascii, filter(str.isalpha, "".join(words)))):
        return True
    shared_count = (Counter(letters) & Counter(word[0] for word in words)).total()
    return shared_count >= min(len(letters), 3) and 2 * shared_count > len(letters)


def _is_short_form_of(text: str, heading: str, names: list[str]) -> bool:
    """Return whether `text` is an acronym or abbreviation for a record with this heading and `names`."""
    if not text or len(text) >= len(heading):
        return False
    if _is_initialism(text):
        return True
    if " " in text:  # Accept "J. Am. Chem. Soc.", but not merely the first words of the heading.
        words = tokenize_cell(text)
        heading_words = tokenize_cell(heading)
        is_mostly_truncated = 2 * sum(word not in heading_words for word in words) >= len(words)
        return is_abbreviated(text) and is_mostly_truncated and has_letters_in_order(text, heading)
    if is_acronym_like(text) or text.endswith("."):  # MilPDS, dept.
        return any(
            has_letters_in_order(text, name) and has_same_initial(text, name) for name in (heading, *names)
        )
    return _is_word_acronym_of(text, heading)


def _is_word_acronym_of(text: str, heading: str) -> bool:
    """Return whether `text`, written like an ordinary word such as Unesco or radar, abbreviates `heading`."""
    if not (has_letters_in_order(text, heading) and has_same_initial(text, heading)):
        return False
    if text.lower() == text.upper():  # a script that has no case
        return text not in heading
    # Such an acronym takes letters from several words of the heading, and is not itself one of them.
    letters = "".join(tokenize_cell(text))
    heading_words = tokenize_cell(heading)
    later_initial_count = sum(word[0] in letters[1:] for word in heading_words[1:])
    is_short_enough = 2 * len(letters) <= len(heading) and len(letters) < 3 * (1 + later_initial_count)
    return later_initial_count > 0 and is_short_enough and letters not in heading_words
