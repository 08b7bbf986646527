"""Tests of searching the stored forms."""

from sflink_gui.domain.records import FormKind


def test_search_forms_ranks_prefix_matches_first(project_with_lists):
    texts = [form.text for form in project_with_lists.forms.search_forms(FormKind.LONG, "re", 10)]
    assert texts[0] == "reading room"
    assert texts[-1] == "Machine-Readable Cataloging"
