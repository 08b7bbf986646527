"""Definitions in a text: verifying that two given forms make one, and finding them without a list.

`definition_patterns` and `long_form_candidates` propose many candidates, and a log-linear model chooses.
"""

import json
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from sflink_gui.extraction.definition_patterns import (
    DEFINITION_PATTERNS,
    KANA_HAN_RANGE,
    PatternMatch,
    iter_pattern_matches,
)
from sflink_gui.extraction.letter_alignment import extract_letters, normalize_word
from sflink_gui.extraction.long_form_candidates import iter_long_form_spans
from sflink_gui.extraction.long_form_features import (
    INITIALS_SUBSET_FEATURE,
    MISSING_FORM_NUMBER_FEATURE,
    PARENT_ORGANIZATION_FEATURE,
)
from sflink_gui.extraction.words import LINE_BREAK_HYPHEN_REGEX
from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.text.spans import Span
from sflink_gui.text.stop_words import FUNCTION_WORDS

MAX_GAP_CHARACTERS = 100
MAX_SHORT_FORM_LENGTH = 15
MIN_DEFINITION_CONFIDENCE = 0.7
# Above these odds that there is a definition, an uncertain boundary needs only the lower confidence.
HIGH_CONFIDENCE_ODDS = 100
MIN_BOUNDARY_CONFIDENCE = 0.45
PASSAGE_CACHE_SIZE = 5_000
MIN_PATTERN_LOG_ODDS = -5.5  # below this, for a short form's shape and its pattern, no long form is scored
# In a pattern with lower log odds, a long form must contain more than this ratio of the short form's letters.
MIN_UNALIGNED_LOG_ODDS = -3
MIN_MATCHED_LETTER_RATIO = 2 / 3
WEIGHTS_FILENAME = "definition-weights.json"
# These features are too rare in the training text to be fitted.
MANUAL_WEIGHTS = {
    MISSING_FORM_NUMBER_FEATURE: -5.0,
    INITIALS_SUBSET_FEATURE: 3.0,
    PARENT_ORGANIZATION_FEATURE: 3.0,
}
# In a glossary with this many clear entries, an entry whose letters align badly gains the bonus.
MIN_GLOSSARY_ENTRIES = 3
MIN_GLOSSARY_ENTRY_LOG_ODDS = 2
GLOSSARY_LOG_ODDS_BONUS = 3

_PATTERNS_BY_LOG_ODDS = sorted(DEFINITION_PATTERNS, key=lambda pattern: -pattern.log_odds)
_INFLECTION_PATTERN = re.compile(
    r"['’]s$|(?<=[A-Z])['’][a-z]{1,4}$|(?<=[A-Z]{2})s$|(?<=[A-Z]\.)s$|(?<=[a-z][A-Z])s$|['’–-]$"
)
_YEAR_SUFFIX_PATTERN = re.compile(r"(?<=[A-Za-z]{2})(?:[-'’]?(?:19|20)|['’])\d\d$")
_TRAILING_NUMBER_PATTERN = re.compile(r"[ -]?(\d{2,4})\b")
_ROMAN_NUMERAL_PATTERN = re.compile(r"[IVX]{2,4}|[ivx]+")
_CITATION_OR_URL_PATTERN = re.compile(r"\d{4}|\d\.\d|^[\d-]+ |^\d+[a-z]+$|://|^www\.")
# These labels introduce a note, whose initials may match them by coincidence: "TIP: Try it properly".
_NOTE_LABEL_PATTERN = re.compile(r"(?:NOTES?|NOTA|TIP|HINT|WARNING|CAUTION|TODO): \w++(?! [A-Z])")
_BROKEN_WORD_PATTERN = re.compile(LINE_BREAK_HYPHEN_REGEX)
_WRAPPED_HYPHEN_PATTERN = re.compile(r"-\s*\n\s*")
_CJK_BESIDE_LATIN_PATTERN = re.compile(rf"[{KANA_HAN_RANGE}](?:(?=[A-Za-z])|(?<=[A-Za-z].))")


class Definition(NamedTuple):
    """A short form and the long form that a text gives it."""

    short_form: str  # without a plural or possessive ending
    long_form: str  # as written, joined into one line
    short_span: Span
    long_span: Span
    confidence: float


