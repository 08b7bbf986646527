"""Color schemes, style sheet and zoom. Each text color has a contrast of 4.5:1 or more on each background."""

from dataclasses import asdict, dataclass
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from sflink_gui.ui import preferences

ZOOM_PERCENTAGES = (80, 90, 100, 110, 125, 150, 175, 200)
DEFAULT_ZOOM_PERCENT = 100
MIN_BASE_FONT_POINTS = 10.0


@dataclass(frozen=True, slots=True)
class ColorScheme:
    """The colors of a theme, as "#rrggbb". The field names are placeholders in `_STYLE_SHEET_TEMPLATE`."""

    # Backgrounds
    window: str
    panel: str
    chip: str
    field: str  # for spin boxes, whose native border is invisible in the dark theme
    selected: str
    short_form_highlight: str
    long_form_highlight: str
    # Text
    text: str
    muted: str
    accent: str
    success: str
    error: str
    warning: str
    on_accent: str
    # Lines
    divider: str
    outline: str  # the border of controls


LIGHT_COLORS = ColorScheme(
    window="#ffffff",
    panel="#f4f6f9",
    chip="#e9edf2",
    field="#ffffff",
    selected="#dce8fb",
    short_form_highlight="#ffe7a3",
    long_form_highlight="#d3e5fd",
    text="#1b2330",
    muted="#515c6d",
    accent="#1a5abc",
    success="#166b39",
    error="#b3261e",
    warning="#835400",
    on_accent="#ffffff",
    divider="#d9dee6",
    outline="#8892a1",
)
DARK_COLORS = ColorScheme(
    window="#1b1f26",
    panel="#232830",
    chip="#2f3641",
    field="#2f3641",
    selected="#253a59",
    short_form_highlight="#4d3c08",
    long_form_highlight="#1f3c66",
    text="#e8ecf2",
    muted="#aeb8c7",
    accent="#8cb8ff",
    success="#74d69b",
    error="#ff9d94",
    warning="#f0c05a",
    on_accent="#0e1a2d",
    divider="#39414d",
    outline="#727d8d",
)

_STYLE_SHEET_TEMPLATE = """
QLabel[role="title"] {{ font-size: {title}pt; font-weight: 700; }}
QLabel[role="heading"] {{ font-size: {heading}pt; font-weight: 600; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="error"] {{ color: {error}; }}
QFrame[role="banner"] {{ background: {selected}; border-radius: 6px; padding: 4px 8px; }}
QPushButton {{ background: {window}; border: 1px solid {outline}; border-radius: 6px; padding: 5px 12px; }}
QPushButton:hover {{ background: {panel}; }}
QPushButton:pressed, QPushButton:checked {{ background: {selected}; }}
QPushButton:focus {{ border: 2px solid {accent}; padding: 4px 11px; outline: none; }}
QPushButton[role="primary"] {{ background: {accent}; border-color: {accent}; color: {on_accent}; }}
QPushButton[role="primary"]:focus {{ border-color: {text}; }}
QPushButton:disabled {{ background: {panel}; border-color: {divider}; color: {outline}; }}
QPushButton[role="link"] {{
    background: transparent; border: 2px solid transparent; padding: 1px 3px; color: {accent}; }}
QPushButton[role="link"]:hover {{ text-decoration: underline; }}
QPushButton[role="link"]:disabled {{ color: {outline}; }}
QPushButton[role="chip"] {{
    background: {chip}; border: 2px solid transparent; border-radius: 10px; padding: 1px 6px;
    font-size: {small}pt; }}
QPushButton[role="chip"]:checked {{ background: {accent}; color: {on_accent}; }}
QPushButton[role="link"]:focus, QPushButton[role="chip"]:focus {{ border-color: {text}; }}
QLineEdit {{ border: 1px solid {outline}; border-radius: 6px; padding: 5px 6px; }}
QLineEdit:focus {{ border: 2px solid {accent}; padding: 4px 5px; }}
QLineEdit:disabled {{ border-color: {divider}; }}
QAbstractSpinBox {{ background: {field}; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
QProgressBar {{ background: {divider}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QHeaderView::section {{
    background: {window}; color: {muted}; border: none; border-bottom: 1px solid {divider};
    padding: 4px 6px; }}
QTableView[role="table"] {{
    border: 2px solid {divider}; gridline-color: {divider};
    selection-background-color: {selected}; selection-color: {text}; }}
QPlainTextEdit, QTreeWidget, QListWidget {{ border: 2px solid {divider}; }}
QTableView[role="table"]:focus, QTreeWidget:focus, QPlainTextEdit:focus {{ border: 2px solid {accent}; }}
QTableView[role="table"] QTableCornerButton::section {{ background: {window}; border: none; }}
QCheckBox::indicator:unchecked, QTableView::indicator:unchecked, QRadioButton::indicator:unchecked {{
    border: 1px solid {outline}; border-radius: 2px; background: {window}; width: 12px; height: 12px; }}
QRadioButton::indicator:unchecked {{ border-radius: 7px; }}
QSlider::groove:horizontal {{ background: {outline}; height: 3px; }}
QSlider::handle:horizontal {{ background: {accent}; width: 15px; margin: -6px 0; border-radius: 7px; }}
QSlider::handle:horizontal:focus {{ background: {text}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QSplitter::handle {{ background: {divider}; }}
QStatusBar {{ background: {panel}; border-top: 1px solid {divider}; }}
QStatusBar::item {{ border: none; }}
QMenuBar {{ background: {window}; }}
QMenuBar::item:selected {{ background: {selected}; }}
QTabBar#views::tab {{ color: {muted}; padding: 8px 10px; border-bottom: 2px solid transparent; }}
QTabBar#views::tab:selected {{ color: {accent}; border-bottom-color: {accent}; }}
QTabBar#views::tab:selected:focus {{ background: {selected}; }}
QFrame#toolbar {{ border: none; border-bottom: 1px solid {divider}; }}
QFrame#toolbar QPushButton {{ margin-right: 6px; }}
QTableView#queue {{ selection-background-color: transparent; }}
QFrame#notices {{ background: {selected}; }}
QTextBrowser#evidence {{ border: 2px solid transparent; }}
QTextBrowser#evidence:focus {{ border-color: {accent}; }}
QPushButton[role="link"]::menu-indicator {{ image: none; width: 0; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 12px; }}
QScrollBar:horizontal {{ height: 12px; }}
QScrollBar::handle {{ background: {outline}; border-radius: 2px; margin: 4px; }}
QScrollBar::handle:disabled {{ background: transparent; }}
QScrollBar::handle:vertical {{ min-height: 32px; }}
QScrollBar::handle:horizontal {{ min-width: 32px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
QToolTip {{ background: {panel}; color: {text}; border: 1px solid {outline}; }}
"""


