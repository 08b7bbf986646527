"""The possible definitions in one text, with what is needed to compare them across documents."""

import re
import string
from typing import NamedTuple
from zlib import crc32

from sflink_gui.extraction.acronym_usage import STRICT_ACRONYM_PATTERN
from sflink_gui.extraction.definition_patterns import KANA_HAN_RANGE
from sflink_gui.extraction.definitions import (
    DefinitionProposal,
    extend_short_form_with_number,
    propose_definitions,
)
from sflink_gui.text.name_keys import compute_meaning_key
from sflink_gui.text.normalization import fold_text
from sflink_gui.text.spans import Span

SENTENCE_WINDOW_CHARACTERS = 200
MAX_PRECEDING_PHRASE_CHARACTERS = 100
MIN_CANDIDATE_LOG_ODDS = -5  # a long form with lower log odds is not retained for other documents to confirm
WELL_ALIGNED_LOG_ODDS = 4  # from these log odds, the letters are enough to explain a bracketed short form
# The log odds that a long form gains for each e-fold increase in the other documents that give it.
DOCUMENT_AGREEMENT_WEIGHT = 2.5

# Matches in reversed text: an opening bracket, and the phrase before it.
_REVERSED_PHRASE_PATTERN = re.compile(
    rf"(?:\( |（[ \u3000]?|\((?=[{KANA_HAN_RANGE}]))[^\W\d](?:[\w'’-]| (?=\w))*"
)
_SENTENCE_END_PATTERN = re.compile(r"[.!?。\n](?:(?<=。)|(?<=\n)(?![a-zà-ÿ(])|\s+(?![a-zà-ÿ(\s]))")
_ORGANIZATION_PREFIX_PATTERN = re.compile(
    r"(?:Department|Ministry|Office|Bureau|Agency)\s(?:of|for)\s(?:the\s)?\Z"
)
_PUNCTUATION_AND_WHITESPACE = (string.punctuation + string.whitespace).encode()


class LongFormCandidate(NamedTuple):
    """One possible long form in a definition. Instances sort by `log_odds`."""

    log_odds: float
    short_form: str
    long_form: str  # exactly as in the text
    span: Span
    meaning_key: str
    organization_prefix: str = ""  # such as "Department of ", if that directly precedes the span


class DefinitionCandidate(NamedTuple):
    """An occurrence of a short form that may be a definition."""

    short_form: str
    short_span: Span
    long_forms: list[LongFormCandidate]
    preceding_phrase: str  # the words before its bracket, with that bracket; empty if the letters align well
    sentence_hash: int  # equal for copies of the sentence


def find_definition_candidates(text: str) -> list[DefinitionCandidate]:
    """Return the possible definitions in `text`, including weak ones that other documents may confirm."""
    candidates = (_build_candidate(text, proposal) for proposal in propose_definitions(text))
    return [candidate for candidate in candidates if candidate]


def _build_candidate(text: str, proposal: DefinitionProposal) -> DefinitionCandidate | None:
    """Return `proposal` with its plausible long forms, or None if it has neither those nor a phrase."""
    best_log_odds = max(proposal.scored_long_spans)[0] if proposal.scored_long_spans else 0
    min_log_odds = max(best_log_odds - DOCUMENT_AGREEMENT_WEIGHT, 0) + MIN_CANDIDATE_LOG_ODDS
    long_forms = [
        _build_long_form(text, proposal, log_odds, span)
        for log_odds, span in proposal.scored_long_spans
        if log_odds > min_log_odds
    ]
    phrase = _find_preceding_phrase(text, proposal) if best_log_odds < WELL_ALIGNED_LOG_ODDS else ""
    start, end = proposal.short_span
    if long_forms:
        best_long_form = max(long_forms)
        long_start, long_end = best_long_form.span
        sentence_hash = compute_sentence_hash(text, min(start, long_start), max(end, long_end))
        # One sentence may give a short form two meanings.
        sentence_hash ^= crc32(best_long_form.meaning_key.encode(errors="replace"))
    elif phrase:
        sentence_hash = compute_sentence_hash(text, start - len(phrase), end)
    else:
        return None
    return DefinitionCandidate(proposal.short_form, proposal.short_span, long_forms, phrase, sentence_hash)


def _build_long_form(
    text: str, proposal: DefinitionProposal, log_odds: float, span: Span
) -> LongFormCandidate:
    """Return the text of `span` as a long form for `proposal`, with its key and any organization prefix."""
    start, end = span
    long_form = text[start:end]
    prefix = None
    if long_form[0].isupper():
        prefix = _ORGANIZATION_PREFIX_PATTERN.search(text, max(start - 20, 0), start)
    short_form, _ = extend_short_form_with_number(text, proposal, span)
    meaning_key = compute_meaning_key(long_form)
    return LongFormCandidate(log_odds, short_form, long_form, span, meaning_key, prefix[0] if prefix else "")


def _find_preceding_phrase(text: str, proposal: DefinitionProposal) -> str:
    """Return the words and opening bracket before the proposal's short form, if it is a bracketed acronym."""
    start, end = proposal.short_span
    if not (text.startswith((")", "）"), end) and STRICT_ACRONYM_PATTERN.match(proposal.short_form)):
        return ""
    match = _REVERSED_PHRASE_PATTERN.match(
        text[max(start - MAX_PRECEDING_PHRASE_CHARACTERS, 0) : start][::-1]
    )
    return match[0][::-1] if match else ""


def compute_sentence_hash(text: str, start: int, end: int) -> int:
    """Return a hash of the sentence around `text[start:end]` that ignores case, spacing and punctuation."""
    sentence_start = max(start - SENTENCE_WINDOW_CHARACTERS, 0)
    for match in _SENTENCE_END_PATTERN.finditer(text, sentence_start, start + 1):
        sentence_start = min(match.end(), start)
    limit = end + SENTENCE_WINDOW_CHARACTERS
    sentence_end = _SENTENCE_END_PATTERN.search(text, end, limit)
    sentence = text[sentence_start : sentence_end.start() if sentence_end else limit]
    if not sentence.isascii() or "&" in sentence:  # folding is slow, and changes no letter of other text
        sentence = fold_text(sentence)
    return crc32(sentence.lower().encode(errors="replace").translate(None, _PUNCTUATION_AND_WHITESPACE))
