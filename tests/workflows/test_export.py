"""Tests for which links, cells and evidence an export contains."""

import csv
import io
import zipfile

import pytest

from sflink_gui.domain.errors import SearchFailedError, UserError
from sflink_gui.domain.exports import ExportOptions
from sflink_gui.domain.lists import TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import (
    DecisionStatus,
    FormKind,
    Identifier,
    MeaningMetadata,
)
from sflink_gui.sources.local.index import LocalIndex
from sflink_gui.workflows import export
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision
from sflink_gui.workflows.documents import add_documents
from sflink_gui.workflows.export import EXPORT_FORMATS, ExportRequest, export_project, preview_project_export
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import form_edits, importer
from sflink_gui.workflows.sheets.form_edits import (
    correct_form,
    parse_identifier_arguments,
    set_meaning_metadata,
)
from sflink_gui.workflows.sheets.form_query import get_meaning_metadata
from tests.support.export_samples import add_accepted_pair, export_project_bytes
from tests.support.project_views import export_mappings
from tests.support.projects import (
    get_queue_items,
    import_rows,
    import_unpaired_lists,
    index_texts,
    link_project,
)

LOAN = "interlibrary loan"
WITH_PASSAGES = ExportOptions(with_passages=True)


def export_rows(project, **request_fields):
    """Export the project with the given ExportRequest fields, and return the CSV rows as dicts."""
    path = project.path.with_name("out.csv")
    export_project(project, path, ExportRequest(**request_fields), Progress())
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_export_writes_only_accepted_links_by_default_with_evidence(ranked_project):
    record_decision(ranked_project, "OPAC", "reading room", DecisionStatus.REJECTED)
    record_decision(ranked_project, "ZZQ", "", DecisionStatus.NO_MATCH)
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED, "seen")
    [row] = export_rows(ranked_project, options=WITH_PASSAGES)
    assert (row["short_form"], row["long_form"], row["note"]) == ("ILL", LOAN, "seen")
    assert (row["count_forward"], row["count_backward"]) == ("2", "2")
    assert (row["snippet"], row["url"]) == (
        "Ask at the desk for an interlibrary loan (ILL).",
        "https://example.org/0",
    )
    other_rows = export_rows(
        ranked_project, statuses=frozenset({DecisionStatus.REJECTED, DecisionStatus.NO_MATCH})
    )
    assert [(row["short_form"], row["long_form"]) for row in other_rows] == [
        ("OPAC", "reading room"),
        ("ZZQ", ""),
    ]
    assert LOAN in preview_project_export(ranked_project, ExportRequest("skos"), Progress()).preview_text


def test_link_decided_before_any_search_exports_latest_evidence(project_with_lists):
    record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.ACCEPTED)
    index_texts(project_with_lists)
    link_project(project_with_lists, "count")
    assert export_rows(project_with_lists)[0]["count_forward"] == "2"


def test_extra_cells_never_come_from_row_of_another_meaning(empty_project):
    rows = [("RDA", "Rules", "Cataloguing", ""), ("RDA", "Alliance", "Research", ""), ("ILL", "", "Desk", "")]
    import_rows(empty_project, [*rows, ("", LOAN, "", "Glossary")], ["Department", "Origin"])
    for short_form, long_form in ("RDA", "Alliance"), ("ILL", LOAN), ("RDA", "Third"):
        record_decision(empty_project, short_form, long_form, DecisionStatus.ACCEPTED)
    assert [(row["long_form"], row["Department"], row["Origin"]) for row in export_rows(empty_project)] == [
        (LOAN, "Desk", "Glossary"),
        ("Alliance", "Research", ""),
        ("Third", "", ""),
    ]


def test_meaning_id_is_stable_across_correction(project_with_lists):
    record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.ACCEPTED)
    before = export_rows(project_with_lists)[0]["meaning_id"]
    correct_form(
        project_with_lists, project_with_lists.forms.find_form(FormKind.LONG, LOAN), "inter-library loan"
    )
    assert export_rows(project_with_lists)[0]["meaning_id"] == before


def test_export_refuses_to_overwrite_project(project_with_lists):
    before = project_with_lists.path.read_bytes()
    with pytest.raises(UserError, match="the project itself"):
        export_project(project_with_lists, project_with_lists.path, ExportRequest(), Progress())
    assert project_with_lists.path.read_bytes() == before


