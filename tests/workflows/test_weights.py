"""Tests for loading a weights file, which may have been edited."""

import json

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.workflows import ranking
from sflink_gui.workflows.weights import MAX_ABSOLUTE_WEIGHT, load_weights, set_project_weights
from tests.support.projects import import_unpaired_lists, link_project


@pytest.mark.parametrize("weight", [1e300, 10**400, float("nan"), "1"], ids=["large", "huge", "nan", "text"])
def test_set_project_weights_rejects_invalid_weight(empty_project, tmp_path, weight):
    weights = load_weights()
    path = tmp_path / "ours.json"
    weights["pair"]["quoted"] = weight
    path.write_text(json.dumps(weights))
    with pytest.raises(UserError, match="holds no weights"):
        set_project_weights(empty_project, path)


def test_max_absolute_weights_give_valid_probabilities(empty_project, tmp_path):
    weights = load_weights()
    path = tmp_path / "ours.json"
    path.write_text(
        json.dumps(
            {
                name: dict.fromkeys(feature_weights, MAX_ABSOLUTE_WEIGHT)
                for name, feature_weights in weights.items()
            }
        )
    )
    import_unpaired_lists(empty_project)
    set_project_weights(empty_project, path)
    link_project(empty_project, "spelling")
    confidences = [pair.confidence for pair in ranking.iter_ranked_pairs(empty_project)]
    assert confidences and all(0 <= confidence <= 1 for confidence in confidences)