class DefinitionProposal(NamedTuple):
    """A short form in a text, and the spans that may be its long form, each with its log odds."""

    short_form: str
    short_span: Span
    scored_long_spans: list[tuple[float, Span]]


class ShortFormCandidate(NamedTuple):
    """A pattern match whose text is shaped like a short form."""

    match: PatternMatch
    short_form: str
    log_odds: float  # of a definition here, from the short form's shape and the pattern


def is_definition(text: str, short_span: Span, long_span: Span) -> bool:
    """Return whether the two spans of `text` are joined by a definition pattern, whatever their letters.

    Examples are "lf (sf)", "sf [lf]", "lf (NYSE: sf)", "lf, or sf", "sf stands for lf" and "sf: lf".
    """
    return _get_best_pattern_log_odds(text, short_span, long_span) > -math.inf


def is_credible_definition(text: str, short_span: Span, long_span: Span) -> bool:
    """Return whether a definition pattern joins the spans and, if that pattern is weak, their letters match.

    After a dash or a colon, or on the next line, any name may occur by coincidence.
    """
    log_odds = _get_best_pattern_log_odds(text, short_span, long_span)
    if log_odds == -math.inf:
        return False
    if log_odds >= MIN_UNALIGNED_LOG_ODDS:
        return True
    letters = extract_letters(text[slice(*short_span)])
    long_form = normalize_word(text[slice(*long_span)])
    if long_form.isascii() != letters.isascii():  # different scripts cannot be compared
        return True
    has_initial = any(word[0] == letters[:1] for word in re.findall(r"\w+", long_form))
    return has_initial and LCSseq.similarity(letters, long_form) > MIN_MATCHED_LETTER_RATIO * len(letters)


def _get_best_pattern_log_odds(text: str, short_span: Span, long_span: Span) -> float:
    """Return the highest log odds of a definition pattern that joins the two spans, or -inf if none does."""
    is_short_form_first = short_span < long_span
    first_span, second_span = (short_span, long_span) if is_short_form_first else (long_span, short_span)
    first_start, first_end = first_span
    second_start, second_end = second_span
    if 0 <= second_start - first_end <= MAX_GAP_CHARACTERS:
        for pattern in _PATTERNS_BY_LOG_ODDS:
            if (
                pattern.is_short_form_first == is_short_form_first
                and pattern.separator_pattern.fullmatch(text, first_end, second_start)
                and pattern.suffix_pattern.match(text, second_end)
                and pattern.is_valid_start(text, first_start)
            ):
                return pattern.log_odds
    return -math.inf


def has_credible_definition(text: str, short_spans: Sequence[Span], long_spans: Sequence[Span]) -> bool:
    """Return whether any of `long_spans` makes a credible definition with an adjacent short span.

    `short_spans` must be sorted.
    """
    for long_span in long_spans:
        next_index = bisect_left(short_spans, long_span)
        for short_span in short_spans[max(next_index - 1, 0) : next_index + 1]:
            if is_credible_definition(text, short_span, long_span):
                return True
    return False


def find_definitions(text: str, offset: int | None = None) -> list[Definition]:
    """Return the definitions in `text`, in order.

    With `offset`, only the definition of the short form at that offset is guaranteed to be included.
    """
    definitions = []
    for proposal in propose_definitions(text, offset):
        if best_candidate := select_best_candidate(proposal.scored_long_spans):
            confidence, long_span = best_candidate
            short_form, short_span = extend_short_form_with_number(text, proposal, long_span)
            long_form = join_wrapped_lines(text[slice(*long_span)], short_form)
            definitions.append(Definition(short_form, long_form, short_span, long_span, confidence))
    return definitions


