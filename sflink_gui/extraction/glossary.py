"""Building a glossary from passages: each meaning of each acronym, and the acronyms that are never defined.

Each text is first read independently, in batches that worker processes can take. `meaning_groups` then
combines the results across documents.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from tempfile import SpooledTemporaryFile

from sflink_gui.domain.glossary import Glossary
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchResult
from sflink_gui.extraction.acronym_usage import (
    AcronymOccurrences,
    AcronymUsageCounter,
    find_acronym_occurrences,
)
from sflink_gui.extraction.definition_candidates import DefinitionCandidate, find_definition_candidates
from sflink_gui.extraction.meaning_groups import LocatedCandidate, MeaningGroup, group_by_meaning
from sflink_gui.extraction.passage_joining import PassageGroup, iter_joined_texts
from sflink_gui.runtime import workers
from sflink_gui.text.name_keys import compute_short_form_key

PASSAGE_BATCH_SIZE = 2000
MIN_BATCHES_FOR_WORKERS = 5
MAX_IN_MEMORY_BYTES = 8_000_000


def extract_glossary(passages: Iterable[SearchResult], progress: Progress) -> Glossary:
    """Return the meanings that `passages` define, most used first, and the acronyms that they do not define.

    Each document's passages must be consecutive and in order. Only possible examples are retained in memory.
    """
    groups: list[MeaningGroup] = []
    with SpooledTemporaryFile(MAX_IN_MEMORY_BYTES) as spool:
        usage_counter = AcronymUsageCounter(spool)
        for candidates_by_sentence in _collect_candidates(passages, usage_counter, progress).values():
            progress.raise_if_cancelled()
            for group in group_by_meaning(list(candidates_by_sentence.values())):
                groups.append(group.include_organization_prefix())
        short_forms = {
            definition.candidate.short_form for group in groups for definition in group.definitions
        }
        rejoined_words = {word for group in groups for word in group.list_rejoined_words()}
        usage_counts, word_counts, undefined = usage_counter.compute_usage(
            short_forms, rejoined_words, progress
        )
    entries = [group.to_glossary_entry(usage_counts, word_counts) for group in groups]
    entries.sort(
        key=lambda entry: (
            -entry.usage_count,
            entry.short_form,
            -entry.document_count,
            -entry.definition_count,
            entry.long_form,
        )
    )
    return Glossary(entries, undefined)


def _collect_candidates(
    passages: Iterable[SearchResult], usage_counter: AcronymUsageCounter, progress: Progress
) -> dict[str, dict[int, LocatedCandidate]]:
    """Return the possible definitions by short form key and sentence hash, and fill `usage_counter`.

    From MIN_BATCHES_FOR_WORKERS batches, the passages are scanned in worker processes.
    """
    pending_sources = deque[Sequence[PassageGroup]]()

    def iter_text_batches() -> Iterator[Sequence[str]]:
        """Yield batches of joined passage texts, spooling the texts and queuing their sources."""
        for batch in batched(iter_joined_texts(passages), PASSAGE_BATCH_SIZE, strict=False):
            texts, sources = zip(*batch, strict=True)
            pending_sources.append(sources)
            usage_counter.spool_texts(texts)
            yield texts

    batches = iter_text_batches()
    first_batches = list(islice(batches, MIN_BATCHES_FOR_WORKERS))
    is_small = len(first_batches) < MIN_BATCHES_FOR_WORKERS
    results = workers.map_in_workers(_scan_texts, chain(first_batches, batches), progress, inline=is_small)
    candidates_by_key = defaultdict[str, dict[int, LocatedCandidate]](dict)
    for candidates_by_text, occurrences in results:
        sources = pending_sources.popleft()
        for source, candidates in zip(sources, candidates_by_text, strict=True):
            for candidate in candidates:
                candidates_by_sentence = candidates_by_key[compute_short_form_key(candidate.short_form)]
                candidates_by_sentence.setdefault(candidate.sentence_hash, (source, candidate))
        usage_counter.add_occurrences(
            occurrences,
            [source.document_index for source in sources],
            [source.passages for source in sources],
        )
    return candidates_by_key


def _scan_texts(
    texts: Sequence[str], progress: Progress
) -> tuple[list[list[DefinitionCandidate]], AcronymOccurrences]:
    """Return the possible definitions in each of `texts`, and the acronyms that they use."""
    candidates_by_text = []
    for text in texts:
        progress.raise_if_cancelled()
        candidates_by_text.append(find_definition_candidates(text))
    return candidates_by_text, find_acronym_occurrences(texts)
