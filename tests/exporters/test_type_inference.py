"""Inference of a MARC heading type for a meaning that has no type."""

from sflink_gui.domain.exports import MarcHeadingType
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import MeaningType
from sflink_gui.workflows.export import ExportRequest, export_project
from tests.support.export_samples import add_accepted_pair, export_marc_fields


def test_untyped_meaning_type_is_inferred_from_identifiers_and_name(empty_project):
    names = [
        ("A", "National Library of Medicine", "110"),
        ("B", "Bibliothèque nationale de France", "110"),
        ("C", "Deutsche Nationalbibliothek", "110"),
        ("D", "Joint Conference on Digital Libraries", "111"),
        ("E", "Journal of the Medical Library Association", "130"),
        ("F", "Library Catalog", "150"),
        ("G", "public library", "150"),
        ("Hist Stud", "Historical studies", "130"),
    ]
    for short_form, long_form, _ in names:
        add_accepted_pair(empty_project, short_form, long_form)
    add_accepted_pair(empty_project, "X", "Jisc", None, ["ror:01rv9gx86"])
    add_accepted_pair(empty_project, "Y", "Nature", None, ["issn:0028-0836"])
    add_accepted_pair(empty_project, "Z", "Class Library", MeaningType.TOPIC)
    assert [field[:3] for field in export_marc_fields(empty_project, "1")] == [
        *(tag for *_, tag in names),
        "110",
        "130",
        "150",
    ]
    result = export_project(
        empty_project, empty_project.path.with_name("out.mrc"), ExportRequest("marc"), Progress()
    )
    assert result.warnings == [
        "10 names have no type, and went by identifiers and wording: "
        "4 as body (110), 3 as title (130), 2 as topic (150) and 1 as meeting (111). Check these."
    ]
    assert {field[:3] for field in export_marc_fields(empty_project, "1", heading=MarcHeadingType.TOPIC)} == {
        "150"
    }