def propose_definitions(text: str, offset: int | None = None) -> list[DefinitionProposal]:
    """Return each short form that `text` may define, in order, with its scored long form spans.

    With `offset`, short forms elsewhere may be omitted.
    """
    text, candidates = find_short_form_candidates(text)
    if offset is not None:
        candidates = _select_candidates_for_offset(text, candidates, offset)
    get_weight = load_definition_weights().__getitem__
    proposals_by_start: dict[int, DefinitionProposal] = {}
    glossary_entries_by_start: dict[int, DefinitionProposal] = {}
    for match, short_form, log_odds in candidates:
        scored_spans = [
            (log_odds + sum(map(get_weight, long_form.features)), long_form.span)
            for long_form in iter_long_form_spans(text, match, short_form)
        ]
        # "name (SF)" is proposed even with no long form, since other documents may supply one.
        if not scored_spans and match.pattern is not DEFINITION_PATTERNS[0]:
            continue
        start, end = match.short_span
        if not text.startswith("s", start + len(short_form)):  # the span includes a plural ending only
            end = start + len(short_form)
        proposal = proposals_by_start.setdefault(start, DefinitionProposal(short_form, (start, end), []))
        if proposal.short_form == short_form:
            proposal.scored_long_spans.extend(scored_spans)
            if _is_glossary_line(text, match):
                glossary_entries_by_start[start] = proposal
    if len(glossary_entries_by_start) > MIN_GLOSSARY_ENTRIES:
        _add_glossary_bonus(text, list(glossary_entries_by_start.values()))
    return [proposals_by_start[start] for start in sorted(proposals_by_start)]


def _select_candidates_for_offset(
    text: str, candidates: Sequence[ShortFormCandidate], offset: int
) -> Sequence[ShortFormCandidate]:
    """Return the candidates needed to score the short form at `offset`: all of them, for a glossary line."""
    spans = (candidate.match.short_span for candidate in candidates)
    starts = {start for start, end in spans if start <= offset < end}
    selected = [candidate for candidate in candidates if candidate.match.short_span[0] in starts]
    return candidates if any(_is_glossary_line(text, candidate.match) for candidate in selected) else selected


def _is_glossary_line(text: str, match: PatternMatch) -> bool:
    """Return whether the short form of `match` starts a line, and its long form follows without brackets."""
    start = match.short_span[0]
    pattern = match.pattern
    return pattern.is_short_form_first and text[start - 1 : start] in "\n" and "(" not in pattern.delimiters


def _add_glossary_bonus(text: str, entries: Sequence[DefinitionProposal]) -> None:
    """Raise the log odds of the weak `entries`, in place, if most entries are clear definitions.

    This finds CERN, whose letters do not align, among ILL, DOI and WHO.
    """
    weak_entries = [
        entry for entry in entries if max(entry.scored_long_spans)[0] < MIN_GLOSSARY_ENTRY_LOG_ODDS
    ]
    if len(entries) - len(weak_entries) < max(MIN_GLOSSARY_ENTRIES, 2 * len(weak_entries)):
        return
    for entry in weak_entries:
        log_odds, long_span = max(entry.scored_long_spans)
        end = long_span[1]
        if not entry.short_form.istitle() and text[end : end + 1] in "\t\n":
            entry.scored_long_spans.append((log_odds + GLOSSARY_LOG_ODDS_BONUS, long_span))


def select_best_candidate[Key](scored_keys: Sequence[tuple[float, Key]]) -> tuple[float, Key] | None:
    """Return (probability, key) for the likeliest of (log odds, key) pairs, or None if it is too uncertain.

    The probability is a softmax that includes "no definition", and the odds of equal keys are summed.
    """
    odds_by_key = defaultdict[Key, float](float)
    for log_odds, key in scored_keys:
        odds_by_key[key] += math.exp(log_odds)
    if not odds_by_key:
        return None
    best_key = max(odds_by_key, key=odds_by_key.__getitem__)
    total_odds = 1 + sum(odds_by_key.values())
    probability = odds_by_key[best_key] / total_odds
    threshold = MIN_BOUNDARY_CONFIDENCE if total_odds > HIGH_CONFIDENCE_ODDS else MIN_DEFINITION_CONFIDENCE
    return (probability, best_key) if probability >= threshold else None


@lru_cache(maxsize=PASSAGE_CACHE_SIZE)
def find_short_form_candidates(text: str) -> tuple[str, Sequence[ShortFormCandidate]]:
    """Return `text` as prepared for matching, and the short forms that it may define.

    This is much faster than finding their long forms.
    """
    # Chinese and Japanese put no space around a Latin name. A full stop replaces the adjacent character,
    # which leaves all offsets unchanged.
    text = text if text.isascii() else _CJK_BESIDE_LATIN_PATTERN.sub("。", text)
    candidates = []
    for match in iter_pattern_matches(text):
        start, end = match.short_span
        parsed = _parse_short_form(text[start:end])
        if parsed is None:
            continue
        short_form, shape_log_odds = parsed
        log_odds = shape_log_odds + match.pattern.log_odds
        is_note_label = match.pattern.is_glossary_entry and _NOTE_LABEL_PATTERN.match(text, start)
        if log_odds > MIN_PATTERN_LOG_ODDS and not is_note_label:
            candidates.append(ShortFormCandidate(match, short_form, log_odds))
    return text, candidates


