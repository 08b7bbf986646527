"""The accuracy of a ranking against gold pairs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, Pair

RANK_CUTOFF = 10
MIN_PREDICTION_CONFIDENCE = 0.5


@dataclass(frozen=True, slots=True)
class RankingMetrics:
    """The accuracy figures of one ranking, each from 0 to 1. The command line prints the field names."""

    # Means over the short forms that have a gold long form.
    top1: float
    recall10: float
    ranked_precision: float
    # The precision of first candidates from AUTO_ACCEPT_THRESHOLD up, with or without a gold long form.
    sure_precision: float
    # The correct ones of those candidates, as a fraction of the short forms that have a gold long form.
    sure_coverage: float
    # Accuracy over all short forms, predicting the first candidate from MIN_PREDICTION_CONFIDENCE up and
    # otherwise no long form.
    all_rows: float


def evaluate_ranking(
    ranking: Mapping[str, Sequence[tuple[str, float | None]]], gold: Iterable[Pair]
) -> RankingMetrics:
    """Return the accuracy of `ranking` against the `gold` pairs, ignoring the case of long forms.

    `ranking` maps every short form to its (long form, confidence) candidates, best first.
    """
    gold_by_short_form: dict[str, set[str]] = {}
    for short_form, long_form in gold:
        gold_by_short_form.setdefault(short_form, set()).add(long_form.casefold())

    top1_sum = recall_sum = precision_sum = 0.0
    for short_form, gold_long_forms in gold_by_short_form.items():
        long_forms = list(dict.fromkeys(form.casefold() for form, _ in ranking.get(short_form, ())))
        correct_ranks = [
            rank for rank, long_form in enumerate(long_forms[:RANK_CUTOFF], 1) if long_form in gold_long_forms
        ]
        top1_sum += 1 in correct_ranks
        recall_sum += len(correct_ranks) / len(gold_long_forms)
        precisions = (correct_count / rank for correct_count, rank in enumerate(correct_ranks, 1))
        precision_sum += sum(precisions) / len(gold_long_forms)

    high_confidence_outcomes = []
    correct_prediction_count = 0
    for short_form, candidates in ranking.items():
        long_form, confidence = candidates[0] if candidates else ("", None)
        is_correct = long_form.casefold() in gold_by_short_form.get(short_form, ())
        if (confidence or 0) >= AUTO_ACCEPT_THRESHOLD:
            high_confidence_outcomes.append(is_correct)
        if (confidence or 0) >= MIN_PREDICTION_CONFIDENCE:
            correct_prediction_count += is_correct
        else:
            correct_prediction_count += short_form not in gold_by_short_form

    gold_count = max(len(gold_by_short_form), 1)
    return RankingMetrics(
        top1=top1_sum / gold_count,
        recall10=recall_sum / gold_count,
        ranked_precision=precision_sum / gold_count,
        sure_precision=sum(high_confidence_outcomes) / max(len(high_confidence_outcomes), 1),
        sure_coverage=sum(high_confidence_outcomes) / gold_count,
        all_rows=correct_prediction_count / max(len(ranking), 1),
    )
