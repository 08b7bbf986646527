"""Tests for the layout of one suggestion's card."""

from dataclasses import replace

from PySide6.QtGui import QFont

from sflink_gui.domain.candidates import AlignmentExplanation
from sflink_gui.ui.review.suggestion_card import SuggestionCard
from tests.support.review_scenarios import LONG_TITLE


def test_suggestion_card_offsets_aligned_letters_in_utf16_units(window_driver):
    suggestion = replace(
        window_driver.review_tab.detail_pane.suggestion_list.get_selected_suggestion(),
        long_form="😀 Loan",
        alignment=AlignmentExplanation(((2, 3),), ""),
    )
    [format_range] = SuggestionCard(1, "L", suggestion, QFont("", 10), 400).long_form_layout.formats()
    assert (format_range.start, format_range.length) == (3, 1)


def test_suggestion_card_shortens_unlikely_long_form_unless_first(window_driver):
    suggestion_list = window_driver.review_tab.detail_pane.suggestion_list
    unlikely_suggestion = replace(
        suggestion_list.get_selected_suggestion(),
        long_form=LONG_TITLE,
        confidence=0.01,
        definition_count=0,
        is_in_list=False,
    )
    first_text, second_text = (
        SuggestionCard(
            number, "ACG", unlikely_suggestion, suggestion_list.font(), 400
        ).long_form_layout.text()
        for number in (1, 2)
    )
    assert first_text == LONG_TITLE
    assert len(second_text) < len(LONG_TITLE)
