"""Comparison of a name in the list with a name in a text: World Health is not World Heritage."""

__lazy_modules__ = ["spellchecker"]

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA, Indel, LCSseq, Prefix
from spellchecker import SpellChecker

from sflink_gui.text.entity_names import LEGAL_FORMS, MEETING_WORDS, is_meeting_boilerplate
from sflink_gui.text.spans import Span
from sflink_gui.text.stop_words import FUNCTION_WORDS, LANGUAGES_BY_FUNCTION_WORD
from sflink_gui.text.transliteration import strip_accents
from sflink_gui.text.word_lists import DIGITS_BY_NUMERAL

MIN_STEM_LENGTH = 4
MIN_TYPO_WORD_LENGTH = 5
MIN_COGNATE_SIMILARITY = 0.65  # the similarity of University and Universidad
NAME_WINDOW_CHARACTERS = 40  # how much longer a name in a text may be than the name in the list

BRACKETED_QUALIFIER_PATTERN = re.compile(r"\s*[(\[].*?[)\]]")
NAME_TOKEN_PATTERN = re.compile(r"[^\W\d_]+|\d+(?:st|nd|rd|th)?")
_EDITION_PATTERN = re.compile(r"\d+\D+|(?:19|20)\d\d")
_TRAILING_QUALIFIER_PATTERN = re.compile(r"(?::| [-–—/] ).*|,[^,]*$")  # a subtitle or a location
_BRITISH_LETTERS_PATTERN = re.compile(r"[ao](?=e\w)|(?<=\w\wo)u(?=r)|(?<=og)ue|(?<=am)me|(?<=l)l")
_SUFFIX_PATTERN = re.compile("|a|al|e|ed|er|es|ic|ical|ics|ies|ine|ing|ion|n|o|s|y")  # in any language
# The stem endings that each suffix may have replaced.
_STEM_ENDINGS_BY_ENGLISH_SUFFIX = {
    **dict.fromkeys(("s", "es", "ly", "ment", "n", "ine", "ics"), ("",)),
    **dict.fromkeys(("ed", "ing", "al", "ion", "ation", "ive", "er", "or"), ("", "e")),
    **dict.fromkeys(("ic", "ical", "ial"), ("", "y")),
    "ies": ("y",),
}


class NameToken(NamedTuple):
    """A normalized word or number, with its offsets in the name."""

    text: str  # unaccented and in lower case; numerals are converted to digits
    start: int
    end: int
    is_abbreviated: bool  # followed by a period, or in capitals in a name that is not all capitals


class TokenMatch(NamedTuple):
    """The content tokens of two names, and the tokens of each name that match none in the other."""

    list_tokens: list[NameToken]
    text_tokens: list[NameToken]
    missing_tokens: list[NameToken]  # the unmatched `list_tokens`
    extra_tokens: list[NameToken]  # the unmatched `text_tokens`


def is_different_name(
    short_form: str, list_name: str, text_name: str, is_common: Callable[[str], bool]
) -> bool:
    """Return whether `text_name` differs from `list_name` by a content word, and is not its translation.

    Ignored differences: words for which `is_common` is true, a subtitle or location, the boilerplate of a
    meeting's name, and words around `list_name` that supply no letter of `short_form`.
    """
    list_name = BRACKETED_QUALIFIER_PATTERN.sub("", list_name) or list_name
    match = match_content_tokens(list_name, BRACKETED_QUALIFIER_PATTERN.sub("", text_name))
    list_tokens, text_tokens, missing_tokens, extra_tokens = match
    if all(token in extra_tokens for token in text_tokens):
        return not _is_translation(list_name, text_name, missing_tokens, extra_tokens, is_common)
    meeting_token = next((token for token in list_tokens if token.text in MEETING_WORDS), None)

    def is_boilerplate(token: NameToken) -> bool:
        """Return whether the list name is that of a meeting, and `token` is optional in it."""
        return bool(meeting_token) and is_meeting_boilerplate(token.text, token.is_abbreviated)

    removed_tokens = [
        token for token in missing_tokens if not (is_common(token.text) or is_boilerplate(token))
    ]
    added_tokens = [
        token for token in extra_tokens if not is_boilerplate(token) and token.text != short_form.lower()
    ]
    if added_tokens and removed_tokens:
        return not _is_translation(list_name, text_name, missing_tokens, extra_tokens, is_common)
    required_start, required_end = _find_required_span(list_name, match, meeting_token)
    if any(required_start <= token.start < required_end for token in removed_tokens):
        return True
    return _has_significant_addition(short_form, match, added_tokens, is_common)


