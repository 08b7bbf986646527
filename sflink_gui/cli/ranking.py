"""Commands that run a linker, print or evaluate its ranking, and fit its weights."""

__lazy_modules__ = [
    "sflink_gui.text.cleaning",
    "sflink_gui.workflows",
    "sflink_gui.workflows.evidence",
    "sflink_gui.workflows.weights",
]

from dataclasses import asdict
from pathlib import Path

import click

from sflink_gui.cli.console import (
    PATH_TYPE,
    SEARCH_FAILURE_EXIT_CODE,
    create_progress,
    json_option,
    open_project,
    output_argument,
    print_csv,
    print_json,
    print_message,
    project_argument,
)
from sflink_gui.domain.formatting import format_count, format_duration
from sflink_gui.domain.runs import DEFAULT_METHOD, LinkOptions, RankedPair
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows import decisions, ranking
from sflink_gui.workflows.evidence import get_pair_evidence
from sflink_gui.workflows.weights import check_weights_output_path, save_weights, set_project_weights

EVALUATION_COLUMNS = (
    "method",
    "top1",
    "recall10",
    "ranked_precision",
    "sure_precision",
    "sure_coverage",
    "calls",
    "all_rows",
)

_budget_option = click.option(
    "--budget", type=click.IntRange(0), metavar="CALLS", help="The most searches to use."
)


@click.command()
@project_argument
@click.option("--method", default=DEFAULT_METHOD, metavar="NAME", show_default=True)
@_budget_option
@click.option("--pages", "should_read_pages", is_flag=True, help="Read whole web pages, not snippets.")
@click.option(
    "--fresh", "should_refresh", is_flag=True, help="Search the web again. Old results stay where that fails."
)
@json_option
def link(
    project_path: Path,
    method: str,
    budget: int | None,
    should_read_pages: bool,
    should_refresh: bool,
    as_json: bool,
) -> None:
    """Rank long forms for each short form, using the project's sources.

    Methods: combined, spelling, count, count-forward, count-backward, probing, adaptive,
    planned-probing, schwartz-hearst, ihf and sahami-heilman. Exits with 3 if some searches failed.
    """
    from sflink_gui.workflows import linking

    project = open_project(project_path)
    options = LinkOptions(method, budget, should_read_pages)
    max_cost = linking.estimate_search_cost(project, options)
    if max_cost.call_count:
        service_names = ", ".join(max_cost.service_names)
        print_message(
            f"Up to {format_count(max_cost.call_count, 'call')} to {service_names}: "
            f"about {format_duration(max_cost.duration_seconds)}."
        )
    if should_refresh:
        linking.expire_web_results(project)
    run = linking.run_linker(project, options, create_progress())
    for warning in run.warnings:
        print_message(warning)
    if as_json:
        counts = {"searches": run.search_count, "calls": run.call_count, "failed": run.failed_search_count}
        print_json({"method": method, **counts, "seconds": round(run.duration_seconds, 3)})
    else:
        new_searches = format_count(run.call_count, "new search", "new searches")
        print_message(f"Ranked in {run.duration_seconds:.1f} s, with {new_searches}.")
    if run.failed_search_count:
        qualifier = ", without --fresh," if should_refresh else ""
        print_message(f"Run the same command again{qualifier} to retry the failed searches.")
        click.get_current_context().exit(SEARCH_FAILURE_EXIT_CODE)


@click.command("candidates")
@project_argument
def list_candidates(project_path: Path) -> None:
    """Print the latest ranking as CSV, taking account of decisions made since."""
    project = open_project(project_path)
    ranking.rerank_project(project, create_progress())
    run = ranking.get_latest_run(project)
    if run and run.failed_search_count:
        failed_searches = format_count(run.failed_search_count, "search", "searches")
        print_message(f"{failed_searches} failed in this run, so evidence may be missing.")
    if run and run.is_outdated:
        print_message("An older sflink made this ranking, and may be sure of wrong links. Run “sflink link”.")
    print_csv(RankedPair._fields, map(_build_candidate_row, ranking.iter_ranked_pairs(project)))


def _build_candidate_row(pair: RankedPair) -> list[object]:
    """Return the fields of `pair` in order, with the score and confidence formatted as text for CSV."""
    cells = pair._asdict()
    cells["score"] = f"{pair.score:.6g}"
    cells["confidence"] = "" if pair.confidence is None else f"{pair.confidence:.6f}"
    return list(cells.values())


