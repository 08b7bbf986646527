"""The actions behind every menu item, button and keyboard shortcut."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum, auto
from functools import partial
from typing import NamedTuple, override

from PySide6.QtCore import QEvent, QObject, QRect, QSize, Qt, Signal, Slot
from PySide6.QtGui import QAction, QColor, QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QStyle, QStyleOptionButton, QWidget

from sflink_gui.ui import preferences
from sflink_gui.ui.widgets import theme
from sflink_gui.ui.widgets.messages import NoticeAction


class ActionId(StrEnum):
    """The identifier of an action. The values are stored, as the preference keys of customized shortcuts."""

    NEW_FROM_FILE = "new"
    NEW_FROM_CLIPBOARD = auto()
    NEW_FROM_DOCUMENTS = auto()
    OPEN_PROJECT = "open"
    OPEN_SAMPLE = "sample"
    IMPORT_FILE = "import"
    IMPORT_CLIPBOARD = auto()
    MERGE_DECISIONS = "colleagues"
    EXPORT = auto()
    SAVE_COPY = auto()
    OPEN_BACKUP = "backups"
    CLOSE_PROJECT = "close"
    QUIT = auto()
    UNDO = auto()
    REDO = auto()
    EDIT_LIST = auto()
    FIND_AND_REPLACE = "replace"
    SHOW_DUPLICATES = "duplicates"
    SHOW_DOCUMENT_ACRONYMS = "unlisted"
    SET_CURATOR = "curator"
    EDIT_SOURCES = "sources"
    FIND_LINKS = auto()
    FIND_LINKS_WITH_OPTIONS = "find_with_options"
    STOP_LINKING = "stop"
    EVALUATE = auto()
    FIND_AUTHORITY_RECORDS = "identify"
    ACCEPT = auto()
    ACCEPT_AND_STAY = auto()
    REJECT = auto()
    MARK_UNSURE = "unsure"
    MARK_NO_MATCH = "no_match"
    CLEAR_DECISION = "clear"
    FIX_ISSUE = "fix"
    DISMISS_ISSUE = "keep"
    ENTER_LONG_FORM = "other_long"
    SEARCH_PAIR = auto()
    EDIT_NOTE = "note"
    SHOW_PAIR_HISTORY = "pair_history"
    NEXT_ITEM = "next"
    PREVIOUS_ITEM = "previous"
    NEXT_UNDECIDED_ITEM = "next_to_do"
    EXTEND_SELECTION_DOWN = "select_next"
    EXTEND_SELECTION_UP = "select_previous"
    SHOW_ISSUES = "problems"
    BULK_ACCEPT = "accept_sure"
    BULK_NO_MATCH = "settle_unmatched"
    SPOT_CHECK = auto()
    SHOW_REVIEW_TAB = "review"
    SHOW_LIST_TAB = "list"
    SHOW_OVERVIEW_TAB = "overview"
    SHOW_THEMES_TAB = "themes"
    SHOW_SEARCH_LOG_TAB = "search_log"
    SHOW_HISTORY_TAB = "history"
    SHOW_DOCUMENTS_TAB = "documents"
    FOCUS_FILTER = "filter"
    SHOW_SORT_MENU = "sort"
    SORT_BY_CONFIDENCE = "least_sure"
    REFRESH_RANKING = "refresh"
    TOGGLE_EVIDENCE_SECTIONS = "unfold"
    ZOOM_IN = auto()
    ZOOM_OUT = auto()
    ZOOM_RESET = auto()
    SHOW_SHORTCUTS = "keys"
    OPEN_LOG_DIRECTORY = "log"
    SHOW_ABOUT = "about"


class ActionDefaults(NamedTuple):
    """An action's default menu title and shortcut."""

    title: str
    shortcut: str  # empty if it has none


type ActionHandlers = Mapping[ActionId, Callable[[], object]]

SHORTCUT_SPACING_PX = 7

# Only navigation auto-repeats: holding any other key down must not decide or undo one item after another.
_AUTO_REPEAT_ACTIONS = {
    ActionId.NEXT_ITEM,
    ActionId.PREVIOUS_ITEM,
    ActionId.NEXT_UNDECIDED_ITEM,
    ActionId.EXTEND_SELECTION_DOWN,
    ActionId.EXTEND_SELECTION_UP,
}

# Alternatives that users commonly try. Each is dropped if the user assigns it to another action.
_ALTERNATE_SHORTCUTS = {ActionId.REDO: "Ctrl+Y", ActionId.ZOOM_IN: "Ctrl+="}

# A text field retains these keys even if an action has the same shortcut.
_STANDARD_EDITING_KEYS = (
    QKeySequence.StandardKey.Copy,
    QKeySequence.StandardKey.Cut,
    QKeySequence.StandardKey.Paste,
    QKeySequence.StandardKey.SelectAll,
    QKeySequence.StandardKey.Undo,
    QKeySequence.StandardKey.Redo,
    QKeySequence.StandardKey.MoveToNextWord,
    QKeySequence.StandardKey.MoveToPreviousWord,
    QKeySequence.StandardKey.SelectNextWord,
    QKeySequence.StandardKey.SelectPreviousWord,
    QKeySequence.StandardKey.DeleteStartOfWord,
    QKeySequence.StandardKey.DeleteEndOfWord,
)


