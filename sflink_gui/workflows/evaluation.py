"""Evaluating rankings against a sheet of gold pairs, and fitting weights to such sheets."""

__lazy_modules__ = ["sflink_gui.linking.ranker.training"]

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from sflink_gui.domain.candidates import Candidate, Labels, ModelWeights, Pair
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.linking.metrics import RankingMetrics, evaluate_ranking
from sflink_gui.linking.ranker.training import build_training_examples, train_weights
from sflink_gui.workflows.linking import LinkPipeline, open_method_sources
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.ranking import iter_ranked_pairs
from sflink_gui.workflows.sheets.importer import detect_form_columns, parse_list, read_table
from sflink_gui.workflows.weights import load_weights

__all__ = [
    "EvaluationResult",
    "RankingMetrics",
    "evaluate_latest_run",
    "evaluate_methods",
    "fit_weights",
    "read_gold_pairs",
]


@dataclass(frozen=True, slots=True)
class EvaluationResult:
    """The accuracy and search cost of one method with its options."""

    options: LinkOptions
    scores: RankingMetrics | None  # None if the method could not run; `error_message` gives the reason
    search_count: int = 0  # includes searches that were served from the cache
    error_message: str = ""


def read_gold_pairs(project: Project, path: Path, progress: Progress) -> list[Pair]:
    """Return the pairs in the sheet at `path` whose short form is in the project.

    Raises UserError if there are none.
    """
    table = read_table(path, TableOptions(), progress)
    rows = parse_list(table, replace(detect_form_columns(table), is_paired=True), progress).parsed_rows
    pairs = [(row.short_form, row.long_form) for row in rows if row.short_form and row.long_form]
    if not pairs:
        raise UserError(f"{table.file_name} needs a short form and its right long form on each row.")
    short_form_ids = project.forms.get_short_form_ids(short_form for short_form, _ in pairs)
    if not short_form_ids:
        raise UserError(f"None of the short forms in {table.file_name} is in this project.")
    return [(short_form, long_form) for short_form, long_form in pairs if short_form in short_form_ids]


def evaluate_latest_run(project: Project, gold: Sequence[Pair]) -> EvaluationResult:
    """Return the accuracy of the project's stored ranking. Raises UserError if there has been no run."""
    if (run := project.runs.get_latest_run()) is None:
        raise UserError("There is no ranking to score yet. Find links first.")
    candidates = (
        Candidate(pair.short_form, pair.long_form, pair.score, pair.confidence)
        for pair in iter_ranked_pairs(project)
    )
    if run.is_finished:
        error_message = run.warnings[0] if run.failed_search_count else ""
    else:
        error_message = "The run did not finish."
    metrics = _compute_metrics(project, candidates, gold)
    return EvaluationResult(run.options, metrics, run.search_count, error_message)


def evaluate_methods(
    project: Project, gold: Sequence[Pair], option_sets: Iterable[LinkOptions], progress: Progress
) -> Iterator[EvaluationResult]:
    """Run a linker with each of `option_sets` and yield its accuracy, leaving the stored ranking unchanged.

    Searches are made as in a real run. Decisions and imported pairs are withheld, since they would leak
    the gold pairs. A UserError becomes a result without scores.
    """
    for options in option_sets:
        try:
            with open_method_sources(project, options, progress) as sources:
                pipeline = LinkPipeline(project, options, sources)
                searcher = pipeline.create_searcher(
                    project.runs.get_latest_run_id(), progress, should_mark_forms=False
                )
                pipeline.task = replace(pipeline.task, imported_pairs=frozenset(), labels=Labels())
                [ranking] = deque(pipeline.iter_rankings(searcher, progress), maxlen=1)
        except UserError as error:
            yield EvaluationResult(options, None, error_message=str(error))
        else:
            metrics = _compute_metrics(project, chain.from_iterable(ranking.values()), gold)
            error_message = next(iter(searcher.failure_counts), "") if searcher else ""
            yield EvaluationResult(options, metrics, searcher.search_count if searcher else 0, error_message)


def fit_weights(datasets: Sequence[tuple[Project, Path]], progress: Progress) -> ModelWeights:
    """Return the bundled weights fine-tuned on `datasets`, each a project and the path of its gold sheet.

    Searches are made as in a real run. Raises UserError if a search fails, or if a sheet covers less than
    half of its project's short forms or matches no candidate.
    """
    examples = []
    bundled_weights = load_weights()
    for project, path in datasets:
        gold = read_gold_pairs(project, path, progress)
        with open_method_sources(project, LinkOptions(), progress) as sources:
            pipeline = LinkPipeline(project, LinkOptions(), sources)
            # Training assumes that a short form missing from the sheet has no long form.
            if 2 * len({short_form for short_form, _ in gold}) < len(pipeline.short_form_ids):
                raise UserError(
                    f"{path.name} must give the right pairs of the whole list, and lacks most of it."
                )
            task = replace(
                pipeline.task, imported_pairs=frozenset(), labels=Labels(), weights=bundled_weights
            )
            searcher = pipeline.create_searcher(
                project.runs.get_latest_run_id(), progress, should_mark_forms=False
            )
            examples += build_training_examples(task, searcher, gold, progress)
            if searcher and searcher.failure_counts:
                raise UserError(
                    f"Some searches failed, so no weights were fitted. {next(iter(searcher.failure_counts))}"
                )
        if not examples[-1].labels.any():
            raise UserError(f"None of the pairs in {path.name} has its long form in the project.")
    return train_weights(examples, progress, bundled_weights)


def _compute_metrics(
    project: Project, candidates: Iterable[Candidate], gold: Sequence[Pair]
) -> RankingMetrics:
    """Return the accuracy of `candidates`, given best first, over all of the project's short forms.

    A long form that is in neither the list nor `gold` is skipped, since `gold` cannot judge it.
    """
    gold = [(short_form, long_form.casefold()) for short_form, long_form in gold]
    known_long_forms = {long_form.casefold() for long_form in project.forms.get_active_texts(FormKind.LONG)}
    known_long_forms.update(long_form for _, long_form in gold)
    ranking: dict[str, list[tuple[str, float | None]]] = {
        short_form: [] for short_form in project.forms.get_active_texts(FormKind.SHORT)
    }
    for candidate in candidates:
        long_form = candidate.long_form.casefold()
        if long_form in known_long_forms:
            ranking.setdefault(candidate.short_form, []).append((long_form, candidate.confidence))
    return evaluate_ranking(ranking, gold)