def test_format_without_status_refuses_rejected_links(project_with_lists):
    with pytest.raises(UserError, match="cannot hold rejected"):
        export_rows(project_with_lists, format_name="solr", statuses=frozenset({DecisionStatus.REJECTED}))


@pytest.mark.parametrize("format_name", EXPORT_FORMATS)
@pytest.mark.parametrize("with_passages", [False, True])
def test_export_includes_local_passages_only_on_request_and_never_paths(
    project_with_lists, tmp_path, format_name, with_passages
):
    directory = tmp_path / "grievances"
    directory.mkdir()
    (directory / "minutes.txt").write_text(
        "In confidence: the online public access catalog (OPAC) will close."
    )
    add_documents(project_with_lists, [directory], Progress())
    index_texts(
        project_with_lists, ["In confidence: each Digital Object Identifier (DOI) costs more."]
    )  # this document has a URL
    link_project(project_with_lists)
    record_decision(project_with_lists, "OPAC", "online public access catalog", DecisionStatus.ACCEPTED)
    record_decision(project_with_lists, "DOI", "Digital Object Identifier", DecisionStatus.ACCEPTED)
    path = tmp_path / "out"
    export_project(
        project_with_lists,
        path,
        ExportRequest(format_name, options=ExportOptions(with_passages=with_passages)),
        Progress(),
    )
    data = path.read_bytes()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            data = b"".join(map(archive.read, archive.namelist()))
    assert b"OPAC" in data
    assert [
        fragment for fragment in (b"file:", b"grievances", tmp_path.name.encode()) if fragment in data
    ] == []
    is_quoted = with_passages and "with_passages" in EXPORT_FORMATS[format_name].option_names
    assert data.count(b"In confidence") == 2 * is_quoted
    assert (b"minutes.txt" in data) == (b"example.org" in data) == is_quoted


def test_service_snippet_replaces_private_snippet(ranked_project):
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    ranked_project.db.execute_statement(
        "UPDATE results SET place = '', source = 'Wikipedia', title = 'Vans' WHERE snippet LIKE '%van%'"
    )
    [row] = export_rows(ranked_project)
    assert (row["snippet_source"], row["url"]) == ("Wikipedia: Vans", "https://example.org/1")
    assert "van leaves" in row["snippet"]


def test_failed_search_exports_empty_count_not_zero(project_with_lists, monkeypatch):
    index_texts(project_with_lists)
    original_search = LocalIndex.search_batch

    def search_with_failure(source, queries, progress):
        outcomes = zip(queries, original_search(source, queries, progress), strict=True)
        return [
            SearchFailedError("No answer.") if query.label == LOAN else results for query, results in outcomes
        ]

    def export_counts():
        return [
            [row[column] for column in ("count_forward", "count_backward", "failed_searches")]
            for row in export_rows(project_with_lists)
        ]

    with monkeypatch.context() as patch:
        patch.setattr(LocalIndex, "search_batch", search_with_failure)
        link_project(project_with_lists, "count")
    record_decision(project_with_lists, "ILL", LOAN, DecisionStatus.ACCEPTED)
    record_decision(project_with_lists, "ZZQ", "reading room", DecisionStatus.ACCEPTED)
    assert export_counts() == [["2", "", "1"], ["0", "0", "0"]]
    link_project(project_with_lists, "count")
    assert export_counts() == [["2", "", "1"], ["0", "0", "0"]]  # the counts at the time of the decision


def test_export_warnings_count_undecided_rows_and_suggestions_separately(empty_project):
    import_unpaired_lists(
        empty_project, ["RDA", "ZQ"], ["Research Data Alliance", "Resource Description and Access"]
    )
    texts = "Join the Research Data Alliance (RDA).", "We follow Resource Description and Access (RDA)."
    index_texts(empty_project, [f"{text} See part {part}." for text in texts for part in range(4)])
    link_project(empty_project)
    assert len(get_queue_items(empty_project, "RDA")) == 2
    record_decision(empty_project, "RDA", "Research Data Alliance", DecisionStatus.ACCEPTED)
    assert export.preview_project_export(empty_project, export.ExportRequest(), Progress()).warnings == [
        "1 row is undecided, and left out.",
        "1 further suggestion is undecided, and left out.",
    ]


