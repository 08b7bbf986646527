"""A synonyms file for Solr, Elasticsearch and OpenSearch, without rules that would harm other searches.

An engine matches a rule by its tokens alone, as the standard tokenizer splits them and in lower case.
"""

__lazy_modules__ = ["spellchecker"]

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import BinaryIO

from spellchecker import SpellChecker

from sflink_gui.domain.exports import ExcludedPair, ExportData, ExportedLink
from sflink_gui.domain.formatting import format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.meanings import batch_links_by_meaning
from sflink_gui.exporters.output import write_utf8
from sflink_gui.runtime.bundled_data import load_english_words
from sflink_gui.text.stop_words import CONNECTIVE_WORDS

# The English dictionaries contain few acronyms of four or more letters, so any such entry counts as a word.
MAX_SHORT_WORD_LENGTH = 3
MIN_SHORT_WORD_FREQUENCY = 1e-7
MIN_NON_ENGLISH_WORD_FREQUENCY = 1e-6  # below it, those dictionaries contain "unesco" and "nasa"

# The next two patterns apply to a form's shape: see `_compute_shape`. U.S.A and 2.0 are one token each.
_TOKEN_PATTERN = re.compile(r"[a0](?:[a0m]|_+(?=[a0])|(?<=a)\.(?=a)|(?<=0)\.(?=0))*")
_EDGE_SYMBOL_PATTERN = re.compile(r"^[+-]|[+#-]$|[a0m][+#]+(?![a0+#])")
# Applies to text. It matches C++ and C#, which differ from C even inside a long name.
_SYMBOL_SUFFIX_PATTERN = re.compile(r"\w(\+\+|#)(?!\w)")


