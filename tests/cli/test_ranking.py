"""Tests for the `link`, `evaluate` and `weights` commands."""

import csv
import json
import logging
import re
from math import log
from pathlib import Path

import pytest
from click.testing import CliRunner

from sflink_gui.cli import console
from sflink_gui.cli.main import sflink
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.workflows.linking import estimate_search_cost
from sflink_gui.workflows.project import Project
from tests.support.authority_queries import ASSOCIATION_IDENTIFIERS, ASSOCIATION_NAME
from tests.support.cli_runner import invoke_project_command, parse_csv_output
from tests.support.loopback_server import MockResponse
from tests.support.mock_authorities import AUTHORITY_HANDLERS
from tests.support.mock_services import MOCK_PAIRS, SERVICE_HANDLERS, inject_failures
from tests.support.projects import (
    ILL_LONG_FORM,
    import_rows,
    link_project,
)
from tests.support.source_queries import FAKE_API_KEY
from tests.support.synthetic_lists import load_synthetic_dataset


def test_evaluate_scores_latest_run_or_other_methods(run_cli, cli_project):
    Path("gold.csv").write_text(
        f"short_form,long_form\nILL,{ILL_LONG_FORM}\nMARC,Machine-Readable Cataloging\n"
    )
    run_cli("link", "p.sflink", "--method", "count")
    scores = json.loads(run_cli("evaluate", "p.sflink", "gold.csv", "--json").out)
    assert (scores["method"], scores["top1"], scores["calls"]) == ("count", 0.5, 15)
    before = run_cli("candidates", "p.sflink").out
    output = run_cli("evaluate", "p.sflink", "gold.csv", "--method", "all")
    assert {row["method"]: row["top1"] for row in parse_csv_output(output.out)}["combined"] == "1.0"
    assert output.err.startswith("ihf: ")
    assert run_cli("candidates", "p.sflink").out == before


def test_weights_fit_improves_likelihood_and_use_applies_weights(empty_project, tmp_path):
    short_forms, long_forms, gold_pairs = load_synthetic_dataset("tickers")
    import_rows(
        empty_project,
        [*((short_form, "") for short_form in short_forms), *(("", long_form) for long_form in long_forms)],
    )
    gold_path = tmp_path / "gold.csv"
    weights_path = tmp_path / "ours.json"
    with gold_path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("short_form", "long_form"), *sorted(gold_pairs)])

    def run_weights_command(*arguments):
        """Run `sflink weights` and return its exit code."""
        return CliRunner().invoke(sflink, ["weights", *map(str, arguments)]).exit_code

    def compute_gold_log_likelihood():
        """Link the project, and return the log-likelihood of the gold pairs under its confidences."""
        link_project(empty_project)
        rows = csv.DictReader(invoke_project_command(empty_project, "candidates").stdout.splitlines())
        confidences = {(row["short_form"], row["long_form"]): float(row["confidence"]) for row in rows}
        return sum(
            log((confidence if pair in gold_pairs else 1 - confidence) + 1e-4)
            for pair, confidence in confidences.items()
        )

    default_log_likelihood = compute_gold_log_likelihood()
    assert (
        run_weights_command("fit", weights_path, "--on", empty_project.path, gold_path)
        == run_weights_command("use", empty_project.path, weights_path)
        == 0
    )
    assert compute_gold_log_likelihood() > default_log_likelihood
    assert run_weights_command("use", empty_project.path, gold_path) != 0
    assert run_weights_command("use", empty_project.path) == 0
    assert compute_gold_log_likelihood() == default_log_likelihood


all_authorities = pytest.mark.parametrize("kind", AUTHORITY_HANDLERS)


@pytest.fixture
def create_service_project(run_cli):
    """A function that creates a project with one service, and returns a runner of commands on it."""

    def create_project(name, kind, url, **settings):
        with Path("list.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("Acronym", "Name"), *zip(MOCK_PAIRS, sorted(MOCK_PAIRS.values()), strict=True)]
            )
        run_cli("import", name, "list.csv", "--unpaired")
        options = [f"--set={setting}={value}" for setting, value in {"rate": 200, **settings}.items()]
        run_cli("source", "add", name, kind, "--url", url, *options)
        return lambda command, *arguments, **keywords: run_cli(*command.split(), name, *arguments, **keywords)

    return create_project


