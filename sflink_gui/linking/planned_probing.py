"""The `planned-probing` method: searching for phrases that are chosen to cover the unresolved long forms."""

from collections.abc import Iterator

from sflink_gui.domain.candidates import LinkTask, Ranking
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Searcher
from sflink_gui.extraction.mentions import HitCollector
from sflink_gui.linking.baselines import rank_by_hit_count
from sflink_gui.linking.queries import build_backward_queries, search_in_rounds
from sflink_gui.mining.probes import plan_probes

PROBE_ROUND_COUNT = 5
DEFAULT_LONG_FORMS_PER_CALL = 5  # applies when the task has no budget


def compute_max_probe_count(task: LinkTask) -> int:
    """Return the maximum number of probes that all rounds together send for `task`."""
    if task.budget is None:
        return max(len(task.long_forms) // DEFAULT_LONG_FORMS_PER_CALL, PROBE_ROUND_COUNT)
    return min(task.budget, len(task.long_forms))


def link_by_planned_probes(
    task: LinkTask, searcher: Searcher | None, progress: Progress
) -> Iterator[Ranking]:
    """Yield a ranking by hit count after each of PROBE_ROUND_COUNT rounds of probe searches.

    Each round is planned for the long forms that no curator has accepted and no result has defined.
    """
    collector = HitCollector(task.short_forms, task.long_forms, progress)
    resolved_long_forms = {long_form for _, long_form in task.labels.accepted_pairs}
    sent_probes: set[str] = set()
    for round_number in range(1, PROBE_ROUND_COUNT + 1):
        unresolved_weights = {form: 1.0 for form in task.long_forms if form not in resolved_long_forms}
        probe_count = compute_max_probe_count(task) * round_number // PROBE_ROUND_COUNT - len(sent_probes)
        probes = plan_probes(unresolved_weights, probe_count, sent_probes, progress)
        sent_probes.update(probes)
        for responses in search_in_rounds(searcher, build_backward_queries(probes)):
            collector.add_responses(responses, as_probes=True)
        resolved_long_forms.update(
            long_form
            for (_, long_form), hits in collector.hits.items()
            if any(hit.is_definition for hit in hits)
        )
        yield rank_by_hit_count(task, collector.hits, progress)
