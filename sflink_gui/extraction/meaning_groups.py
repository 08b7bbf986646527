"""Grouping the definitions of one short form by meaning, across documents.

Agreement between documents resolves what one passage leaves uncertain: where a long form begins, whether a
hyphen belongs to it, and long forms whose letters do not align.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sflink_gui.domain.glossary import DefinitionExample, GlossaryEntry
from sflink_gui.extraction.definition_candidates import (
    DOCUMENT_AGREEMENT_WEIGHT,
    DefinitionCandidate,
    LongFormCandidate,
)
from sflink_gui.extraction.definition_patterns import KANA_HAN_RANGE
from sflink_gui.extraction.definitions import join_wrapped_lines, select_best_candidate
from sflink_gui.extraction.letter_alignment import extract_letters, normalize_word
from sflink_gui.extraction.passage_joining import PassageGroup
from sflink_gui.extraction.words import LINE_BREAK_HYPHEN_REGEX
from sflink_gui.text.name_keys import compute_meaning_key, compute_short_form_key, is_typo_or_truncation
from sflink_gui.text.spans import Span
from sflink_gui.text.stop_words import FUNCTION_WORDS

MAX_EXAMPLES = 10
# A phrase whose letters do not align is the long form if it precedes the bracket in this many documents, and
# in this ratio of them. One document fewer is enough for a proper name with the acronym's first letter.
MIN_RECURRING_PHRASE_DOCUMENTS = 3
MIN_RECURRING_PHRASE_RATIO = 0.5
MAX_RECURRING_PHRASE_WORDS = 8
MAX_RECURRING_PHRASE_CHARACTERS = 24  # in a script without spaces
# The probability that a document's definition is a typo or an ad hoc coinage. At this value, high confidence
# takes three documents.
DOCUMENT_ERROR_PROBABILITY = 0.25
MAX_MERGE_TARGETS = 20  # a typo or truncation is compared with this many of the most frequent meanings

_CJK_CHARACTER_PATTERN = re.compile(f"[{KANA_HAN_RANGE}]")
# Each Han or kana character counts as a word.
_PHRASE_WORD_PATTERN = re.compile(rf"[{KANA_HAN_RANGE}]|[^\s(（{KANA_HAN_RANGE}]+")
# No Japanese or Chinese name begins or ends with a particle.
_PARTICLE_PATTERN = re.compile("[\u3040-\u309f的和与與在是由据據]")
_BROKEN_WORD_PATTERN = re.compile(rf"(\w+){LINE_BREAK_HYPHEN_REGEX}(\w+)")

type LocatedCandidate = tuple[PassageGroup, DefinitionCandidate]


class ResolvedDefinition(NamedTuple):
    """A definition whose long form has been chosen."""

    confidence: float
    source: PassageGroup
    short_span: Span
    candidate: LongFormCandidate

    def to_example(self) -> DefinitionExample:
        """Return the passage in which the definition starts, with both spans relative to that passage."""
        definition_start = min(self.short_span[0], self.candidate.span[0])
        offsets = self.source.start_offsets
        index = max(index for index, offset in enumerate(offsets) if offset <= definition_start)
        passage = self.source.passages[index]
        length = len(passage.snippet)
        spans = [
            (min(start - offsets[index], length), min(end - offsets[index], length))
            for start, end in (self.short_span, self.candidate.span)
        ]
        return DefinitionExample(passage, *spans)


@dataclass(slots=True)
class MeaningGroup:
    """The definitions that give a short form one meaning."""

    definitions: list[ResolvedDefinition] = field(default_factory=list)
    # Typos and truncations of the long form, and the long form without its organization prefix.
    merged_variants: list[str] = field(default_factory=list)

    @property
    def best_candidate(self) -> LongFormCandidate:
        """The long form with the highest log odds."""
        return max([definition.candidate for definition in self.definitions])

    def count_documents(self) -> int:
        """Return how many documents contain the definitions."""
        return len({definition.source.document_index for definition in self.definitions})

    def include_organization_prefix(self) -> MeaningGroup:
        """Return the group with its long forms extended by a prefix that two or more documents always write.

        Documents that all write "Department of Veterans Affairs (VA)" name the organization, not its field.
        """
        prefixes = {
            tuple(definition.candidate.organization_prefix.split()) for definition in self.definitions
        }
        if len(prefixes) > 1 or () in prefixes or self.count_documents() < 2:
            return self
        definitions = []
        for definition in self.definitions:
            candidate = definition.candidate
            prefix = candidate.organization_prefix
            start, end = candidate.span
            extended = candidate._replace(
                long_form=prefix + candidate.long_form, span=(start - len(prefix), end)
            )
            definitions.append(definition._replace(candidate=extended))
        best = self.best_candidate
        return MeaningGroup(
            definitions, [join_wrapped_lines(best.long_form, best.short_form), *self.merged_variants]
        )

    def list_rejoined_words(self) -> list[str]:
        """Return each word that is broken across lines in a long form, joined with and without its hyphen."""
        long_forms = {definition.candidate.long_form for definition in self.definitions}
        return [
            hyphen.join(halves).lower()
            for long_form in long_forms
            if "-" in long_form
            for halves in _BROKEN_WORD_PATTERN.findall(long_form)
            for hyphen in ("", "-")
        ]

    def to_glossary_entry(self, usage_counts: Counter[str], word_counts: Counter[str]) -> GlossaryEntry:
        """Return the entry for this meaning, under its most frequent short form and long form.

        `usage_counts` is by short form key. `word_counts` has the counts of `list_rejoined_words`.
        """
        short_forms = [definition.candidate.short_form for definition in self.definitions]
        short_form = max(dict.fromkeys(short_forms), key=short_forms.count)
        long_form, *other_long_forms = self._rank_long_forms(short_form, word_counts)
        document_count = self.count_documents()
        max_confidence = max([definition.confidence for definition in self.definitions])
        return GlossaryEntry(
            short_form,
            long_form,
            (*other_long_forms, *self.merged_variants),
            len(self.definitions),
            document_count,
            max_confidence * (1 - DOCUMENT_ERROR_PROBABILITY**document_count),
            self._select_examples(long_form),
            max(usage_counts[compute_short_form_key(short_form)], len(self.definitions)),
        )

    def _rank_long_forms(self, short_form: str, word_counts: Counter[str]) -> list[str]:
        """Return the distinct texts of the long form, each joined into one line, most frequent first."""

        def rejoin_word(match: re.Match[str]) -> str:
            """Return the more frequent of the closed and hyphenated word, or the match itself on a tie."""
            closed = "".join(match.groups())
            hyphenated = "-".join(match.groups())
            difference = word_counts[closed.lower()] - word_counts[hyphenated.lower()]
            if difference == 0:
                return match[0]
            return closed if difference > 0 else hyphenated

        counts: dict[str, int] = {}
        for definition in self.definitions:
            long_form = definition.candidate.long_form
            if not long_form.isprintable() or "- " in long_form or "  " in long_form:
                long_form = join_wrapped_lines(_BROKEN_WORD_PATTERN.sub(rejoin_word, long_form), short_form)
            counts[long_form] = counts.get(long_form, 0) + 1
        # Of equally frequent texts, the shorter is more likely to be uninflected.
        return sorted(counts, key=lambda text: (-counts[text], len(text), text.isupper()))

    def _select_examples(self, long_form: str) -> tuple[DefinitionExample, ...]:
        """Return examples from as many documents as possible, starting with those that read `long_form`."""
        definitions = sorted(
            self.definitions,
            key=lambda definition: (definition.candidate.long_form == long_form, definition.confidence),
            reverse=True,
        )
        best_by_document = {
            definition.source.document_index: definition for definition in reversed(definitions)
        }
        definitions.sort(
            key=lambda definition: best_by_document[definition.source.document_index] is not definition
        )
        examples = (definition.to_example() for definition in definitions[:MAX_EXAMPLES])
        return tuple({example.passage: example for example in examples}.values())


def group_by_meaning(candidates: Sequence[LocatedCandidate]) -> list[MeaningGroup]:
    """Choose a long form for each of one short form's `candidates`, and group the results by meaning.

    Each choice favors the long forms that other documents give.
    """
    support = _compute_document_support(candidates) if len(candidates) > 1 else {}
    total_support = {key: sum(probabilities.values()) for key, probabilities in support.items()}
    groups_by_key: dict[tuple[str, str], MeaningGroup] = {}
    unresolved = []
    for source, candidate in candidates:
        scored_keys = []
        for long_form in candidate.long_forms:
            key = long_form.meaning_key
            other_support = total_support[key] - support[key][source.document_index] if support else 0
            bonus = DOCUMENT_AGREEMENT_WEIGHT * math.log1p(max(other_support, 0))
            scored_keys.append((long_form.log_odds + bonus, key))
        if choice := select_best_candidate(scored_keys):
            confidence, key = choice
            best = max([long_form for long_form in candidate.long_forms if long_form.meaning_key == key])
            _add_definition(groups_by_key, ResolvedDefinition(confidence, source, candidate.short_span, best))
        elif candidate.preceding_phrase:
            unresolved.append((source, candidate))
    for definition in _iter_recurring_definitions(unresolved):
        _add_definition(groups_by_key, definition)
    distinct_groups = {id(group): group for group in groups_by_key.values()}
    return _merge_typos_and_truncations(list(distinct_groups.values()))


def _compute_document_support(candidates: Sequence[LocatedCandidate]) -> dict[str, dict[int, float]]:
    """Return the highest probability of each meaning in each document, by meaning key and document index."""
    support = defaultdict[str, dict[int, float]](dict)
    for source, candidate in candidates:
        total_odds = 1 + sum([math.exp(long_form.log_odds) for long_form in candidate.long_forms])
        for long_form in candidate.long_forms:
            probabilities = support[long_form.meaning_key]
            probability = math.exp(long_form.log_odds) / total_odds
            probabilities[source.document_index] = max(
                probability, probabilities.get(source.document_index, 0)
            )
    return support


def _add_definition(
    groups_by_key: dict[tuple[str, str], MeaningGroup], definition: ResolvedDefinition
) -> None:
    """Append `definition` to the group for its meaning, creating the group if necessary.

    A group is also indexed by its letters, which are the same however a compound is spaced.
    """
    candidate = definition.candidate
    short_form_key = compute_short_form_key(candidate.short_form)
    meaning_key = short_form_key, candidate.meaning_key
    letters_key = short_form_key, normalize_word(candidate.long_form)
    group = groups_by_key.get(meaning_key) or groups_by_key.get(letters_key) or MeaningGroup()
    groups_by_key.setdefault(letters_key, group)
    groups_by_key.setdefault(meaning_key, group).definitions.append(definition)


def _merge_typos_and_truncations(groups: list[MeaningGroup]) -> list[MeaningGroup]:
    """Return `groups` without those that are one document's typo or truncation of another's long form.

    Each such long form is added to the other group's `merged_variants`.
    """
    if len(groups) < 2:
        return groups
    retained: list[tuple[MeaningGroup, LongFormCandidate]] = []
    for group in sorted(
        groups, key=lambda group: (-len(group.definitions), -len(group.best_candidate.long_form))
    ):
        candidate = group.best_candidate
        merge_targets = retained[:MAX_MERGE_TARGETS] if group.count_documents() == 1 else []
        for target_group, target in merge_targets:
            # Of two equally frequent spellings either may be the typo, but a truncation is recognizable.
            is_more_frequent = len(target_group.definitions) > len(group.definitions)
            if (
                (is_more_frequent or target.long_form.startswith(candidate.long_form))
                and target.short_form == candidate.short_form
                and is_typo_or_truncation(candidate.long_form, target.long_form, candidate.short_form)
            ):
                target_group.merged_variants.append(
                    join_wrapped_lines(candidate.long_form, candidate.short_form)
                )
                break
        else:
            retained.append((group, candidate))
    return [group for group, _ in retained]


def _iter_recurring_definitions(candidates: Sequence[LocatedCandidate]) -> Iterator[ResolvedDefinition]:
    """Yield a definition for each candidate that follows the phrase which recurs before this short form.

    This finds long forms whose letters do not align, as in "sodium chloride (NaCl)".
    """
    total_document_count = len({source.document_index for source, _ in candidates})
    if total_document_count < MIN_RECURRING_PHRASE_DOCUMENTS - 1:
        return
    words, document_count = _find_recurring_phrase(candidates, total_document_count)
    if not words or _is_function_word(words[-1]):
        return
    for source, candidate in candidates:
        short_form = candidate.short_form
        phrase = candidate.preceding_phrase
        matches = list(_PHRASE_WORD_PATTERN.finditer(phrase))[-len(words) :]
        long_form = phrase[matches[0].start() : matches[-1].end()]
        if tuple(match[0].lower() for match in matches) != words:
            continue
        if len(long_form) <= len(short_form) + 1 or long_form.isupper():
            continue
        is_proper_name = (
            len(words) > 1
            and long_form.istitle()
            and normalize_word(long_form)[0] == extract_letters(short_form)[0]
        )
        if document_count + is_proper_name >= MIN_RECURRING_PHRASE_DOCUMENTS:
            start = candidate.short_span[0] - len(phrase) + matches[0].start()
            span = start, start + len(long_form)
            best = LongFormCandidate(0, short_form, long_form, span, compute_meaning_key(long_form))
            yield ResolvedDefinition(
                document_count / (total_document_count + 1), source, candidate.short_span, best
            )


def _find_recurring_phrase(
    candidates: Sequence[LocatedCandidate], total_document_count: int
) -> tuple[tuple[str, ...], int]:
    """Return the longest sequence of words that ends enough documents' preceding phrases, and their count.

    The words are in lower case, and empty if there is no such sequence.
    """
    phrases = [
        (source.document_index, tuple(_PHRASE_WORD_PATTERN.findall(candidate.preceding_phrase.lower())))
        for source, candidate in candidates
    ]
    is_unspaced = any(_CJK_CHARACTER_PATTERN.match(words[-1]) for _, words in phrases)
    max_length = MAX_RECURRING_PHRASE_CHARACTERS if is_unspaced else MAX_RECURRING_PHRASE_WORDS
    min_document_count = max(
        min(MIN_RECURRING_PHRASE_DOCUMENTS, total_document_count),
        MIN_RECURRING_PHRASE_RATIO * total_document_count,
    )
    best: tuple[tuple[str, ...], int] = (), 0
    for length in range(1, max_length + 1):
        document_endings = {(index, words[-length:]) for index, words in phrases if len(words) >= length}
        counts = Counter(ending for _, ending in document_endings)
        document_count, ending = max(((count, ending) for ending, count in counts.items()), default=(0, ()))
        if document_count < min_document_count:
            return best
        if not _is_function_word(ending[0]):
            best = ending, document_count
    return (), 0  # a complete sentence recurs, which is not a long form


def _is_function_word(word: str) -> bool:
    """Return whether `word` is in FUNCTION_WORDS, or starts with hiragana or a Chinese particle."""
    return normalize_word(word) in FUNCTION_WORDS or bool(_PARTICLE_PATTERN.match(word))