def get_colors() -> ColorScheme:
    """Return the light or dark scheme, whichever matches the application's palette.

    Call this when painting instead of caching the result. Widgets get a PaletteChange event when it changes.
    """
    return DARK_COLORS if QApplication.palette().window().color().lightness() < 128 else LIGHT_COLORS


def install_theme() -> None:
    """Set the Fusion style and apply the theme, now and whenever the system's color scheme changes.

    Call this once, before any widget is created.
    """
    QApplication.setStyle("Fusion")
    QApplication.styleHints().colorSchemeChanged.connect(apply_theme)
    apply_theme()


def apply_theme() -> None:
    """Set the application's font, palette and style sheet from the "appearance" and "zoom" preferences.

    "appearance" is "system", "light" or "dark", and "zoom" is a percentage.
    """
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    appearance = preferences.get_preference("appearance", "system")
    if appearance == "system":
        appearance = "dark" if app.styleHints().colorScheme() is Qt.ColorScheme.Dark else "light"
    colors = DARK_COLORS if appearance == "dark" else LIGHT_COLORS
    point_size = _get_base_point_size() * get_zoom_percent() / 100
    font = QFont(app.font())
    font.setPointSizeF(point_size)
    app.setStyleSheet("")  # widgets under a style sheet ignore a new palette or font
    app.setFont(font)
    app.setPalette(_build_palette(colors))
    app.setStyleSheet(
        _STYLE_SHEET_TEMPLATE.format(
            **asdict(colors), title=point_size * 1.8, heading=point_size * 1.15, small=point_size * 0.9
        )
    )


def get_zoom_percent() -> int:
    """Return the "zoom" preference, or DEFAULT_ZOOM_PERCENT if it is not one of ZOOM_PERCENTAGES."""
    percent = preferences.get_preference("zoom", DEFAULT_ZOOM_PERCENT)
    return percent if percent in ZOOM_PERCENTAGES else DEFAULT_ZOOM_PERCENT


def adjust_zoom(step_count: int) -> None:
    """Move the zoom by `step_count` levels of ZOOM_PERCENTAGES, and save and apply it. 0 resets to 100%."""
    index = ZOOM_PERCENTAGES.index(get_zoom_percent()) + step_count
    index = min(max(index, 0), len(ZOOM_PERCENTAGES) - 1)
    preferences.set_preference("zoom", ZOOM_PERCENTAGES[index] if step_count else DEFAULT_ZOOM_PERCENT)
    apply_theme()


@cache
def _get_base_point_size() -> float:
    """Return the font size at 100% zoom: the system's, but at least MIN_BASE_FONT_POINTS.

    The result is cached because `apply_theme` overwrites the application font that it is read from.
    """
    return max(QApplication.font().pointSizeF(), MIN_BASE_FONT_POINTS)


def _build_palette(colors: ColorScheme) -> QPalette:
    """Return a Qt palette whose roles have the corresponding `colors`."""
    roles = QPalette.ColorRole
    palette = QPalette(QColor(colors.panel), QColor(colors.window))
    text_roles = (roles.WindowText, roles.Text, roles.ButtonText, roles.ToolTipText)
    for color, color_roles in (
        (colors.window, (roles.Window, roles.Base)),
        (colors.panel, (roles.AlternateBase, roles.Button, roles.ToolTipBase)),
        (colors.text, text_roles),
        (colors.muted, (roles.PlaceholderText,)),
        (colors.accent, (roles.Highlight, roles.Accent, roles.Link, roles.LinkVisited)),
        (colors.on_accent, (roles.HighlightedText,)),
    ):
        for role in color_roles:
            palette.setColor(role, QColor(color))
    for role in text_roles:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colors.outline))
    return palette