def extend_short_form_with_number(
    text: str, proposal: DefinitionProposal, long_span: Span
) -> tuple[str, Span]:
    """Return the proposal's short form and span, including a following number if the long form has it too.

    Any other number there is an edition, as in ICSE 2019.
    """
    start = proposal.short_span[0]
    number = _TRAILING_NUMBER_PATTERN.match(text, start + len(proposal.short_form))
    if number and number[1] in text[slice(*long_span)].replace("-", " ").split()[1:]:
        return text[start : number.end()], (start, number.end())
    return proposal.short_form, proposal.short_span


def join_wrapped_lines(long_form: str, short_form: str) -> str:
    """Return `long_form` on one line, with words that were hyphenated at a line break rejoined.

    The hyphen is retained if `short_form` has the initials of both halves.
    """
    if _BROKEN_WORD_PATTERN.search(long_form):
        letters = iter(extract_letters(short_form))
        words = map(normalize_word, re.findall(r"\w+", long_form))
        has_all_initials = all(word[:1] in letters for word in words if word not in FUNCTION_WORDS)
        long_form = _BROKEN_WORD_PATTERN.sub("-" if has_all_initials else "", long_form)
    return " ".join(_WRAPPED_HYPHEN_PATTERN.sub("-", long_form).split())


@cache
def load_definition_weights() -> defaultdict[str, float]:
    """Return the weight of each long form feature: the fitted ones, MANUAL_WEIGHTS, and 0 for any other."""
    fitted_weights = json.loads(get_resource_path(WEIGHTS_FILENAME).read_text(encoding="utf-8"))
    return defaultdict(float, fitted_weights | MANUAL_WEIGHTS)


@lru_cache(maxsize=50_000)
def _parse_short_form(text: str) -> tuple[str, float] | None:
    """Return the short form in `text`, without a year or inflection, and its shape's log odds, or None."""
    trimmed = text if text.count(".") > 1 else text.rstrip(".'’")
    short_form = _INFLECTION_PATTERN.sub("", _YEAR_SUFFIX_PATTERN.sub("", trimmed))
    has_letter = any(map(str.isalpha, extract_letters(short_form)))
    if (
        len(short_form) > MAX_SHORT_FORM_LENGTH
        or _CITATION_OR_URL_PATTERN.search(short_form)
        or not has_letter
    ):
        return None
    log_odds = _score_multiword_shape(short_form) if " " in short_form else _score_word_shape(short_form)
    return None if log_odds is None else (short_form, log_odds)


def _score_multiword_shape(short_form: str) -> float | None:
    """Return the log odds that several words are a short form (Pol II, TNF alpha), or None (New York)."""
    words = short_form.split()
    is_prose = any((word.islower() and len(word) > 5) or word in FUNCTION_WORDS for word in words)
    if is_prose or short_form.islower() or (short_form.istitle() and len(short_form) > 7):
        return None
    return -1 if short_form.isupper() else -2.5


def _score_word_shape(short_form: str) -> float | None:
    """Return the log odds that one word is a short form, from its length and case. None if it cannot be."""
    length = len(short_form)
    capital_count = sum(map(str.isupper, short_form))
    if not capital_count:  # dpi
        if (
            not 1 < length <= 6
            or short_form in FUNCTION_WORDS
            or _ROMAN_NUMERAL_PATTERN.fullmatch(short_form)
        ):
            return None
        return -3 if length <= 4 else -5
    if length == 1 or _ROMAN_NUMERAL_PATTERN.fullmatch(short_form):
        return -2
    if capital_count > 1:
        return -2 if short_form.istitle() and length > 8 else 0
    if not short_form[0].isupper() or any(map(str.isdigit, short_form)):  # pH, Cx32
        return -1
    if length <= 3:
        return -1.5
    return -3 if length <= 5 else -4.5
