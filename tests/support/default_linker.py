"""The default linker with its shipped weights, for tests."""

import json

from sflink_gui.domain.candidates import LinkTask
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.ranker.linker import link_combined
from sflink_gui.runtime.bundled_data import get_resource_path

DEFAULT_WEIGHTS = json.loads(get_resource_path("weights.json").read_text(encoding="utf-8"))


def link_forms(short_forms, long_forms, searcher=None, **options):
    """Run the default linker and return its final ranking. `options` are fields of LinkTask."""
    options.setdefault("has_no_long_forms", not long_forms)
    *_, ranking = link_combined(
        LinkTask(short_forms, long_forms, weights=DEFAULT_WEIGHTS, **options), searcher, Progress()
    )
    return ranking


def get_candidate(ranking, short_form, long_form):
    """Return the candidate for the pair in `ranking`, which must have exactly one."""
    [match] = [candidate for candidate in ranking[short_form] if candidate.long_form == long_form]
    return match


def to_scored_long_forms(ranking):
    """Return (long form, confidence) for each candidate from the list, in the shape that the metrics take."""
    return {
        short_form: [
            (candidate.long_form, candidate.confidence) for candidate in candidates if not candidate.is_new
        ]
        for short_form, candidates in ranking.items()
    }