def _find_required_span(list_name: str, match: TokenMatch, meeting_token: NameToken | None) -> Span:
    """Return the span of `list_name` without the sponsors and the qualifier that the other name omits."""
    start = 0
    # A meeting's subject follows its type, and its sponsors precede it.
    if meeting_token and meeting_token != match.list_tokens[-1] and meeting_token in match.missing_tokens:
        start = meeting_token.start
    qualifier = _TRAILING_QUALIFIER_PATTERN.search(list_name)
    if qualifier and all(
        token in match.missing_tokens for token in match.list_tokens if token.start > qualifier.start()
    ):
        return start, qualifier.start()
    return start, len(list_name)


def _has_significant_addition(
    short_form: str, match: TokenMatch, added_tokens: Sequence[NameToken], is_common: Callable[[str], bool]
) -> bool:
    """Return whether one of `added_tokens` changes the name.

    It does if it is uncommon and lies between matched tokens, or if its initial is a letter of `short_form`
    that no matched token supplies.
    """
    shared_tokens = [token for token in match.text_tokens if token not in match.extra_tokens]
    matched_initials = Counter(
        token.text[0] for token in match.list_tokens if token not in match.missing_tokens
    )
    unused_letters = Counter(short_form.lower()) - matched_initials
    return any(
        (shared_tokens[0].start < token.start < shared_tokens[-1].start and not is_common(token.text))
        or token.text[0] in unused_letters
        for token in added_tokens
    )


def expand_name_span(list_name: str, text: str, span: Span) -> Span:
    """Extend `span` of `text` at each end where it lacks the first or last content word of `list_name`.

    The span grows only over an adjacent capitalized word, which takes the position of the missing one.
    """
    start, end = span
    match = match_content_tokens(BRACKETED_QUALIFIER_PATTERN.sub("", list_name), text[start:end])
    if match.missing_tokens and match.missing_tokens[0] == match.list_tokens[0]:
        start = _extend_boundary(text, start, is_before=True)
    if match.missing_tokens and match.missing_tokens[-1] == match.list_tokens[-1]:
        end = _extend_boundary(text, end, is_before=False)
    return start, end


def _extend_boundary(text: str, boundary: int, *, is_before: bool) -> int:
    """Return the offset `boundary` moved past the adjacent content word, if that word is capitalized.

    Only function words, single spaces, hyphens and apostrophes may lie between. `is_before` selects the word
    to the left.
    """
    window = (
        (max(boundary - NAME_WINDOW_CHARACTERS, 0), boundary)
        if is_before
        else (boundary, boundary + NAME_WINDOW_CHARACTERS)
    )
    matches = list(NAME_TOKEN_PATTERN.finditer(text, *window))
    offset = boundary
    for match in reversed(matches) if is_before else matches:
        separator = text[match.end() : offset] if is_before else text[offset : match.start()]
        if separator not in (" ", "-", "'", "’"):
            break
        offset = match.start() if is_before else match.end()
        if _filter_content_tokens(_tokenize_name(match[0])):
            return offset if match[0][0].isupper() else boundary
    return boundary


