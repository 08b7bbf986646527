"""Tests for the evidence pane: its passages, direction filter, escaping and links."""

import re
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from sflink_gui.domain.candidates import Hit, SearchDirection
from sflink_gui.domain.review import EvidenceGroup, ReviewEvidence
from sflink_gui.domain.search import Phrase, Query, SearchResult
from sflink_gui.ui.review.evidence_page import EvidenceViewData
from sflink_gui.ui.widgets.urls import open_source_url


def show_overlapping_searches(driver):
    """Display evidence from two searches that share some results.

    Passages 0 to 11 are hits for the short form, 10 to 12 for the long form, and 13 for neither.
    """
    results = [SearchResult("", f"Passage {number}.", "", "Web") for number in range(14)]
    groups = []
    for direction, text, hit_results, other_results in (
        (SearchDirection.FORWARD, "ALA", results[:12], results[12:]),
        (SearchDirection.BACKWARD, "American Library Association", results[10:13], results[13:]),
    ):
        query = Query((Phrase(text),))
        hits = [Hit(direction, query, result, (), ()) for result in hit_results]
        groups.append(EvidenceGroup(direction, query, hits, other_results, ""))
    driver.review_tab.evidence_pane.show_evidence(
        EvidenceViewData(*driver.current_pair, ReviewEvidence(groups))
    )


def get_passage_numbers(driver):
    """Return the sorted numbers of the passages from `show_overlapping_searches` that are displayed."""
    return sorted(map(int, re.findall(r"Passage (\d+)", driver.evidence_text)))


def test_evidence_pane_shows_passage_once_with_its_searches(window_driver):
    assert (
        sum(
            window_driver.review_tab.detail_pane.suggestion_list.get_selected_suggestion().hit_counts.values()
        )
        > 2
    )
    assert (
        window_driver.evidence_text.count("Staff rely on"),
        window_driver.evidence_text.count("course covers"),
    ) == (1, 1)
    assert window_driver.evidence_text.count("Found by: ALA · the long form") == 2
    assert "2 of 3 results name the long form" in window_driver.evidence_text
    assert "was discussed" not in window_driver.evidence_text
    window_driver.review_tab.evidence_pane.anchorClicked.emit(
        QUrl(f"section:{window_driver.review_tab.evidence_pane.page.section_names[0]}")
    )
    assert "ALA was discussed" in window_driver.evidence_text


def test_evidence_pane_repeats_no_passage_when_fully_expanded(window_driver):
    show_overlapping_searches(window_driver)
    window_driver.press_keys("E")
    assert get_passage_numbers(window_driver) == list(range(14))


def test_direction_filter_is_set_by_chip_click_or_arrow_keys(window_driver):
    show_overlapping_searches(window_driver)
    suggestion_list = window_driver.review_tab.detail_pane.suggestion_list

    def click_chip(direction):
        rect = suggestion_list.get_hit_count_rects(suggestion_list.currentIndex())[direction]
        QTest.mouseClick(suggestion_list.viewport(), Qt.MouseButton.LeftButton, pos=rect.center())
        return get_passage_numbers(window_driver)

    assert click_chip(SearchDirection.BACKWARD) == [10, 11, 12]
    assert click_chip(SearchDirection.BACKWARD) == list(range(10))
    assert click_chip(SearchDirection.FORWARD) == list(range(12))
    window_driver.press_keys("Right")
    assert get_passage_numbers(window_driver) == [10, 11, 12]
    window_driver.press_keys("Left", "Left")
    assert get_passage_numbers(window_driver) == list(range(10))


def test_direction_filter_is_set_by_link_and_reset_for_next_pair(window_driver):
    show_overlapping_searches(window_driver)
    window_driver.review_tab.evidence_pane.setFocus()
    window_driver.press_keys("Tab", "Tab", "Tab", "Return")
    assert get_passage_numbers(window_driver) == [10, 11, 12]
    window_driver.press_keys("J")
    assert "Searching “DOI”" in window_driver.evidence_text


def test_direction_filter_shows_as_many_passages_as_hit_count(window_driver):
    hit_counts = window_driver.review_tab.detail_pane.suggestion_list.get_selected_suggestion().hit_counts
    for direction in filter(hit_counts.get, SearchDirection):
        window_driver.press_keys("Right")
        assert window_driver.evidence_text.count(".txt") == hit_counts[direction]
    assert any(hit_counts.values())


def test_evidence_pane_escapes_markup_and_highlights_correct_spans(window_driver):
    result = SearchResult("<img src=x>", "😀 İ <b>interlibrary loan</b> (ILL)", "", "<i>Web</i>")
    short_form_span = re.search("ILL", result.text).span()
    long_form_span = re.search("interlibrary loan", result.text).span()
    query = Query((Phrase("<u>ILL", True),))
    hit = Hit(SearchDirection.FORWARD, query, result, (short_form_span,), (long_form_span,))
    group = EvidenceGroup(SearchDirection.FORWARD, query, [hit], [], "<hr>")
    pane = window_driver.review_tab.evidence_pane
    pane.show_evidence(EvidenceViewData("<s>", "&amp;", ReviewEvidence([group])))
    for text in (result.title, result.snippet, result.source, "<u>ILL", "<s>", "&amp;", "<hr>"):
        assert text in pane.toPlainText()
    assert '<span class="short">ILL</span>' in pane.page.html
    assert '<span class="long">interlibrary loan</span>' in pane.page.html


def test_evidence_pane_labels_repeated_query_as_further_search(window_driver):
    queries = [Query((Phrase("ILL", True),), limit) for limit in (10, 50)]
    groups = [EvidenceGroup(SearchDirection.FORWARD, query, [], [], "") for query in queries]
    window_driver.review_tab.evidence_pane.show_evidence(
        EvidenceViewData("ILL", "interlibrary loan", ReviewEvidence(groups))
    )
    assert (
        "Searching “ILL”: nothing found\nSearching “ILL” further: nothing found"
        in window_driver.evidence_text
    )


def test_evidence_pane_titles_results_as_uses_when_long_form_is_empty(window_driver):
    results = [SearchResult("", f"Ask at ZQ desk {number}.", "", "Web") for number in range(2)]
    group = EvidenceGroup(SearchDirection.FORWARD, Query((Phrase("ZQ"),)), [], results, "")
    window_driver.review_tab.evidence_pane.show_evidence(EvidenceViewData("ZQ", "", ReviewEvidence([group])))
    assert "2 passages that use ZQ" in window_driver.evidence_text
    assert "did not count" not in window_driver.evidence_text


def test_source_link_opens_document_or_url(window_driver, monkeypatch, tmp_path):
    opened_urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened_urls.append(url) or True)
    window_driver.review_tab.evidence_pane.anchorClicked.emit(QUrl("source:0"))
    open_source_url(window_driver.project, "https://example.org/a?b=c")
    assert Path(opened_urls[0].toLocalFile()) == tmp_path / "documents" / "guide0.txt"
    assert opened_urls[1].toString() == "https://example.org/a?b=c"
