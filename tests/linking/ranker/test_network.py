"""Tests of the bundled weights, and of competition between pairs."""

import numpy as np
import pytest

from sflink_gui.domain.candidates import CandidateFlags, Labels
from sflink_gui.linking.ranker.features import PAIR_FEATURE_SIGNS
from sflink_gui.linking.ranker.network import COMPETITION_FEATURE_SIGNS, RankingNetwork
from tests.support.default_linker import DEFAULT_WEIGHTS, get_candidate
from tests.support.imported_pairs import link_imported_pairs


def test_bundled_weights_match_current_features_and_signs():
    for name, signs in ("pair", PAIR_FEATURE_SIGNS), ("rivalry", COMPETITION_FEATURE_SIGNS):
        assert [*DEFAULT_WEIGHTS[name]] == [*signs]
        network = RankingNetwork.from_weights(DEFAULT_WEIGHTS, name, signs)
        assert (np.vstack([network.linear_weights, network.hidden_weights.T]) * [*signs.values()] >= 0).all()
        assert (network.output_weights > 0).all()


@pytest.mark.parametrize("accepted_pairs", [set(), {("R/R", "Reading Room")}])
def test_competition_allows_several_imported_short_forms_per_long_form(accepted_pairs):
    imported_pairs = [("RR", "Reading Room"), ("R/R", "Reading Room"), ("RR", "Rapid Reserve")]
    ranking = link_imported_pairs(imported_pairs, labels=Labels(accepted_pairs))
    for pair in imported_pairs:
        candidate = get_candidate(ranking, *pair)
        assert (candidate.flags, candidate.competitor_short_form, candidate.confidence > 0.8) == (
            CandidateFlags.NONE,
            "",
            True,
        )