def test_real_list_is_exported_completely_after_bulk_accept(empty_project, shared_directory):
    table = importer.read_table(shared_directory / "data/kept-list/later.csv", TableOptions(), Progress())
    parsed_list = importer.parse_list(table, importer.detect_form_columns(table), Progress())
    importer.import_list(empty_project, parsed_list, Progress())
    record_bulk_decision(empty_project, get_queue_items(empty_project), DecisionStatus.ACCEPTED)
    expected_pairs = {
        (row.short_form, row.long_form.casefold())
        for row in parsed_list.parsed_rows
        if row.short_form and row.long_form
    }
    assert {
        (link.short_form, link.long_form.casefold())
        for link in empty_project.export_queries.get_links([DecisionStatus.ACCEPTED])
    } == expected_pairs


def test_identifier_is_exported_with_meaning_once_its_row_is_accepted(empty_project):
    rows = [
        ("J Art", "Journal of Botany", "0000-0019", "Herbarium"),
        ("J Bot", "Journal of Art", "0000-0027", "Gallery"),
    ]
    import_rows(empty_project, rows, ["ISSN", "Desk"])
    record_decision(empty_project, "J Art", "Journal of Art", DecisionStatus.ACCEPTED)
    # The ISSN may have been swapped with the long form or have stayed with the short one.
    assert [(row["ISSN"], row["Desk"]) for row in export_mappings(empty_project)] == [("", "")]
    record_decision(empty_project, "J Bot", "Journal of Art", DecisionStatus.ACCEPTED)
    assert [(row["ISSN"], row["Desk"]) for row in export_mappings(empty_project)] == [
        ("0000-0027", ""),
        ("0000-0027", "Gallery"),
    ]


def test_cells_of_deleted_meaning_are_not_exported_with_another(empty_project):
    import_rows(
        empty_project, [("JB", "Journal of Botany", "0000-0019"), ("JB", "Journal of Biology", "")], ["ISSN"]
    )
    record_decision(empty_project, "JB", "Journal of Biology", DecisionStatus.ACCEPTED)
    form_edits.delete_forms(
        empty_project, [empty_project.forms.find_form(FormKind.LONG, "Journal of Botany")]
    )
    assert [row["ISSN"] for row in export_mappings(empty_project)] == [""]


def test_exported_identifier_column_is_restored_on_import(empty_project, run_cli, tmp_path):
    add_accepted_pair(empty_project, "A", "Body", None, ["ror:05dxps055", "local:(X) 7; 8"])
    header, row = csv.reader(io.StringIO(export_project_bytes(empty_project, "csv-plain").decode()))
    assert (header[-1], row[-1]) == ("identifier", "ror:05dxps055; local:(X) 7; 8")
    (tmp_path / "out.csv-plain").rename("out.csv")
    run_cli("import", "again.sflink", "out.csv")
    with Project.open(tmp_path / "again.sflink") as imported:
        metadata = get_meaning_metadata(imported, imported.forms.find_form(FormKind.LONG, "Body"))
    assert metadata.identifiers == (Identifier("ror", "05dxps055"), Identifier("local", "(X) 7; 8"))


@pytest.mark.parametrize("format_name", ["csv", "marc", "marcxml", "skos", "sssom"])
def test_export_omits_identifiers_of_swapped_rows(empty_project, format_name):
    rows = [
        ("AA", "Beta Body", "0aaaaaa11"),
        ("BB", "Alpha Agency", "0bbbbbb22"),
        ("CC", "Club", "0cccccc33"),
    ]
    import_rows(empty_project, rows, ["ROR"])
    for short_form, long_form in ("AA", "Alpha Agency"), ("BB", "Beta Body"), ("CC", "Club"):
        record_decision(empty_project, short_form, long_form, DecisionStatus.ACCEPTED)
    record_decision(empty_project, "AA", "Beta Body", DecisionStatus.REJECTED)
    form = empty_project.forms.find_form(FormKind.LONG, "Alpha Agency")
    confirmed = MeaningMetadata(identifiers=parse_identifier_arguments(["wikidata:Q4242"]))
    set_meaning_metadata(
        empty_project, form, get_meaning_metadata(empty_project, form).merge_metadata(confirmed)
    )
    for statuses in [DecisionStatus.ACCEPTED], DecisionStatus:
        data = export_project_bytes(empty_project, format_name, statuses)
        assert b"0cccccc33" in data and b"Q4242" in data
        assert b"0bbbbbb22" not in data and b"ror:0aaaaaa11" not in data and b"org/0aaaaaa11" not in data
