"""Tests for the color schemes and zoom."""

from dataclasses import asdict
from itertools import product

import pytest
from PySide6.QtGui import QColor

from sflink_gui.ui import preferences
from sflink_gui.ui.widgets import theme


@pytest.fixture
def restore_default_theme():
    """Delete the appearance and zoom preferences after the test, and apply the default theme."""
    yield
    for name in ("appearance", "zoom"):
        preferences.delete_preference(name)
    theme.apply_theme()


def compute_luminance(color):
    """Return the WCAG relative luminance of `color`."""
    linear_channels = (
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
        for channel in QColor(color).getRgbF()
    )
    return sum(
        weight * channel for weight, channel in zip((0.2126, 0.7152, 0.0722), linear_channels, strict=False)
    )


def compute_contrast_ratio(first_color, second_color):
    """Return the WCAG contrast ratio of two colors, from 1 to 21."""
    darker, lighter = sorted(map(compute_luminance, (first_color, second_color)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("colors", [theme.LIGHT_COLORS, theme.DARK_COLORS], ids=["light", "dark"])
def test_color_scheme_meets_minimum_contrast(colors):
    colors_by_name = asdict(colors)
    foregrounds = ("text", "muted", "accent", "success", "error", "warning")
    backgrounds = ("window", "panel", "chip", "selected", "short_form_highlight", "long_form_highlight")
    for foreground, background in (*product(foregrounds, backgrounds), ("on_accent", "accent")):
        assert compute_contrast_ratio(colors_by_name[foreground], colors_by_name[background]) >= 4.5, (
            foreground,
            background,
        )
    assert compute_contrast_ratio(colors.outline, colors.window) >= 3


def test_dark_theme_and_zoom_apply_to_open_window(restore_default_theme, window_driver):
    row_height = window_driver.review_tab.queue_pane.view.rowHeight(0)
    font_size_pt = window_driver.review_tab.evidence_pane.font().pointSizeF()
    preferences.set_preference("appearance", "dark")
    window_driver.press_keys("Ctrl+=", "Ctrl+=")
    assert window_driver.review_tab.evidence_pane.font().pointSizeF() == pytest.approx(font_size_pt * 1.25)
    assert window_driver.review_tab.queue_pane.view.rowHeight(0) > row_height
    assert theme.DARK_COLORS.short_form_highlight in window_driver.review_tab.evidence_pane.toHtml()
    assert window_driver.window.minimumSizeHint().width() <= 1280
    assert window_driver.window.minimumSizeHint().height() <= 680
