"""Tests for the evidence displayed for a pair."""

from tests.support.projects import (
    get_evidence,
    index_texts,
    link_project,
)

LOAN = "interlibrary loan"


def test_evidence_retains_uncounted_results_and_marks_form_spans(project_with_lists):
    index_texts(project_with_lists)
    link_project(project_with_lists, "count")
    forward, backward = get_evidence(project_with_lists, "ILL", LOAN).groups
    assert (forward.query.label, backward.query.label) == ("ILL", LOAN)
    assert [result.snippet for result in forward.other_results] == ["ILL is free for students."]
    hit = forward.hits[0]
    assert hit.is_definition
    assert [hit.result.text[start:end] for start, end in hit.short_form_spans + hit.long_form_spans] == [
        "ILL",
        LOAN,
    ]
