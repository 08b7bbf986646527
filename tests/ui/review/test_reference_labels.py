"""Tests for the text that explains a reference's suggestion."""

from sflink_gui.domain.progress import Progress
from sflink_gui.ui.review import labels
from sflink_gui.ui.review.evidence_page import EvidencePage, EvidenceViewData
from sflink_gui.workflows import references
from tests.support.projects import get_evidence, get_review_detail, import_unpaired_lists, link_project


def test_reference_labels_name_provider_and_are_escaped_in_evidence(qtbot, empty_project, tmp_path):
    import_unpaired_lists(empty_project, ["ALA"], [])
    path = tmp_path / "ours.csv"
    path.write_text("Acronym,Full name,Description\nALA,American Library Association,In <b>Chicago</b>\n")
    references.add_reference(empty_project, path, Progress(), "<i>Ours")
    link_project(empty_project)
    [suggestion] = get_review_detail(empty_project, "ALA").suggestions
    assert [reason.text for reason in labels.build_reason_labels("ALA", suggestion)] == [
        "From <i>Ours",
        "In <b>Chicago</b>",
    ]
    view_data = EvidenceViewData(
        "ALA",
        suggestion.long_form,
        get_evidence(empty_project, "ALA", suggestion.long_form),
        "",
        suggestion.reference_support,
        suggestion.provider_precisions,
    )
    html = EvidencePage(view_data, set()).html
    assert "Suggested by &lt;i&gt;Ours." in html
    assert "it alone makes no link sure" in html
    assert "<b>" not in html
