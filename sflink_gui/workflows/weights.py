"""Loading, validating and saving the default linker's weights, either bundled or specific to a project."""

import json
from pathlib import Path

from sflink_gui.domain.candidates import ModelWeights
from sflink_gui.domain.errors import UserError
from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.runtime.files import replace_atomically
from sflink_gui.workflows.project import Project

CUSTOM_WEIGHTS_SETTING = "weights"
MAX_ABSOLUTE_WEIGHT = 100  # larger than any weight that training produces


def load_weights(project: Project | None = None) -> ModelWeights:
    """Return the project's custom weights if it has any valid for this release, or else the bundled ones."""
    custom_json = project.settings.get_value(CUSTOM_WEIGHTS_SETTING) if project else None
    if custom_json and (custom_weights := _parse_weights(custom_json)):
        return custom_weights
    bundled_weights: ModelWeights = json.loads(get_resource_path("weights.json").read_text(encoding="utf-8"))
    return bundled_weights


def set_project_weights(project: Project, path: Path | None) -> None:
    """Store the weights in the file at `path` in the project, or revert to the bundled ones if it is None.

    Raises UserError if the file has no weights that are valid for this release.
    """
    weights = _parse_weights(path.read_bytes()) if path else None
    if path and not weights:
        raise UserError(f"{path.name} holds no weights for this release. Make it with `sflink weights fit`.")
    project.settings.set_value(CUSTOM_WEIGHTS_SETTING, json.dumps(weights) if weights else "")


def check_weights_output_path(path: Path) -> None:
    """Raise UserError if `path` exists and is not a weights file of any release."""
    if not path.exists():
        return
    content = path.read_bytes()
    if b'"pair": {' not in content or b'"rivalry": {' not in content:
        raise UserError(f"{path.name} exists, and is no file of weights. Choose another name.")


def save_weights(weights: ModelWeights, path: Path) -> None:
    """Write `weights` atomically to `path` as JSON. Raises UserError if another kind of file is there."""
    check_weights_output_path(path)
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")


def _parse_weights(json_text: str | bytes) -> ModelWeights | None:
    """Return the weights in `json_text`, or None if they are malformed, too large or for other features."""
    from sflink_gui.linking.ranker.features import PAIR_FEATURE_SIGNS
    from sflink_gui.linking.ranker.network import COMPETITION_FEATURE_SIGNS

    features_by_network = {"pair": {*PAIR_FEATURE_SIGNS}, "rivalry": {*COMPETITION_FEATURE_SIGNS}}
    try:
        weights: ModelWeights = json.loads(json_text)
        # A key is a network's name, or "<network> unit <n>" for a hidden unit, which has an output weight.
        is_valid = features_by_network.keys() <= weights.keys() and all(
            unit_weights.keys() == features_by_network[key.split()[0]] | ({"output"} if " " in key else set())
            and all(abs(weight) <= MAX_ABSOLUTE_WEIGHT for weight in unit_weights.values())
            for key, unit_weights in weights.items()
        )
    except ValueError, TypeError, AttributeError, LookupError:
        return None
    return weights if is_valid else None
