"""Building queries and searching one source."""

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query

FAKE_API_KEY = "made-up/key+0123456789"


def make_query(*texts, **options):
    """Return a query for `texts`, of which those in upper case are short forms."""
    return Query(tuple(Phrase(text, is_short_form=text.isupper()) for text in texts), **options)


def search_source(source, *texts, progress=None, **options):
    """Search `source` once, and return its results or its error."""
    (outcome,) = source.search_batch([make_query(*texts, **options)], progress or Progress())
    return outcome


def get_sorted_titles(results):
    """Return the titles of `results` in alphabetical order."""
    return sorted(result.title for result in results)
