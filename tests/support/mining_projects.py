"""A small list and a search log about it, for tests of themes and logs in every layer."""

from sflink_gui.workflows.project import Project
from tests.support import projects

LIBRARY_ROWS = [
    ("APL", "Ashby Public Library", "Lending desk"),
    ("BPL", "Brill Public Library", "Lending desk"),
    ("CPL", "Public Library of Crewe", "Rare books"),
    ("DAM", "Dent Art Museum", "Rare books"),
    ("EAM", "Ely Museum of Art", "Rare books"),
    ("FZ", "Frome Zoo", ""),
]
# Long enough that a theme needs five rows, and a phrase three.
_ROW_COUNTS_BY_TEMPLATE = {
    "National {}": 9,
    "Journal {} Law": 7,
    "{} Public Library": 6,
    "{} Board of Tax Appeals": 3,
    "{}": 375,
}
_TEMPLATES = [template for template, row_count in _ROW_COUNTS_BY_TEMPLATE.items() for _ in range(row_count)]
LARGE_LIST_ROWS = [(f"S{n}", template.format(f"Name{n}"), "") for n, template in enumerate(_TEMPLATES)]
PRIVATE_QUERY = "gout remedies for mrs quill"
SEARCH_LOG_LINES = [
    *[f"{short_form} opening hours" for short_form in ("apl", "bpl", "cpl")],
    *[f"address of {short_form}" for short_form in ("apl", "bpl", "cpl", "dam")],
    *[f"{short_form} parking" for short_form in ("apl", "bpl", "cpl")],
    *["cpl"] * 5,
    "ashby public library parking",
    f"apl {PRIVATE_QUERY}",
]


def import_rows_with_desk_column(project, rows):
    """Import `rows`, whose third cells go in a column called "Desk"."""
    return projects.import_rows(project, rows, ["Desk"])


def create_mining_project(directory, rows=LIBRARY_ROWS):
    """Create and return an open project in `directory` with `rows`."""
    project = Project.create(directory / "list.sflink")
    if rows:
        import_rows_with_desk_column(project, rows)
    return project


def write_search_log(directory, lines=SEARCH_LOG_LINES, name="searches.txt"):
    """Write a search log with one query a line, and return its path."""
    path = directory / name
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def get_queue_short_forms(project, item_ids):
    """Return the short form of each of the queue items `item_ids`."""
    items = project.queue.get_items(item_ids)
    return [items[item_id].short_form for item_id in item_ids]


def compute_induced_value(themes, terms):
    """Return the maximal non-empty intersections of `terms` with `themes`, by brute force."""
    intersections = {frozenset(theme.terms).intersection(terms) for theme in themes} - {frozenset()}
    return {candidate for candidate in intersections if not any(candidate < other for other in intersections)}
