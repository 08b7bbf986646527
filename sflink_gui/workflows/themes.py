"""Mining and querying of a list's themes, and selection of a theme's rows for the queue or an export."""

import hashlib
from collections.abc import Sequence

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.themes import (
    RankedThemeRow,
    TermSet,
    ThemeMatchMode,
    ThemeOverview,
    ThemeQueryResult,
    ThemeSettings,
    ThemeSummary,
    ThemeText,
    extract_terms,
)
from sflink_gui.mining.themes import LABEL_GAP_MARKER, compute_match_index, extract_themes
from sflink_gui.storage.themes import ThemeRepository
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows.project import Project

# Increment this when the same list would get different themes, so that saved ones are mined again.
THEME_MINER_VERSION = 2


def find_themes(project: Project, settings: ThemeSettings | None, progress: Progress) -> ThemeOverview:
    """Return the list's themes, mining and saving them first if the list or `settings` have changed.

    None selects the settings that were used last. Raise UserError if `settings.header` names no column.
    """
    repository = ThemeRepository(project.db)
    if settings is None:
        settings = repository.get_settings()
        if settings.header not in project.sheets.get_extra_headers():  # its import was undone, or it is ""
            settings = ThemeSettings("", settings.min_support)
    settings = ThemeSettings(_resolve_header(project, settings.header), settings.min_support)
    texts = _get_input_texts(project, settings.header)
    input_digest = _compute_input_digest(settings, texts)
    fingerprint = f"{input_digest} {THEME_MINER_VERSION}"
    saved_fingerprint = repository.get_fingerprint()
    # A read-only project cannot save new themes, so it reuses those of another miner version.
    is_reusable = project.is_read_only and saved_fingerprint.startswith(input_digest)
    if fingerprint != saved_fingerprint and not is_reusable:
        structure = extract_themes([row.text for row in texts], settings.min_support, progress)
        progress.report_stage("Saving themes")
        repository.save_structure(settings, fingerprint, texts, structure, progress)
    return repository.get_overview()


def sort_themes_phrases_first(themes: Sequence[ThemeSummary]) -> list[ThemeSummary]:
    """Return `themes` stably sorted: contiguous phrases, then non-adjacent words, then single words."""
    return sorted(themes, key=lambda theme: (len(theme.terms) == 1, LABEL_GAP_MARKER in theme.label))


def get_mineable_headers(project: Project) -> list[str]:
    """Return the headers of the extra columns, which can be mined instead of the long forms."""
    return project.sheets.get_extra_headers()


def find_selectable_themes(project: Project, progress: Progress) -> Sequence[ThemeSummary]:
    """Return the themes for a picker, phrases first, mining them if needed.

    A read-only project gives none, since it could not save them.
    """
    if project.is_read_only:
        return ()
    return sort_themes_phrases_first(find_themes(project, None, progress).themes)


def query_themes(
    project: Project, query: str, match_mode: ThemeMatchMode, min_row_count: int = 0
) -> ThemeQueryResult:
    """Rank the saved rows and themes by their match index with the words of `query`, omitting non-matches.

    A row is scored by its induced value. Themes with fewer than `min_row_count` rows are ignored.
    """
    repository = ThemeRepository(project.db)
    query_terms = extract_terms(query)

    def score_terms(spanning_set: TermSet) -> float:
        """Return the match index of `spanning_set` with the query's terms under `match_mode`."""
        return compute_match_index(spanning_set, query_terms, match_mode)

    terms_by_theme_id = repository.find_themes_with_terms(query_terms, min_row_count)
    scores = {theme_id: score_terms(terms) for theme_id, terms in terms_by_theme_id.items()}
    ranked_theme_ids = sorted(scores, key=lambda theme_id: -scores[theme_id])
    return ThemeQueryResult(
        rows=repository.rank_rows(query_terms, match_mode, score_terms),
        scores_by_theme_id={theme_id: scores[theme_id] for theme_id in ranked_theme_ids if scores[theme_id]},
        unknown_words=sorted(query_terms.difference(*terms_by_theme_id.values())),
    )


def get_theme_rows(project: Project, theme_id: int) -> list[RankedThemeRow]:
    """Return the rows of a theme in case-insensitive order of their text, each with a score of 1."""
    repository = ThemeRepository(project.db)
    rows = [RankedThemeRow(row_id, text, 1.0) for row_id, text in repository.get_theme_rows(theme_id)]
    return sorted(rows, key=lambda row: row.text.casefold())


def get_queue_item_ids_for_rows(project: Project, rows: Sequence[RankedThemeRow]) -> list[int]:
    """Return the distinct ids of the queue items that belong to `rows`, in the order of `rows`."""
    return ThemeRepository(project.db).get_queue_item_ids([row.id for row in rows])


def get_accepted_theme_pairs(project: Project, theme_id: int) -> set[tuple[int, str]]:
    """Return a theme's accepted pairs as (short form id, meaning UUID). Raise UserError if it has none."""
    pairs = ThemeRepository(project.db).get_accepted_pairs(theme_id)
    if not pairs:
        raise UserError("No mapping in this theme is accepted yet. Review the theme first.")
    return pairs


def _resolve_header(project: Project, requested_header: str) -> str:
    """Return the extra column's header that equals `requested_header` ignoring case, or raise UserError.

    An empty `requested_header` selects the long forms, and is returned as it is.
    """
    if not requested_header:
        return ""
    headers_by_key = {header.casefold(): header for header in project.sheets.get_extra_headers()}
    key = clean_text(requested_header).casefold()
    if key not in headers_by_key:
        available = ", ".join(f"“{header}”" for header in headers_by_key.values()) or "none"
        raise UserError(
            f"The list has no column “{requested_header}”. Besides the forms, it has {available}."
        )
    return headers_by_key[key]


def _get_input_texts(project: Project, header: str) -> list[ThemeText]:
    """Return the cells of the column `header` or, if it is empty, the active long forms."""
    if header:
        return project.sheets.get_column_texts(header)
    return [ThemeText(form.text, None, form.id) for form in project.forms.get_active_forms(FormKind.LONG)]


def _compute_input_digest(settings: ThemeSettings, texts: Sequence[ThemeText]) -> str:
    """Return a hex SHA-256 of the miner's input. Projects store it, so `repr(settings)` must not change."""
    digest = hashlib.sha256(repr(settings).encode())
    for text, short_form_id, meaning_id in texts:
        digest.update(f"\0{short_form_id} {meaning_id} {text}".encode())
    return digest.hexdigest()
