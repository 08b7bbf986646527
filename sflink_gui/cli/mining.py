"""Commands that mine the list for themes, and a search log for attributes and search counts."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import click

from sflink_gui.cli.console import (
    PATH_TYPE,
    create_progress,
    json_option,
    open_project,
    print_csv,
    print_json,
    print_message,
    project_argument,
)
from sflink_gui.domain.attributes import LogColumns, SimilarityMeasure
from sflink_gui.domain.themes import ThemeMatchMode, ThemeSettings

_log_argument = click.argument("log_path", metavar="LOG", type=PATH_TYPE)
_query_column_option = click.option("--query-column", metavar="COLUMN", help="A header, or a number from 1.")
_count_column_option = click.option("--count-column", metavar="COLUMN", help="Likewise, or '' for none.")


@click.command("themes")
@project_argument
@click.option("--min-support", type=click.IntRange(1, 10**9), metavar="N", help="The fewest rows in a theme.")
@click.option("--column", default="", metavar="HEADER", help="Mine this column, not the long forms.")
@click.option("--query", metavar="WORDS", help="Only the themes that match, best first.")
@click.option("--weak", "is_weak_match", is_flag=True, help="Match any of the words, not all.")
@click.option(
    "--rows", "should_rank_rows", is_flag=True, help="Rank the list's rows for the query, not its themes."
)
@json_option
def list_themes(
    project_path: Path,
    min_support: int | None,
    column: str,
    query: str | None,
    is_weak_match: bool,
    should_rank_rows: bool,
    as_json: bool,
) -> None:
    """Print the sets of words that many rows share, largest first."""
    from sflink_gui.workflows.themes import find_themes, query_themes

    if query is None and (is_weak_match or should_rank_rows):
        raise click.UsageError("--weak and --rows go with --query.")
    project = open_project(project_path)
    overview = find_themes(project, ThemeSettings(column, min_support), create_progress())
    if not overview.is_complete:
        print_message(
            "Near-identical rows have too many words in common to list every theme. Some are left out."
        )
    # The overview also has phrases below `min_support`, which only the window displays.
    records_by_theme_id = {
        theme.id: {"terms": list(theme.terms), "support": theme.support, "label": theme.label}
        for theme in overview.themes
        if theme.support >= overview.min_support
    }
    if not records_by_theme_id:
        print_message(f"No word is in {overview.min_support:,} or more rows.")
    if query is None:
        _print_records(["terms", "support", "label"], list(records_by_theme_id.values()), as_json)
        return

    match_mode = ThemeMatchMode.WEAK if is_weak_match else ThemeMatchMode.STRONG
    result = query_themes(project, query, match_mode, overview.min_support)
    for word in result.unknown_words:
        print_message(f"“{word}” is in no theme.")
    if not result.scores_by_theme_id and not is_weak_match:
        print_message("No theme has all of these words. Add --weak to match any of them.")
    if should_rank_rows:
        row_records = [{"text": row.text, "index": round(row.score, 6)} for row in result.rows]
        _print_records(["text", "index"], row_records, as_json)
    else:
        theme_records = [
            records_by_theme_id[theme_id] | {"index": round(score, 6)}
            for theme_id, score in result.scores_by_theme_id.items()
        ]
        _print_records(["terms", "support", "label", "index"], theme_records, as_json)


@click.command("attributes")
@_log_argument
@click.argument("extra_seeds", nargs=-1, metavar="")  # so that one --seed can be followed by several values
@click.option(
    "--instances",
    "instances_path",
    type=PATH_TYPE,
    required=True,
    metavar="FILE",
    help="The class, one instance a line.",
)
@click.option("--seed", "seeds", multiple=True, required=True, metavar="TEXT...", help="Known attributes.")
@click.option(
    "--measure",
    type=click.Choice([measure.value for measure in SimilarityMeasure]),
    default=SimilarityMeasure.JENSEN_SHANNON.value,
)
@click.option("--top", "max_count", type=click.IntRange(1, 10**9), metavar="N", help="Print only the best N.")
@_query_column_option
@_count_column_option
@json_option
def list_attributes(
    log_path: Path,
    extra_seeds: tuple[str, ...],
    instances_path: Path,
    seeds: tuple[str, ...],
    measure: str,
    max_count: int | None,
    query_column: str | None,
    count_column: str | None,
    as_json: bool,
) -> None:
    """Rank what people ask about a class of things, from a search log and a few seeds."""
    from sflink_gui.workflows.search_log import rank_attributes, read_instances, read_query_log

    instances = read_instances(instances_path, create_progress())
    query_log = read_query_log(log_path, LogColumns(query_column, count_column), create_progress())
    ranking = rank_attributes(
        query_log.counts_by_query,
        instances,
        seeds + extra_seeds,
        SimilarityMeasure(measure),
        create_progress(),
    )
    for seed in ranking.missing_seeds:
        print_message(f"The seed “{seed}” never occurs in a search together with an instance.")
    header = ["attribute", "score", "instances", "searches", "seed"]
    rows = (
        (
            attribute.text,
            round(attribute.score, 6),
            attribute.instance_count,
            attribute.search_count,
            attribute.is_seed,
        )
        for attribute in islice(ranking.attributes, max_count)
    )
    _print_records(header, [dict(zip(header, row, strict=True)) for row in rows], as_json)


@click.command("demand")
@project_argument
@_log_argument
@_query_column_option
@_count_column_option
@json_option
def count_searches(
    project_path: Path, log_path: Path, query_column: str | None, count_column: str | None, as_json: bool
) -> None:
    """Count the searches for each short form in a log. The project keeps only the totals."""
    from sflink_gui.workflows import search_log

    project = open_project(project_path)
    search_log.import_search_log(project, log_path, LogColumns(query_column, count_column), create_progress())
    records = [
        {"short_form": short_form, "searches": search_count}
        for short_form, search_count in search_log.get_search_counts(project)
    ]
    _print_records(["short_form", "searches"], records, as_json)


def _print_records(header: Sequence[str], records: Sequence[Mapping[str, object]], as_json: bool) -> None:
    """Print `records` to stdout as JSON, or as CSV under `header` with list values joined by spaces."""
    if as_json:
        print_json(records)
        return
    rows = (
        [" ".join(value) if isinstance(value, list) else value for value in record.values()]
        for record in records
    )
    print_csv(header, rows)


COMMANDS = (list_themes, list_attributes, count_searches)