@click.command("evidence")
@project_argument
@click.argument("short_form", metavar="SHORT")
@click.argument("long_form", metavar="LONG")
@click.option("--search", "should_search", is_flag=True, help="First search for the two forms together.")
@json_option
def show_evidence(
    project_path: Path, short_form: str, long_form: str, should_search: bool, as_json: bool
) -> None:
    """Print the results that counted for a pair."""
    project = open_project(project_path)
    if should_search:
        ranking.search_pair(project, short_form, long_form, create_progress())
    long_form, meaning_uuid = decisions.resolve_meaning(project, short_form, long_form)
    evidence = get_pair_evidence(project, clean_text(short_form), long_form, meaning_uuid)
    for group in evidence.groups:
        if group.error_message:
            print_message(f"The search for “{group.query.label}” failed: {group.error_message}")
    records = [
        {
            "direction": hit.direction,
            "query": hit.query.label,
            **hit.result._asdict(),
            "definition": hit.is_definition,
            "variant": hit.variant,
        }
        for hit in evidence.hits
    ]
    if as_json:
        print_json(records)
    else:
        header = ["direction", "query", "title", "snippet", "url", "source"]
        print_csv(header, ([record[column] for column in header] for record in records))


@click.command()
@project_argument
@click.argument("gold_path", metavar="GOLD", type=PATH_TYPE)
@click.option(
    "--method", "methods", multiple=True, metavar="NAME", help="Try this method, or all. Repeatable."
)
@_budget_option
@json_option
def evaluate(
    project_path: Path, gold_path: Path, methods: tuple[str, ...], budget: int | None, as_json: bool
) -> None:
    """Score the latest run, or other methods, against a sheet of right pairs."""
    from sflink_gui.workflows import evaluation, linking

    project = open_project(project_path)
    gold_pairs = evaluation.read_gold_pairs(project, gold_path, create_progress())
    method_names = (
        linking.LINK_METHODS if "all" in methods else [linking.require_method(name).name for name in methods]
    )
    method_options = [LinkOptions(name, budget) for name in method_names]
    if method_options:
        results = list(evaluation.evaluate_methods(project, gold_pairs, method_options, create_progress()))
    else:
        results = [evaluation.evaluate_latest_run(project, gold_pairs)]
    records = []
    for result in results:
        if result.error_message:
            print_message(f"{result.options.method}: {result.error_message}")
        if result.scores:
            scores = {name: round(value, 3) for name, value in asdict(result.scores).items()}
            records.append({"method": result.options.method, **scores, "calls": result.search_count})
    if as_json:
        print_json(records if method_options else records[0])
    else:
        print_csv(
            EVALUATION_COLUMNS, ([record[column] for column in EVALUATION_COLUMNS] for record in records)
        )


@click.group("weights")
def manage_weights() -> None:
    """Fit the default linker to your own lists."""


@manage_weights.command("fit")
@output_argument
@click.option(
    "--on",
    "training_paths",
    type=(PATH_TYPE, PATH_TYPE),
    multiple=True,
    required=True,
    metavar="PROJECT GOLD",
    help="A project, and a sheet of all its right pairs. May be repeated.",
)
def fit_weights(output_path: Path, training_paths: tuple[tuple[Path, Path], ...]) -> None:
    """Fit weights on gold sheets, and write them to a JSON file."""
    from sflink_gui.workflows import evaluation

    check_weights_output_path(output_path)
    training_sets = [(open_project(project_path), gold_path) for project_path, gold_path in training_paths]
    weights = evaluation.fit_weights(training_sets, create_progress())
    save_weights(weights, output_path)
    print_message(f"Wrote {output_path.name}. `sflink weights use` gives it to a project.")


@manage_weights.command("use")
@project_argument
@click.argument("file", type=PATH_TYPE, required=False)
def use_weights(project_path: Path, file: Path | None) -> None:
    """Rank this project with the weights in FILE or, with no FILE, with the shipped ones."""
    set_project_weights(open_project(project_path), file)
    print_message(f"The project now uses {file.name if file else 'the shipped weights'}. Find links again.")


COMMANDS = (link, list_candidates, show_evidence, evaluate, manage_weights)