def _tokenize_name(name: str) -> list[NameToken]:
    """Return the normalized tokens of `name`, without ordinals and years."""
    tokens = []
    is_all_capitals = name.isupper() and " " in name
    for match in NAME_TOKEN_PATTERN.finditer(strip_accents(name)):
        word = match[0]
        start, end = match.span()
        is_abbreviated = name.startswith(".", end) or (
            word.isupper() and len(word) > 1 and not is_all_capitals
        )
        text = word.lower()
        # A single capital is a designator and not an article: Hepatitis A, Title I. The appended space
        # prevents it from matching a function word.
        is_designator = len(word) == 1 and word.isupper() and start and name[end : end + 1] not in ("'", "’")
        if is_designator:
            text = DIGITS_BY_NUMERAL.get(text, f"{text} ")
        elif len(text) > 1:
            text = DIGITS_BY_NUMERAL.get(text, text)
        if not _EDITION_PATTERN.fullmatch(text):
            tokens.append(NameToken(text, start, end, is_abbreviated and text.isalpha()))
    return tokens


def _filter_content_tokens(tokens: Sequence[NameToken]) -> list[NameToken]:
    """Return the tokens that are neither function words nor legal forms."""
    return [token for token in tokens if token.text not in FUNCTION_WORDS and token.text not in LEGAL_FORMS]


def match_content_tokens(list_name: str, text_name: str, *, from_end: bool = False) -> TokenMatch:
    """Match the content tokens of two names one to one, and return them with those left unmatched.

    Equal tokens are matched first, then compounds, then variants and abbreviations. With `from_end`, the last
    of several possible matches is preferred.
    """
    all_list_tokens = _tokenize_name(list_name)
    all_text_tokens = _tokenize_name(text_name)
    list_tokens = _filter_content_tokens(all_list_tokens)
    text_tokens = _filter_content_tokens(all_text_tokens)
    missing_tokens = list(list_tokens)
    extra_tokens = list(text_tokens)
    languages = frozenset(
        language for token in all_list_tokens for language in LANGUAGES_BY_FUNCTION_WORD.get(token.text, ())
    )

    def is_equivalent(left: NameToken, right: NameToken) -> bool:
        """Return whether two tokens are variants of one word, or one abbreviates the other."""
        return (
            _is_same_word(left.text, right.text, languages)
            or _is_abbreviation_of(left, right)
            or _is_abbreviation_of(right, left)
        )

    def remove_matches(is_match: Callable[[NameToken, NameToken], bool]) -> None:
        """Remove each missing token for which `is_match` accepts an extra token, and that extra token."""
        step = -1 if from_end else 1
        for token in missing_tokens[::step]:
            if counterpart := next(
                (extra_token for extra_token in extra_tokens[::step] if is_match(token, extra_token)), None
            ):
                missing_tokens.remove(token)
                extra_tokens.remove(counterpart)

    remove_matches(lambda left, right: left.text == right.text)
    if missing_tokens and extra_tokens:
        _remove_compound_matches(missing_tokens, extra_tokens, all_text_tokens)
        _remove_compound_matches(extra_tokens, missing_tokens, all_list_tokens)
        remove_matches(is_equivalent)
    return TokenMatch(list_tokens, text_tokens, missing_tokens, extra_tokens)


def _remove_compound_matches(
    compounds: list[NameToken], parts: list[NameToken], name_tokens: list[NameToken]
) -> None:
    """Remove in place each of `compounds` that matches consecutive `name_tokens`, and those from `parts`.

    A compound matches 2 to 5 tokens if it is their concatenation (online, on-line) or their initials (US).
    Their content tokens must all be in `parts`.
    """
    for compound in compounds[:]:
        starts = [index for index, token in enumerate(name_tokens) if token.text[0] == compound.text[0]]
        for sequence in (
            name_tokens[start:end]
            for start in starts
            for end in range(start + 2, min(start + 6, len(name_tokens) + 1))
        ):
            content_tokens = _filter_content_tokens(sequence)
            concatenation = "".join(token.text.strip() for token in sequence)
            is_concatenation = concatenation.removesuffix("s") == compound.text.removesuffix("s")
            is_initials = (
                compound.is_abbreviated
                and "".join(token.text[0] for token in content_tokens) == compound.text
            )
            if (is_concatenation or is_initials) and all(token in parts for token in content_tokens):
                compounds.remove(compound)
                parts[:] = [token for token in parts if token not in content_tokens]
                break


