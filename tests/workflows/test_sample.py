"""Tests for the bundled sample project."""

import socket

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.workflows import evidence
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sample import create_sample_project
from tests.support.projects import get_review_detail

HIGH_CONFIDENCE = 0.95


@pytest.fixture
def sample_project(monkeypatch):
    """A new sample project. Any network connection fails the test."""
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the sample used the network"))
    with Project.open(create_sample_project(Progress())) as project:
        yield project


def get_suggestions(project, short_form):
    """Return the ranked suggestions for `short_form`."""
    return get_review_detail(project, short_form).suggestions


def test_sample_ranks_defined_pair_first_with_defining_snippet(sample_project):
    detail = get_review_detail(sample_project, "FRBR")
    top_suggestion = detail.suggestions[0]
    assert top_suggestion.long_form == "Functional Requirements for Bibliographic Records"
    assert top_suggestion.confidence > HIGH_CONFIDENCE
    hits = evidence.get_pair_evidence(sample_project, "FRBR", top_suggestion.long_form).hits
    assert len(hits) == sum(top_suggestion.hit_counts.values()) > 0
    assert any(hit.is_definition and "Records (FRBR)" in hit.result.text for hit in hits)
    assert detail.sheet_rows[0].extra_cells["Department"] == "Cataloguing"


def test_sample_ranks_several_meanings_above_similar_names(sample_project):
    for short_form, meanings in {
        "ALA": ["American Library Association", "Atlas of Living Australia"],
        "RDA": ["Resource Description and Access", "Research Data Alliance"],
    }.items():
        assert [
            suggestion.long_form for suggestion in get_suggestions(sample_project, short_form)[:2]
        ] == meanings


def test_sample_links_unmentioned_pair_by_spelling(sample_project):
    top_suggestion = get_suggestions(sample_project, "TEI")[0]
    assert (top_suggestion.long_form, sum(top_suggestion.hit_counts.values())) == (
        "Text Encoding Initiative",
        0,
    )


def test_sample_flags_only_incorrect_imported_pairs(sample_project):
    short_forms = ["APC", "DDC", "DOI", "ILL", "ISBN", "ISSN", "LCSH", "OPAC"]
    competitors = {
        short_form: suggestion.competitor_short_form
        for short_form in short_forms
        for suggestion in get_suggestions(sample_project, short_form)
        if suggestion.flags
    }
    assert competitors == {"DDC": "DCC", "ISSN": "ISBN"}


def test_sample_discovers_meaning_missing_from_list(sample_project):
    top_suggestion = get_suggestions(sample_project, "ARK")[0]
    assert (top_suggestion.long_form, top_suggestion.is_new) == ("Archival Resource Key", True)


def test_sample_local_codes_have_no_likely_match(sample_project):
    assert all(
        suggestion.confidence < 0.2
        for short_form in ("QZ2", "ZZTMP")
        for suggestion in get_suggestions(sample_project, short_form)
    )


def test_second_sample_does_not_modify_first():
    first_path = create_sample_project(Progress())
    before = first_path.read_bytes()
    assert create_sample_project(Progress()) != first_path
    assert first_path.read_bytes() == before


def test_sample_documents_are_labelled_as_sample_text():
    texts = [path.read_text("utf-8") for path in get_resource_path("sample/documents").iterdir()]
    assert texts
    assert all("Model-written sample text" in text for text in texts)
