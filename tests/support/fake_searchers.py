"""Searchers for tests of linkers."""

from sflink_gui.domain.phrase_matching import contains_phrase
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchLimits, SearchResponse, SearchResult
from sflink_gui.text.normalization import FoldedText


def make_search_result(snippet, title="", url=""):
    """Return a search result from a source called "Test"."""
    return SearchResult(title, snippet, url, "Test")


def make_search_results(sentence, count=5):
    """Return `count` distinct results that contain `sentence`, each from a different file."""
    return [
        make_search_result(f"In {2001 + index}, {sentence}.", url=f"file:///{index}.txt")
        for index in range(count)
    ]


class InMemorySearcher:
    """Searches a list of results or snippets, and records the queries that it receives."""

    def __init__(self, results, limits=None):
        self.results = [
            make_search_result(result) if isinstance(result, str) else result for result in results
        ]
        self.limits = limits or SearchLimits()
        self.received_queries = []

    def run_queries(self, queries):
        """Record `queries` and return a response for each."""
        self.received_queries += queries
        return [SearchResponse(query, self.find_results(query)) for query in queries]

    def find_results(self, query):
        """Return the first results that contain the phrases of `query`, up to its limit."""
        combine = all if query.should_match_all else any
        matches = [
            result
            for result in self.results
            if combine(contains_phrase(FoldedText(result.text), phrase) for phrase in query.phrases)
        ]
        return tuple(matches[: query.limit])


class UncachedSourceSearcher:
    """Searches one source with no cache, and records the queries that it receives."""

    def __init__(self, source):
        self.source = source
        self.limits = source.limits
        self.received_queries = []

    def run_queries(self, queries):
        """Record `queries` and return the source's response for each."""
        self.received_queries += queries
        outcomes = self.source.search_batch(queries, Progress())
        return [
            SearchResponse(query, tuple(results)) for query, results in zip(queries, outcomes, strict=True)
        ]
