"""Tests for the `themes`, `attributes` and `demand` commands."""

import json

import pytest
from click.testing import CliRunner

from sflink_gui.cli.main import sflink
from tests.support.mining_projects import LARGE_LIST_ROWS, create_mining_project, write_search_log


@pytest.fixture
def project_path(tmp_path):
    """The path of a closed project with the default mining rows."""
    with create_mining_project(tmp_path) as mining_project:
        return mining_project.path


def invoke_cli(*arguments):
    """Invoke sflink in this process and return the click result."""
    return CliRunner().invoke(sflink, list(map(str, arguments)), catch_exceptions=False)


def test_themes_prints_json_or_csv_for_selected_column(project_path):
    assert json.loads(invoke_cli("themes", project_path, "--json").stdout) == [
        {"terms": ["public", "library"], "support": 3, "label": "Public Library"},
        {"terms": ["art", "museum"], "support": 2, "label": "Art Museum"},
    ]
    desk_result = invoke_cli("themes", project_path, "--column", "Desk", "--min-support", 3)
    assert desk_result.stdout == "terms,support,label\nrare books,3,Rare books\n"


def test_themes_omits_phrases_below_min_support_and_sorts_by_support(tmp_path):
    with create_mining_project(tmp_path, LARGE_LIST_ROWS) as project:
        path = project.path
    themes = json.loads(invoke_cli("themes", path, "--json").stdout)
    assert [theme["label"] for theme in themes] == ["National", "Journal … Law", "Public Library"]
    assert "“tax” is in no theme" in invoke_cli("themes", path, "--query", "tax").stderr


def test_themes_query_supports_strong_weak_and_row_matching(project_path):
    strong_result = invoke_cli("themes", project_path, "--query", "art zoo", "--json")
    assert (json.loads(strong_result.stdout), "“zoo” is in no theme" in strong_result.stderr) == ([], True)
    weak_result = invoke_cli("themes", project_path, "--query", "art museum library", "--weak", "--json")
    assert [(theme["label"], theme["index"]) for theme in json.loads(weak_result.stdout)] == [
        ("Art Museum", 1),
        ("Public Library", 0.5),
    ]
    rows_result = invoke_cli("themes", project_path, "--query", "art", "--rows")
    assert rows_result.stdout == "text,index\nDent Art Museum,0.5\nEly Museum of Art,0.5\n"
    assert invoke_cli("themes", project_path, "--rows").exit_code == 2


@pytest.mark.parametrize("seeds", [["--seed", "parking", "--seed", "fines"], ["--seed", "parking", "fines"]])
def test_attributes_ranks_from_seeds_and_reports_missing_seed(tmp_path, seeds):
    instances_path = write_search_log(tmp_path, ["APL", "BPL", "CPL"], "class.txt")
    result = invoke_cli(
        "attributes", write_search_log(tmp_path), "--instances", instances_path, *seeds, "--top", 2, "--json"
    )
    records = json.loads(result.stdout)
    assert [(record["attribute"], record["score"]) for record in records] == [
        ("opening hours", 0.5),
        ("parking", 0.5),
    ]
    assert "The seed “fines” never occurs" in result.stderr


def test_demand_counts_searches_per_short_form(project_path, tmp_path):
    log_path = write_search_log(tmp_path, ["7;fz tickets", "2;apl"])
    result = invoke_cli("demand", project_path, log_path, "--query-column", 2, "--count-column", 1)
    assert result.stdout == "short_form,searches\nFZ,7\nAPL,2\n"
