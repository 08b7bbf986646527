"""The registry of link methods that a user can choose from."""

from collections.abc import Callable
from dataclasses import dataclass

from sflink_gui.domain.candidates import Linker, LinkTask
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchLimits
from sflink_gui.linking.baselines import (
    build_probe_queries,
    link_adaptively,
    link_backward,
    link_by_hosts,
    link_by_probing,
    link_by_schwartz_hearst,
    link_by_terms,
    link_forward,
    link_two_way,
)
from sflink_gui.linking.planned_probing import compute_max_probe_count, link_by_planned_probes
from sflink_gui.linking.queries import clamp_to_budget
from sflink_gui.linking.ranker.linker import link_by_alignment, link_combined, link_combined_final_only
from sflink_gui.linking.ranker.query_planner import estimate_combined_query_count

type QueryCountEstimator = Callable[[LinkTask, SearchLimits], int]


@dataclass(frozen=True, slots=True)
class LinkMethod:
    """A linker, with its display text and what it needs in order to run."""

    name: str  # stored with each run, and given on the command line
    title: str
    description: str
    is_source_required: bool
    link: Linker
    estimate_query_count: QueryCountEstimator  # an upper bound on the queries that `link` sends
    link_final_only: Linker | None = None  # a faster linker that yields only the last ranking
    can_use_sources: bool = True


def _build_estimator(
    *, searches_short_forms: bool = False, searches_long_forms: bool = False, sends_probes: bool = False
) -> QueryCountEstimator:
    """Return an estimator that counts one query per form or probe of the given kinds, up to the budget."""

    def estimate_query_count(task: LinkTask, _limits: SearchLimits) -> int:
        """Return the number of forms and probes of the enabled kinds, capped at the task's budget."""
        short_form_count = len(task.short_forms) if searches_short_forms else 0
        long_form_count = len(task.long_forms) if searches_long_forms else 0
        probe_count = len(build_probe_queries(task.long_forms, Progress())) if sends_probes else 0
        return clamp_to_budget(task, short_form_count + long_form_count + probe_count)

    return estimate_query_count


PLANNED_PROBING_METHOD = LinkMethod(
    "planned-probing",
    "Shared phrases, planned from themes",
    "Searches for the phrases that cover most of the long forms still unsettled, a few at a time.",
    is_source_required=True,
    link=link_by_planned_probes,
    estimate_query_count=lambda task, _limits: compute_max_probe_count(task),
)
# In the order in which they are offered to the user.
_METHODS = (
    LinkMethod(
        "combined",
        "Spelling and evidence (recommended)",
        "Weighs how the letters line up, what your sources say, and which other forms fit better.",
        is_source_required=False,
        link=link_combined,
        estimate_query_count=estimate_combined_query_count,
        link_final_only=link_combined_final_only,
    ),
    LinkMethod(
        "count",
        "Count both ways",
        "Searches for every form, and counts the results that also hold the other form.",
        is_source_required=True,
        link=link_two_way,
        estimate_query_count=_build_estimator(searches_short_forms=True, searches_long_forms=True),
    ),
    LinkMethod(
        "count-forward",
        "Count from the short forms",
        "Searches for each short form, and counts the results that hold each long form.",
        is_source_required=True,
        link=link_forward,
        estimate_query_count=_build_estimator(searches_short_forms=True),
    ),
    LinkMethod(
        "count-backward",
        "Count from the long forms",
        "Searches for each long form, and counts the results that hold each short form.",
        is_source_required=True,
        link=link_backward,
        estimate_query_count=_build_estimator(searches_long_forms=True),
    ),
    LinkMethod(
        "probing",
        "Shared phrases",
        "Searches only for phrases that several long forms share. It needs few searches, and finds less.",
        is_source_required=True,
        link=link_by_probing,
        estimate_query_count=_build_estimator(sends_probes=True),
    ),
    LinkMethod(
        "adaptive",
        "Shared phrases, then count",
        "Tries shared phrases first, and counts both ways for the short forms that are left.",
        is_source_required=True,
        link=link_adaptively,
        estimate_query_count=_build_estimator(
            searches_short_forms=True, searches_long_forms=True, sends_probes=True
        ),
    ),
    LinkMethod(
        "spelling",
        "Spelling alone",
        "Ranks by how the letters line up. It makes no searches.",
        is_source_required=False,
        can_use_sources=False,
        link=link_by_alignment,
        estimate_query_count=_build_estimator(),
    ),
    LinkMethod(
        "schwartz-hearst",
        "Definitions in brackets (Schwartz and Hearst)",
        "Counts only the results that give the short form in brackets after the long form.",
        is_source_required=True,
        link=link_by_schwartz_hearst,
        estimate_query_count=_build_estimator(searches_short_forms=True, searches_long_forms=True),
    ),
    LinkMethod(
        "ihf",
        "Same web sites (IHF)",
        "Prefers long forms that are found on the same web sites. It needs a search of the whole web.",
        is_source_required=True,
        link=link_by_hosts,
        estimate_query_count=_build_estimator(searches_short_forms=True, searches_long_forms=True),
    ),
    LinkMethod(
        "sahami-heilman",
        "Similar wording (Sahami and Heilman)",
        "Prefers long forms whose results use the same words as the short form's.",
        is_source_required=True,
        link=link_by_terms,
        estimate_query_count=_build_estimator(searches_short_forms=True, searches_long_forms=True),
    ),
    PLANNED_PROBING_METHOD,
)
LINK_METHODS = {method.name: method for method in _METHODS}