class KeyRepeatFilter(QObject):
    """An event filter that stops misreported key repeats from triggering shortcuts.

    Under X11, Qt reports some repeats of a held key as new presses. Such a press has the same timestamp as
    the preceding release.
    """

    def __init__(self, parent: QObject) -> None:
        """Create the filter with no key release recorded, without installing it."""
        super().__init__(parent)
        self._last_release = (0, 0)  # key code and timestamp

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Block the shortcut of a non-repeat press with the last release's key and timestamp."""
        if not isinstance(event, QKeyEvent) or not event.timestamp():
            return False
        keystroke = (event.key(), event.timestamp())
        if event.type() is QEvent.Type.KeyRelease:
            self._last_release = keystroke
        elif (
            event.type() is QEvent.Type.ShortcutOverride
            and keystroke == self._last_release
            and not event.isAutoRepeat()
        ):
            event.accept()  # an accepted ShortcutOverride triggers no action
            return True
        return False


class ActionRegistry(QObject):
    """The QAction of each ActionId. An action is enabled while it has a handler and is not blocked."""

    shortcuts_changed = Signal()

    def __init__(self, window: QWidget, defaults: Mapping[ActionId, ActionDefaults]) -> None:
        """Create a disabled QAction for each entry of `defaults`, and load the shortcuts."""
        super().__init__(window)
        self._defaults = defaults
        self._handlers: dict[ActionId, Callable[[], object]] = {}
        self._blocked_by_reason: dict[str, set[ActionId]] = {}
        self._actions = {
            action_id: QAction(default.title, self, enabled=False) for action_id, default in defaults.items()
        }
        for action_id, action in self._actions.items():
            action.setAutoRepeat(action_id in _AUTO_REPEAT_ACTIONS)
            action.triggered.connect(partial(self._call_handler, action_id))
        self._load_shortcuts()

    def __getitem__(self, action_id: ActionId) -> QAction:
        """Return the QAction for `action_id`, or raise KeyError if it is not registered."""
        return self._actions[action_id]

    def bind_handlers(self, handlers: ActionHandlers) -> None:
        """Add or replace the handlers of the given actions, which enables those that are not blocked."""
        self._handlers.update(handlers)
        self._update_enabled_states()

    def reset_handlers(self, handlers: ActionHandlers) -> None:
        """Replace all handlers with `handlers`, unblock every action, and restore the default titles."""
        self._handlers.clear()
        self._blocked_by_reason.clear()
        for action_id, action in self._actions.items():
            action.setText(self._defaults[action_id].title)
        self.bind_handlers(handlers)

    def set_blocked_actions(self, reason: str, action_ids: Iterable[ActionId]) -> None:
        """Disable `action_ids` for `reason`, replacing the set that was blocked for that reason before."""
        blocked_ids = set(action_ids)
        if self._blocked_by_reason.get(reason) != blocked_ids:
            self._blocked_by_reason[reason] = blocked_ids
            self._update_enabled_states()

    def get_title(self, action_id: ActionId) -> str:
        """Return the action's default title, without its mnemonic marker or trailing ellipsis."""
        return self._defaults[action_id].title.replace("&", "").removesuffix("…")

    def build_notice_action(self, action_id: ActionId) -> NoticeAction:
        """Return the title and the trigger of `action_id`, for a button in a notice."""
        return self.get_title(action_id), self._actions[action_id].trigger

    def format_shortcut(self, action_id: ActionId) -> str:
        """Return the action's primary shortcut in the platform's notation, or "" if it has none."""
        return self._actions[action_id].shortcut().toString(QKeySequence.SequenceFormat.NativeText)

    def find_action_by_shortcut(self, shortcut: QKeySequence) -> ActionId | None:
        """Return the action whose primary shortcut is `shortcut`, or None."""
        return next(
            (action_id for action_id, action in self._actions.items() if action.shortcut() == shortcut), None
        )

    def set_shortcuts(self, shortcuts: Mapping[ActionId, QKeySequence]) -> None:
        """Save `shortcuts` in the user's preferences, and apply them."""
        for action_id, shortcut in shortcuts.items():
            preferences.set_preference(f"keys/{action_id}", shortcut.toString())
        self._load_shortcuts()

    def restore_default_shortcuts(self) -> None:
        """Delete all customized shortcuts from the preferences, and apply the defaults."""
        preferences.delete_preference("keys")
        self._load_shortcuts()

    def _load_shortcuts(self) -> None:
        """Give each action its customized or default shortcut, and its alternate if that is unassigned."""
        for action_id, default in self._defaults.items():
            shortcut_text = preferences.get_preference(f"keys/{action_id}", default.shortcut)
            self._actions[action_id].setShortcut(QKeySequence(shortcut_text))
        for action_id, alternate_text in _ALTERNATE_SHORTCUTS.items():
            action = self._actions[action_id]
            alternate = QKeySequence(alternate_text)
            if self.format_shortcut(action_id) and self.find_action_by_shortcut(alternate) is None:
                action.setShortcuts([action.shortcut(), alternate])
        self.shortcuts_changed.emit()

    def _update_enabled_states(self) -> None:
        """Enable the actions that have a handler and are not blocked, and disable the others."""
        enabled_ids = set(self._handlers).difference(*self._blocked_by_reason.values())
        for action_id, action in self._actions.items():
            action.setEnabled(action_id in enabled_ids)

    def _call_handler(self, action_id: ActionId, _checked: bool = False) -> None:
        """Call the handler that is currently bound to `action_id`."""
        self._handlers[action_id]()


