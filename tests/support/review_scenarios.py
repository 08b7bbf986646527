"""Lists, projects and window operations that the tests of the Review tab and its neighbors share."""

import csv
from dataclasses import replace

from sflink_gui.domain.candidates import Candidate
from sflink_gui.domain.records import FormKind
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.ui.jobs.rerank_job import RerankJob
from sflink_gui.workflows.project import Project
from tests.support import projects
from tests.support.projects import get_short_form_id
from tests.support.ui_projects import LIBRARY_PAIRS

ALA_PAIR, DOI_PAIR, EAD_PAIR = LIBRARY_PAIRS[:3]
ILL_PAIR = ("ILL", "interlibrary loan")
WWW_PAIR = ("WWW", "World Wide Web")

# Three meanings of one short form.
READING_ROOM_PAIR = ("RR", "Reading Room")
RAPID_RESERVE_PAIR = ("RR", "Rapid Reserve")
READY_REFERENCE_PAIR = ("RR", "Ready Reference")

# Two organizations with one name. The ROR ids are fictitious.
HOMONYM_NAME = "National Library"
FIRST_ROR_ID = "0aaaaaa11"
SECOND_ROR_ID = "0bbbbbb22"
HOMONYM_TITLES = [f"{HOMONYM_NAME} (ror:{FIRST_ROR_ID})", f"{HOMONYM_NAME} (ror:{SECOND_ROR_ID})"]

# As long as the title of a law.
LONG_TITLE = "Act on the agreement " + "concerning the carriage of goods by road " * 4 + "with Norway"

# Two valid rows, a misspelling, two near-duplicates and an incomplete row.
ROWS_WITH_ISSUES = [
    ["TEI", "Text Encoding Initiative", "<i>Archives</i>"],
    ["DOI", "Digital Object Identifier", ""],
    ["RMO", "Records Managment Office", ""],
    ["OPAC", "Online Public Access Catalog", ""],
    ["OPAC", "Online Public Access Catalogs", ""],
    ["ZQ", "", ""],
]


def open_linked_list(driver, directory, rows, headers=(), texts=()):
    """Create a project from `rows` and the documents `texts`, link it, open it, and return `driver`."""
    with Project.create(directory / "List.sflink") as project:
        projects.import_rows(project, rows, headers)
        if texts:
            projects.index_texts(project, texts)
        projects.link_project(project)
    return driver.open_project(project.path)


def open_homonym_list(driver, directory):
    """Open a list with two homonyms for NL and a short form without a long form, and return `driver`."""
    rows = [("NL", HOMONYM_NAME, FIRST_ROR_ID), ("NL", HOMONYM_NAME, SECOND_ROR_ID), ("ZZQ", "", "")]
    return open_linked_list(driver, directory, rows, ["ROR"])


def create_project_with_issues(directory):
    """Create a linked project from ROWS_WITH_ISSUES and one document, and return its path."""
    with Project.create(directory / "Kept.sflink") as project:
        projects.import_rows(project, ROWS_WITH_ISSUES, ["Unit"])
        projects.index_texts(project, ["Cite the Digital Object Identifier (DOI)."])
        projects.link_project(project)
        return project.path


def wait_for_validation(driver):
    """Process events until no validation is scheduled or running, and return `driver`."""
    driver.wait_until(lambda: driver.workspace.validation_job.is_idle)
    return driver


def wait_for_background_writes(driver):
    """Process events until no job that writes to the project file is scheduled or running."""
    jobs = [driver.workspace.validation_job, driver.workspace.findChild(RerankJob)]
    driver.wait_until(lambda: all(job.is_idle for job in jobs))


def read_csv_records(path):
    """Return the rows of the CSV file at `path` as dictionaries keyed by its header."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def collect_pairs(records):
    """Return the set of (short form, long form) in exported `records`."""
    return {(record["short_form"], record["long_form"]) for record in records}


def get_queue_flags(driver):
    """Return the flags of each item in the displayed queue."""
    return [item.flags for item in driver.review_tab.queue_pane.model.item_cache]


def replace_ranking(project, short_form, long_forms):
    """Store `long_forms`, in order, as the candidates of `short_form`, as a finished link run would."""
    candidates = [
        Candidate(short_form, long_form, 1.0, 0.9 / rank) for rank, long_form in enumerate(long_forms, 1)
    ]
    candidates_by_id = {get_short_form_id(project, short_form): candidates}
    meaning_ids = {
        long_form: [project.forms.find_form(FormKind.LONG, long_form).id] for long_form in long_forms
    }
    run = project.runs.start_run(LinkOptions())
    with project.db.begin_write():
        project.candidates.replace_candidates(run.id, candidates_by_id, meaning_ids, {})
        project.queue.refresh_items(candidates_by_id)
    project.runs.update_run(replace(run, is_finished=True))


def wait_for_file_alert(driver, text):
    """Wait until the file alert bar displays a message that contains `text`, and return its buttons."""

    def is_alert_displayed():
        alert_bar = driver.workspace.file_alert_bar
        return alert_bar.isVisible() and text in alert_bar.message_label.text()

    driver.wait_until(is_alert_displayed)
    return driver.workspace.file_alert_bar.action_buttons
