"""Tests for the toolbar's layout."""

from itertools import combinations

import pytest

from sflink_gui.ui import preferences
from sflink_gui.ui.shell.toolbar import MainToolbar
from sflink_gui.ui.widgets import theme


@pytest.fixture
def restore_default_theme():
    """Delete the appearance and zoom preferences after the test, and apply the default theme."""
    yield
    for name in ("appearance", "zoom"):
        preferences.delete_preference(name)
    theme.apply_theme()


@pytest.mark.parametrize("zoom", [100, 125, 150, 200])
def test_toolbar_hides_no_button_or_tab_on_small_screen(restore_default_theme, window_driver, zoom):
    tab_bar = window_driver.workspace.tab_bar
    toolbar = window_driver.workspace.findChild(MainToolbar)
    preferences.set_preference("zoom", zoom)
    theme.apply_theme()
    window_driver.window.resize(1366, 728)
    window_driver.wait_until(
        lambda: all(widget.size() == widget.sizeHint() for widget in (*toolbar.action_buttons, tab_bar))
    )
    window_driver.wait_until(
        lambda: all(
            widget.visibleRegion().boundingRect() == widget.rect() for widget in toolbar.action_buttons
        )
    )
    window_driver.wait_until(
        lambda: tab_bar.visibleRegion().contains(tab_bar.tabRect(tab_bar.count() - 1).center())
    )
    rects = [widget.geometry() for widget in (*toolbar.action_buttons, tab_bar)]
    assert not any(left.intersects(right) for left, right in combinations(rects, 2))
    assert (window_driver.window.width(), toolbar.action_buttons[-1].text()) == (1366, "Export…")
