"""How often patrons search for each short form."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set

from sflink_gui.domain.progress import Progress
from sflink_gui.text.normalization import fold_text
from sflink_gui.text.stop_words import QUERY_STOP_WORDS
from sflink_gui.text.tokenization import PhraseFinder, Tokens, tokenize_text

MIN_COMMON_WORD_COUNT = 3
MIN_COMMON_WORD_RATIO = 0.2


def count_short_form_searches(
    query_counts: Mapping[str, int],
    short_forms: Iterable[str],
    document_texts: Iterable[str],
    progress: Progress,
) -> Counter[str]:
    """Return how many searches contain each short form, ignoring case, since patrons seldom type capitals.

    That would make every "car" a search for CAR. So a form that is a common word in `document_texts` counts
    only where it is the complete query, or is capitalized in a mixed-case query.
    """
    word_counts: Counter[str] = Counter()
    for text in document_texts:
        progress.raise_if_cancelled()
        word_counts.update(word.strip(".,;:()") for word in text.split())
    forms_by_phrase: dict[Tokens, set[str]] = defaultdict(set)
    for short_form in short_forms:
        progress.raise_if_cancelled()
        forms_by_phrase[tokenize_text(short_form)].add(short_form)
    common_words = {
        phrase for phrase, forms in forms_by_phrase.items() if _is_common_word(phrase, forms, word_counts)
    }
    finder = PhraseFinder(forms_by_phrase)
    search_counts: Counter[str] = Counter()
    for index, (query, count) in enumerate(query_counts.items()):
        if not index % 1000:
            progress.report_stage("Counting searches for short forms", index, len(query_counts))
        tokens = tokenize_text(query)
        for phrase in {tokens[start:end] for start, end in finder.find_spans(tokens)}:
            if phrase == tokens or phrase not in common_words or _is_capitalized_in_query(phrase[0], query):
                for short_form in forms_by_phrase[phrase]:
                    search_counts[short_form] += count
    return search_counts


def _is_common_word(phrase: Tokens, short_forms: Set[str], word_counts: Counter[str]) -> bool:
    """Return whether `phrase` is a stop word, a letter, or frequent in the documents in lower case."""
    if len(phrase) != 1:
        return False
    [word] = phrase
    if word in QUERY_STOP_WORDS or (len(word) == 1 and word.isascii()):
        return True
    lowercase_forms = {short_form.lower() for short_form in short_forms} - set(short_forms)
    lowercase_count = sum(word_counts[form] for form in lowercase_forms)
    acronym_count = sum(word_counts[short_form] for short_form in short_forms)
    return lowercase_count >= max(MIN_COMMON_WORD_COUNT, MIN_COMMON_WORD_RATIO * acronym_count)


def _is_capitalized_in_query(word: str, query: str) -> bool:
    """Return whether `query` has `word` as in "WHO reports", and not as in "who wrote" or "WHO WROTE"."""
    return not query.isupper() and word.upper() in fold_text(query).split()