class ShortcutPriorityFilter(QObject):
    """An event filter that gives the actions' Ctrl shortcuts precedence over the focus widget's keys.

    Under X11, QLineEdit otherwise claims Ctrl+E as "end of line". The standard editing keys are exempt.
    """

    def __init__(self, action_registry: ActionRegistry) -> None:
        """Create the filter as a child of `action_registry`, without installing it."""
        super().__init__(action_registry)
        self._action_registry = action_registry

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Consume the ShortcutOverride of an action's Ctrl shortcut unaccepted, so the action triggers."""
        return (
            isinstance(event, QKeyEvent)
            and event.type() is QEvent.Type.ShortcutOverride
            and Qt.KeyboardModifier.ControlModifier in event.modifiers()
            and not any(map(event.matches, _STANDARD_EDITING_KEYS))
            and bool(self._action_registry.find_action_by_shortcut(QKeySequence(event.keyCombination())))
        )


class ActionButton(QPushButton):
    """A button that triggers a QAction, and can display the action's shortcut as a keycap.

    A click does not move the focus, so the review shortcuts keep working.
    """

    def __init__(
        self, action: QAction, text: str = "", role: str = "", should_show_shortcut: bool = False
    ) -> None:
        """Create a button that mirrors and triggers `action`; a non-empty `text` replaces its title."""
        super().__init__()
        self._action = action
        self._text = text
        self._should_show_shortcut = should_show_shortcut
        self._shortcut_text = ""
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(action.trigger)
        action.changed.connect(self._sync_with_action)
        self._sync_with_action()

    def set_title(self, text: str) -> None:
        """Set the button's text. An empty `text` selects the action's title."""
        self._text = text
        self._sync_with_action()

    @override
    def sizeHint(self) -> QSize:
        """Return the base size hint, widened for the shortcut keycap if one is displayed."""
        return super().sizeHint() + QSize(
            self._compute_keycap_width() + SHORTCUT_SPACING_PX if self._shortcut_text else 0, 0
        )

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the text and, if a shortcut is displayed, its keycap, centered together."""
        if not self._shortcut_text:
            super().paintEvent(event)
            return
        option = QStyleOptionButton()
        self.initStyleOption(option)
        metrics = self.fontMetrics()
        colors = theme.get_colors()
        color_by_role = {"primary": colors.on_accent, "link": colors.accent}
        text_color = (
            color_by_role.get(self.property("role"), colors.text) if self.isEnabled() else colors.outline
        )
        text_width = metrics.horizontalAdvance(self.text())
        keycap_width = self._compute_keycap_width()
        left = (self.width() - text_width - SHORTCUT_SPACING_PX - keycap_width) // 2
        top = (self.height() - metrics.height()) // 2
        keycap_rect = QRect(left + text_width + SHORTCUT_SPACING_PX, top, keycap_width, metrics.height())
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButtonBevel, option, painter, self)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(text_color))
            painter.drawText(left, top + metrics.ascent(), self.text())
            painter.drawText(keycap_rect, Qt.AlignmentFlag.AlignCenter, self._shortcut_text)
            painter.setOpacity(0.55)
            painter.drawRoundedRect(keycap_rect.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)

    def _compute_keycap_width(self) -> int:
        """Return the keycap's width in pixels: that of its padded text, and at least its height."""
        metrics = self.fontMetrics()
        return max(metrics.horizontalAdvance(self._shortcut_text) + 8, metrics.height())

    @Slot()
    def _sync_with_action(self) -> None:
        """Update the button's text, shortcut, enabled state and tooltip from its action."""
        shortcut_text = self._action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        self._shortcut_text = shortcut_text if self._should_show_shortcut else ""
        self.setText(self._text or self._action.text().replace("&", ""))
        self.setEnabled(self._action.isEnabled())
        self.setToolTip(self.tr("Key: {key}").format(key=shortcut_text) if shortcut_text else "")
        self.updateGeometry()
        self.update()