@pytest.fixture
def create_authority_project(run_cli, start_server):
    """A function that creates a project of short forms with one authority, and returns (server, runner)."""

    def create_project(kind):
        server = start_server(AUTHORITY_HANDLERS[kind])
        Path("list.csv").write_text("Acronym\nRLA\nOOL\nZCI\nQQQ\n")
        run_cli("import", "p.sflink", "list.csv")
        run_cli("source", "add", "p.sflink", kind, "--url", server.url, "--set=rate=500")
        return server, lambda command, *arguments, **keywords: run_cli(
            command, "p.sflink", *arguments, **keywords
        )

    return create_project


def get_top_candidates(run):
    return {
        row["short_form"]: row["long_form"]
        for row in parse_csv_output(run("candidates").out)
        if row["rank"] == "1"
    }


@pytest.mark.parametrize("method", ["count", "combined"])
def test_link_finds_pairs_through_real_server(create_service_project, real_service, method):
    run = create_service_project("p.sflink", real_service.kind, real_service.url, **real_service.settings)
    assert "works" in run("source test").out
    assert json.loads(run("link", "--method", method, "--json").out)["failed"] == 0
    assert get_top_candidates(run) == MOCK_PAIRS
    evidence = json.loads(run("evidence", "ILL", "interlibrary loan", "--json").out)
    assert any("interlibrary loan (ILL)" in hit["snippet"] and hit["url"] for hit in evidence)
    assert json.loads(run("link", "--method", method, "--json").out)["calls"] == 0


@pytest.mark.parametrize("method", ["count", "combined"])
@pytest.mark.parametrize("kind", ["wikipedia", "solr"])
def test_link_ranking_is_unaffected_by_transient_failures(
    create_service_project, start_server, no_backoff, kind, method
):
    reliable_server = start_server(SERVICE_HANDLERS[kind])
    flaky_server = start_server(inject_failures(SERVICE_HANDLERS[kind]))
    rankings = []
    for name, server in {"clean.sflink": reliable_server, "faulty.sflink": flaky_server}.items():
        run = create_service_project(name, kind, f"{server.url}/books")
        run("link", "--method", method)
        assert get_top_candidates(run) == MOCK_PAIRS
        rankings.append(run("candidates").out)
    assert rankings[0] == rankings[1]
    assert len(flaky_server.requests) > len(reliable_server.requests)
    assert min(flaky_server.request_intervals_seconds) >= 1 / 200


def test_link_resends_only_failed_searches(create_service_project, start_server, no_backoff):
    server = start_server(
        lambda request: (
            MockResponse("", 500) if "DOI" in request.target else SERVICE_HANDLERS["europepmc"](request)
        )
    )
    run = create_service_project("p.sflink", "europepmc", server.url)
    assert json.loads(run("link", "--method", "count", "--json", status=3).out)["failed"] == 1
    server.handler = SERVICE_HANDLERS["europepmc"]
    server.requests = []
    run("link", "--method", "count")
    assert [request.params["query"] for request in server.requests] == ['TITLE_ABS:"DOI"']


@pytest.mark.parametrize("is_terminal", [False, True])
def test_link_prints_retry_after_wait(create_service_project, start_server, monkeypatch, is_terminal):
    monkeypatch.setattr(console, "LONG_WAIT_SECONDS", 0)
    monkeypatch.setattr(console, "_is_stderr_terminal", lambda: is_terminal)
    throttled_responses = [MockResponse("", 429, {"Retry-After": 2})]
    server = start_server(
        lambda request: throttled_responses.pop() if throttled_responses else SERVICE_HANDLERS["ror"](request)
    )
    stderr = create_service_project("p.sflink", "ror", server.url)("link", "--method", "count").err
    if is_terminal:
        assert re.search(
            r"ROR asked us to wait. Trying again in \d seconds?. Searching: 0 of \d+ *\r", stderr
        )
    else:
        assert len(re.findall(r"ROR asked us to wait. Trying again in \d seconds?.\n", stderr)) == 1