def _is_abbreviation_of(short_token: NameToken, long_token: NameToken) -> bool:
    """Return whether `short_token` abbreviates `long_token`: ID and Identification, Dept. and Department."""
    abbreviation = short_token.text
    word = long_token.text
    if (
        not short_token.is_abbreviated
        or long_token.is_abbreviated
        or abbreviation[0] != word[0]
        or len(abbreviation) >= len(word) - 1
    ):
        return False
    return word.startswith(abbreviation) or (
        len(abbreviation) > 2 and LCSseq.similarity(abbreviation, word) == len(abbreviation)
    )


@lru_cache(maxsize=50_000)
def _is_same_word(left: str, right: str, languages: frozenset[str]) -> bool:
    """Return whether two words differ only by a suffix, British spelling or a typo.

    Two words of the English dictionary, or of that of one of `languages`, are not a typo of each other:
    Patent is not Patient.
    """
    prefix_length = Prefix.similarity(left, right)
    if not prefix_length or not (left + right).isalpha():
        return False
    if _normalize_british_spelling(left).removesuffix("s") == _normalize_british_spelling(right).removesuffix(
        "s"
    ):
        return True
    is_typo = max(len(left), len(right)) >= MIN_TYPO_WORD_LENGTH and OSA.distance(left, right) == 1
    if not is_typo and prefix_length < MIN_STEM_LENGTH - 1:
        return False
    if not _generate_stems(left).isdisjoint(_generate_stems(right)):
        return True
    if {left, right} <= _load_dictionary("en"):
        return False
    if (
        prefix_length >= MIN_STEM_LENGTH
        and _SUFFIX_PATTERN.fullmatch(left[prefix_length:])
        and _SUFFIX_PATTERN.fullmatch(right[prefix_length:])
    ):
        return True
    return is_typo and not any({left, right} <= _load_dictionary(language) for language in languages)


def _normalize_british_spelling(word: str) -> str:
    """Return a comparison key that is equal for the British and American spellings of `word`."""
    word = re.sub(r"(?<=[^aeiou])re(?=s?$)", "er", _BRITISH_LETTERS_PATTERN.sub("", word))
    return re.sub(r"(?<=\w\w[iy])z|(?<=en)c(?=e)", "s", word)


def _generate_stems(word: str) -> set[str]:
    """Return `word` and the stems from which an English suffix could have derived it."""
    return {word} | {
        word.removesuffix(suffix) + stem_ending
        for suffix, stem_endings in _STEM_ENDINGS_BY_ENGLISH_SUFFIX.items()
        if word.endswith(suffix) and len(word) - len(suffix) >= MIN_STEM_LENGTH - (suffix == "s")
        for stem_ending in stem_endings
    }


@cache
def _load_dictionary(language: str) -> frozenset[str]:
    """Return the unaccented words of the spelling dictionary for the language code `language`."""
    return frozenset(map(strip_accents, SpellChecker(language)))


def _is_translation(
    list_name: str,
    text_name: str,
    missing_tokens: Sequence[NameToken],
    extra_tokens: Sequence[NameToken],
    is_common: Callable[[str], bool],
) -> bool:
    """Return whether the unmatched tokens are a word-for-word translation, with a majority of cognates.

    A single cognate counts only if the names' function words differ too: Internal is not International.
    """
    cognate_count = sum(
        any(
            Indel.normalized_similarity(token.text, extra_token.text) >= MIN_COGNATE_SIMILARITY
            for extra_token in extra_tokens
        )
        for token in missing_tokens
    )
    list_function_words = FUNCTION_WORDS & {token.text for token in _tokenize_name(list_name)}
    text_function_words = FUNCTION_WORDS & {token.text for token in _tokenize_name(text_name)}
    has_similar_length = abs(len(missing_tokens) - len(extra_tokens)) <= sum(
        is_common(token.text) for token in (*missing_tokens, *extra_tokens)
    )
    return (
        has_similar_length
        and 2 * cognate_count > len(missing_tokens)
        and (cognate_count > 1 or list_function_words != text_function_words)
    )
