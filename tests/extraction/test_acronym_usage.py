"""Tests of counting how often short forms are used."""

from io import BytesIO

from hypothesis import given, settings
from hypothesis import strategies as st

from sflink_gui.domain.progress import Progress
from sflink_gui.extraction.acronym_usage import AcronymUsageCounter

# The last two have the same length and the same first, middle and last letters.
WORD_STRATEGY = st.sampled_from(["a", "dpi", "Pol", "II", "é", "re-use", "abcde", "axcye"])


@settings(derandomize=True)
@given(
    st.lists(st.lists(WORD_STRATEGY), max_size=3),
    st.sets(st.lists(WORD_STRATEGY, min_size=1, max_size=3).map(tuple)),
)
def test_usage_counter_counts_every_complete_word_occurrence_of_phrase(texts, phrases):
    counter = AcronymUsageCounter(BytesIO())
    for words in texts:
        counter.spool_texts([f"({' '.join(words)})."])
    _, counts, _ = counter.compute_usage(set(), set(map(" ".join, phrases)), Progress())
    for phrase in phrases:
        ngrams = [tuple(words[start : start + len(phrase)]) for words in texts for start in range(len(words))]
        assert counts[" ".join(phrase)] == ngrams.count(phrase)