def write_solr_synonyms(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write one comma-separated line per meaning: its short forms, and then its long form."""
    # Two meanings on one line would become synonyms of each other.
    for batch in batch_links_by_meaning(export, progress):
        rules = ([*(link.short_form for link in links), links[0].long_form] for links in batch)
        write_utf8(stream, "".join(", ".join(map(_escape_form, forms)) + "\n" for forms in rules))


def _escape_form(form: str) -> str:
    """Backslash-escape the syntax of a synonyms file in `form`: backslashes, commas, => and a leading #."""
    form = form.replace("\\", "\\\\").replace(",", "\\,").replace("=>", "\\=>")
    return "\\" + form if form.startswith("#") else form


def exclude_unsafe_synonyms(export: ExportData, progress: Progress) -> tuple[ExportData, list[ExcludedPair]]:
    """Return `export` with only the links that are safe as synonyms, and the other pairs with reasons."""
    language = export.options.language.strip().lower().partition("-")[0]
    common_words = _load_common_words("en") | _load_common_words(language) | CONNECTIVE_WORDS
    safe_links = []
    excluded_pairs = []
    for batch in iter_batches_with_progress(export.links, "Checking the synonyms", progress):
        for link in batch:
            is_forced = link.short_form in export.options.keep
            if reason := _find_exclusion_reason(link, common_words, is_forced):
                excluded_pairs.append(ExcludedPair(link.short_form, link.long_form, reason))
            else:
                safe_links.append(link)
    return replace(export, links=safe_links), excluded_pairs


def _find_exclusion_reason(link: ExportedLink, common_words: frozenset[str], is_forced: bool) -> str:
    """Return a sentence on why `link` is unsafe as a synonym rule, or "" if it is safe.

    With `is_forced`, the only reason is that the engine would refuse to load the file.
    """
    short_tokens = _tokenize_form(link.short_form)
    long_tokens = _tokenize_form(link.long_form)
    for form, tokens in (link.short_form, short_tokens), (link.long_form, long_tokens):
        if not tokens:
            return f"With no word in {format_quoted(form)}, the file would not load."
    if is_forced:
        return ""
    if len(long_tokens) == 1:
        long_form_loses_symbol = _has_edge_symbol(link.long_form)
    else:
        long_form_loses_symbol = bool(_SYMBOL_SUFFIX_PATTERN.search(link.long_form))
    for form, tokens, loses_symbol in (
        (link.short_form, short_tokens, _has_edge_symbol(link.short_form)),
        (link.long_form, long_tokens, long_form_loses_symbol),
    ):
        tokenized = " ".join(tokens)
        if loses_symbol:
            return f"Searches drop signs, and read {format_quoted(form)} as {format_quoted(tokenized)}."
        if len(tokenized) == 1 and (form == link.short_form or tokenized.isascii()):
            return f"It would widen every search with {format_quoted(tokenized)} on its own."
    tokenized = " ".join(short_tokens)
    if tokenized.isdecimal():
        return f"It would widen every search for the number {tokenized}."
    if _is_common_phrase(link.short_form, short_tokens, common_words):
        return f"It would widen ordinary searches for {format_quoted(tokenized)}."
    return ""


def _is_common_phrase(form: str, tokens: Sequence[str], common_words: frozenset[str]) -> bool:
    """Return whether all `tokens` of `form` are common words. Initials and dotted titles never qualify."""
    is_abbreviated_title = len(tokens) > 1 and "." in form  # A search for "am lit" can only mean Am. Lit.
    return not is_abbreviated_title and common_words.issuperset(tokens) and max(map(len, tokens)) > 1


def _has_edge_symbol(form: str) -> bool:
    """Return whether `form` starts with, or has a word that ends in, a symbol that the tokenizer drops."""
    return bool(_EDGE_SYMBOL_PATTERN.search(_compute_shape(form)))


def _tokenize_form(form: str) -> list[str]:
    """Return the lowercase tokens that a search engine's standard tokenizer would produce for `form`."""
    matches = _TOKEN_PATTERN.finditer(_compute_shape(form))
    return [form[match.start() : match.end()].lower() for match in matches]


def _compute_shape(form: str) -> str:
    """Return `form` with each character replaced by its class from `_classify_character`."""
    return "".join(map(_classify_character, form))


@cache
def _classify_character(character: str) -> str:
    """Return a one-character code for how the standard tokenizer treats `character`.

    The codes are "a" for a letter, "0" for a digit, "m" for a combining mark, "." for punctuation that can
    join a token, "+" for a meaningful symbol, and " " for a separator. "#", "-" and "_" are their own codes.
    """
    if character in "#-_":
        return character
    if character in ".'’:":
        return "."
    if character in "%‰*@′″":
        return "+"
    category = unicodedata.category(character)
    if category[0] in "LN" and unicodedata.ucd_3_2_0.category(character)[0] != category[0]:
        return "m"  # An engine drops letters newer than its Unicode tables, so these alone form no token.
    if character in "ﾞﾟ〆" or category[0] == "M":  # The tokenizer does not treat these three as letters.
        return "m"
    if category[0] == "L" or category == "Nl":
        return "a"
    if category == "Nd":
        return "0"
    return "+" if category[0] in "SN" and character not in "®™©" else " "


@cache
def _load_common_words(language: str) -> frozenset[str]:
    """Return the dictionary words of `language` that are unlikely to be acronyms, if it has a dictionary."""
    if language not in SpellChecker.languages():
        return frozenset()
    frequencies = SpellChecker(language).word_frequency
    if language != "en":
        return _select_frequent_words(frequencies.dictionary, MIN_NON_ENGLISH_WORD_FREQUENCY)
    # The bundled list has words that the spell checker lacks, such as "apps".
    all_words = (*frequencies.keys(), *load_english_words())
    long_words = {word for word in all_words if len(word) > MAX_SHORT_WORD_LENGTH}
    return _select_frequent_words(frequencies.dictionary, MIN_SHORT_WORD_FREQUENCY) | long_words


def _select_frequent_words(counts_by_word: Mapping[str, int], min_frequency: float) -> frozenset[str]:
    """Return the words whose count is at least the fraction `min_frequency` of the total count."""
    min_count = sum(counts_by_word.values()) * min_frequency
    return frozenset(word for word, count in counts_by_word.items() if count >= min_count)
