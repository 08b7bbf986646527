"""Tests of the accuracy metrics."""

import random
import runpy
from dataclasses import asdict

import pytest

from sflink_gui.linking.metrics import RankingMetrics, evaluate_ranking
from tests.benchmarks.datasets import load_dataset


def test_evaluate_ranking_matches_worked_example():
    gold = [("A", "alpha"), ("A", "Aleph"), ("B", "beta"), ("C", "gamma")]
    ranking = {
        "A": [("Alpha", 0.95), ("x", 0.1), ("aleph", 0.1)],
        "B": [("x", None), ("beta", None)],
        "D": [("x", 0.99)],
        "E": [],
    }
    assert asdict(evaluate_ranking(ranking, gold)) == pytest.approx(
        asdict(RankingMetrics(1 / 3, 2 / 3, ((1 + 2 / 3) / 2 + 1 / 2) / 3, 1 / 2, 1 / 3, 2 / 4))
    )


def test_evaluate_ranking_returns_zeros_for_empty_input():
    assert evaluate_ranking({}, []) == RankingMetrics(0, 0, 0, 0, 0, 0)


def test_evaluate_ranking_matches_benchmark_scorer(shared_directory):
    venues = load_dataset("venues")
    rng = random.Random(0)
    ranking = {
        short_form: [(long_form, rng.uniform(0.3, 1)) for long_form in rng.sample(venues.long_forms, 11)]
        for short_form in venues.short_forms
    }
    for short_form, long_form in sorted(venues.gold):
        ranking[short_form].insert(rng.choice([0, 0, 1, 5, 11]), (long_form.upper(), rng.uniform(0.3, 1)))
    rows = [
        {"short_form": short_form, "long_form": long_form, "rank": rank, "confidence": confidence}
        for short_form, candidates in ranking.items()
        for rank, (long_form, confidence) in enumerate(candidates, 1)
    ]
    scorer = runpy.run_path(shared_directory / "score.py")
    data_directory = shared_directory / "data" / "venues"
    expected = scorer["score"](rows, data_directory) | {"all_rows": scorer["all_rows"](rows, data_directory)}
    assert asdict(evaluate_ranking(ranking, venues.gold)) == pytest.approx(expected, abs=0.001)