def test_key_is_redacted_from_files_logs_and_output(
    create_service_project, start_server, no_backoff, monkeypatch, caplog, isolated_home_directory
):
    def handle_request(request):
        if "DOI" in request.target:
            return MockResponse({"error": f"Cannot do {request.target} with {FAKE_API_KEY}"}, 400)
        response = SERVICE_HANDLERS["serpapi"](request)
        for page in response["organic_results"]:
            page["snippet"] += f" {FAKE_API_KEY}"
            page["link"] += request.target
        return response

    caplog.set_level(logging.DEBUG)
    server = start_server(handle_request)
    monkeypatch.setenv("SFLINK_SERPAPI_KEY", FAKE_API_KEY)
    monkeypatch.setenv("SFLINK_SERPAPI_KEY_URL", server.url)
    run = create_service_project("p.sflink", "serpapi", server.url)
    outputs = [run("link", status=3), run("decide", "ILL", "interlibrary loan", "accept")]
    outputs += [run("export", "out.csv"), run("source list"), run("evidence", "ILL", "interlibrary loan")]
    server.handler = lambda request: MockResponse({"error": f"Invalid key {FAKE_API_KEY}"}, 401)
    outputs += [run("source test", status=1), run("link", status=3)]
    files = [
        path.read_bytes()
        for home in (Path(), isolated_home_directory)
        for path in home.rglob("*")
        if path.is_file()
    ]
    assert server.requests[0].params["api_key"] == FAKE_API_KEY and "Invalid key [key]" in outputs[-1].err
    assert FAKE_API_KEY[-10:] not in f"{outputs} {caplog.text} {files}"


def test_unapproved_service_receives_no_request(create_service_project, start_server, monkeypatch, tmp_path):
    server = start_server(SERVICE_HANDLERS["wikipedia"])
    run = create_service_project("p.sflink", "wikipedia", server.url)
    monkeypatch.setenv("SFLINK_HOME", str(tmp_path / "another computer"))
    run("source list")
    run("source test", status=1)
    assert server.url in run("link", status=1).err
    assert not server.requests


@all_authorities
def test_authority_records_become_candidates_and_marc_records(create_authority_project, kind):
    server, run = create_authority_project(kind)
    with Project.open(Path("p.sflink")) as project:
        cost = estimate_search_cost(project, LinkOptions())
    assert not server.requests
    assert (
        len(server.requests)
        <= json.loads(run("link", "--json").out)["calls"]
        == cost.call_count
        >= len(server.requests)
    )
    [row] = [row for row in parse_csv_output(run("candidates").out) if row["long_form"] == ASSOCIATION_NAME]
    assert row["origin"] == cost.service_names[0] and row["identifier"].startswith(
        ASSOCIATION_IDENTIFIERS[kind]
    )
    server.requests.clear()
    assert json.loads(run("link", "--json").out)["calls"] == len(server.requests) == 0
    run("decide", "RLA", ASSOCIATION_NAME, "accept")
    run("decide", "OOL", "Ruritania. Office of Loans", "accept")
    run("export", "out.mrc")
    data = Path("out.mrc").read_bytes()
    assert (
        ASSOCIATION_IDENTIFIERS[kind].partition(":")[2].encode() in data
        and b"2 \x1faLibrary Association of" in data
    )
    assert (b"1 \x1faRuritania.\x1fbOffice of Loans" in data) == (kind == "loc")


@all_authorities
@pytest.mark.parametrize("method", ["combined", "count"])
def test_link_budget_counts_every_authority_request(create_authority_project, kind, method):
    server, run = create_authority_project(kind)
    run("link", "--method", method, "--budget", "3")
    assert 0 < len(server.requests) <= 3


@all_authorities
def test_link_reports_failed_lookup_and_resends_only_it(create_authority_project, no_backoff, kind):
    server, run = create_authority_project(kind)
    server.handler = lambda request: (
        MockResponse("", 500) if "rla" in request.target.lower() else AUTHORITY_HANDLERS[kind](request)
    )
    assert "1 search failed" in run("link", status=3).err
    assert [count for state, count in json.loads(run("status", "--json").out).items() if "fail" in state] == [
        1
    ]
    server.handler = AUTHORITY_HANDLERS[kind]
    server.requests = []
    run("link")
    assert not any("ool" in request.target.lower() for request in server.requests)
    assert ASSOCIATION_NAME in run("candidates").out
