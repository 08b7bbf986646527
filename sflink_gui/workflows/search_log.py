"""Mining of a catalogue's search log, and of the snippets of accepted pairs."""

import heapq
from collections.abc import Sequence
from pathlib import Path

from sflink_gui.domain.attributes import AttributeRanking, LinkPattern, LogColumns, LogTotals, QueryLog
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.exporters.delimited import write_csv_file
from sflink_gui.mining.acronyms import SearchedAcronym, find_acronyms_in_queries
from sflink_gui.mining.attributes import rank_attributes
from sflink_gui.mining.link_patterns import induce_link_patterns
from sflink_gui.mining.search_counts import count_short_form_searches
from sflink_gui.readers.query_log import QUERY_LOG_SUFFIXES, read_instances, read_query_log
from sflink_gui.storage.search_log import SearchLogRepository
from sflink_gui.storage.themes import ThemeRepository
from sflink_gui.text.tokenization import tokenize_text
from sflink_gui.workflows import overwrite_protection
from sflink_gui.workflows.evidence import get_accepted_pair_hits
from sflink_gui.workflows.project import Project

__all__ = ["QUERY_LOG_SUFFIXES", "SearchedAcronym", "rank_attributes", "read_instances", "read_query_log"]

MAX_PATTERN_TRAINING_PAIRS = 500
MAX_TOP_QUERIES = 1_000
MAX_PROSE_SNIPPETS = 15_000
_ATTRIBUTE_CSV_HEADER = ("rank", "attribute", "score", "instances", "searches", "seed")


def import_search_log(project: Project, path: Path, columns: LogColumns, progress: Progress) -> QueryLog:
    """Read the log at `path`, save its counts in the project, and return it. Its queries are not saved."""
    log = read_query_log(path, columns, progress)
    save_imported_log(project, path, log, progress)
    return log


def save_imported_log(project: Project, path: Path, log: QueryLog, progress: Progress) -> None:
    """Save the counts of `log`, and register its file `path` so that no export overwrites it."""
    save_search_counts(project, log, progress)
    overwrite_protection.register_imported_file(project, path)


def save_search_counts(project: Project, log: QueryLog, progress: Progress) -> None:
    """Save the totals of `log` and each active short form's search count, replacing an earlier log's."""
    ids_by_short_form = {form.text: form.id for form in project.forms.get_active_forms(FormKind.SHORT)}
    snippets = project.searches.sample_snippets(MAX_PROSE_SNIPPETS)
    counts_by_short_form = count_short_form_searches(
        log.counts_by_query, ids_by_short_form, snippets, progress
    )
    counts_by_id = {
        ids_by_short_form[short_form]: count for short_form, count in counts_by_short_form.items()
    }
    totals = LogTotals(log.name, sum(log.counts_by_query.values()), len(log.counts_by_query))
    SearchLogRepository(project.db).save_totals(totals, counts_by_id)


def clear_search_log(project: Project) -> None:
    """Delete everything saved from the search log: its totals, search counts and attribute ranking."""
    SearchLogRepository(project.db).clear_search_log()


def get_log_totals(project: Project) -> LogTotals | None:
    """Return the imported log's name and totals, or None if no log is imported."""
    return SearchLogRepository(project.db).get_totals()


def get_search_counts(project: Project) -> list[tuple[str, int]]:
    """Return (short form, search count) for the active short forms in the log, highest count first."""
    return SearchLogRepository(project.db).get_search_counts()


def find_searched_acronyms(project: Project, log: QueryLog, progress: Progress) -> list[SearchedAcronym]:
    """Return the acronyms in the queries of `log`, whether or not the list has them. Nothing is saved."""
    snippets = project.searches.sample_snippets(MAX_PROSE_SNIPPETS)
    return find_acronyms_in_queries(log.counts_by_query, snippets, progress)


def filter_acronyms_not_in_list(
    project: Project, acronyms: Sequence[SearchedAcronym]
) -> list[SearchedAcronym]:
    """Return the `acronyms` that are not active short forms, ignoring case and dots as search counts do."""
    if not acronyms:
        return []
    tokenized_short_forms = set(map(tokenize_text, project.forms.get_active_texts(FormKind.SHORT)))
    return [acronym for acronym in acronyms if tokenize_text(acronym.short_form) not in tokenized_short_forms]


def get_top_queries(log: QueryLog) -> list[tuple[str, int]]:
    """Return up to MAX_TOP_QUERIES (query, count) pairs, by descending count and then by text."""
    counts = log.counts_by_query
    top_queries = heapq.nsmallest(MAX_TOP_QUERIES, counts, key=lambda query: (-counts[query], query))
    return [(query, counts[query]) for query in top_queries]


def get_accepted_instances(project: Project) -> list[str]:
    """Return both forms of each accepted pair, since patrons type either. Raise UserError for no pairs."""
    links = project.export_queries.get_links([DecisionStatus.ACCEPTED])
    if not links:
        raise UserError("No mapping is accepted yet. Accept some, or take the class from a theme or a file.")
    return [form for link in links for form in (link.short_form, link.long_form)]


def get_theme_instances(project: Project, theme_id: int) -> list[str]:
    """Return the short and long forms of the theme's rows and of its accepted pairs."""
    return ThemeRepository(project.db).get_theme_forms(theme_id)


def save_attribute_ranking(project: Project, ranking: AttributeRanking) -> None:
    """Save `ranking` in the project, replacing any earlier one."""
    SearchLogRepository(project.db).save_attribute_ranking(ranking)


def load_attribute_ranking(project: Project) -> AttributeRanking | None:
    """Return the attribute ranking saved in the project, or None if there is none."""
    return SearchLogRepository(project.db).get_attribute_ranking()


def export_attributes(project: Project, ranking: AttributeRanking, path: Path) -> int:
    """Write the shareable attributes of `ranking` to `path` as CSV, and return how many were written."""
    overwrite_protection.check_output_path(project, path, Progress())
    rows: Sequence[Sequence[object]] = [
        (
            rank,
            attribute.text,
            round(attribute.score, 4),
            attribute.instance_count,
            attribute.search_count,
            "yes" if attribute.is_seed else "",
        )
        for rank, attribute in enumerate(ranking.attributes, 1)
        if attribute.is_shareable
    ]
    write_csv_file(path, _ATTRIBUTE_CSV_HEADER, rows)
    return len(rows)


def find_link_patterns(project: Project) -> list[LinkPattern]:
    """Induce the text patterns that join short and long forms, from the snippets of accepted pairs."""
    return induce_link_patterns(get_accepted_pair_hits(project, MAX_PATTERN_TRAINING_PAIRS))
