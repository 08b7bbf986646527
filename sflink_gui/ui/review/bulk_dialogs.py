"""The dialogs that preview a bulk decision, with a check box for each queue item."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import override

from PySide6.QtCore import QCoreApplication, Qt, QTimer, Signal, Slot
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QSlider, QSpinBox, QWidget

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, DEFAULT_NO_MATCH_THRESHOLD
from sflink_gui.domain.review import QueueItem
from sflink_gui.ui.review.labels import format_confidence
from sflink_gui.ui.widgets.controls import create_label
from sflink_gui.ui.widgets.dialog import BaseDialog
from sflink_gui.ui.widgets.layouts import create_hbox
from sflink_gui.ui.widgets.tables import ListTableModel, ListTableView, ModelIndex
from sflink_gui.ui.widgets.text_formatting import format_plural

translate = QCoreApplication.translate

MIN_THRESHOLD_PERCENT = 50
MAX_THRESHOLD_PERCENT = 99
MAX_TEXT_LINES_PER_ROW = 8
ROW_PADDING_PX = 6

_ROLE = Qt.ItemDataRole


class CheckableQueueItemModel(ListTableModel[QueueItem]):
    """A table of queue items with a check box in the first column. Every item starts checked."""

    def __init__(self, headers: Sequence[str], format_cells: Callable[[QueueItem], Sequence[str]]) -> None:
        """Create an empty model in which `format_cells` returns an item's text for every column."""
        super().__init__(headers, format_cells)
        self._unchecked_ids: set[int] = set()

    def get_checked_items(self) -> list[QueueItem]:
        """Return the items in the table that the user has not unchecked."""
        return [item for item in self.items if item.id not in self._unchecked_ids]

    @override
    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        """Return the base flags, plus `ItemIsUserCheckable` in the first column."""
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsUserCheckable if index.column() == 0 else flags

    @override
    def data(self, index: ModelIndex, role: int = _ROLE.DisplayRole) -> object:
        """Return the item's check state for the first column, and otherwise the base model's data."""
        if role == _ROLE.CheckStateRole and index.column() == 0:
            is_unchecked = self.items[index.row()].id in self._unchecked_ids
            return Qt.CheckState.Unchecked if is_unchecked else Qt.CheckState.Checked
        return super().data(index, role)

    @override
    def setData(self, index: ModelIndex, value: object, role: int = _ROLE.EditRole) -> bool:
        """Store the item's check state and return True, or return False for any other `role`."""
        if role != _ROLE.CheckStateRole:
            return False
        item_id = self.items[index.row()].id
        if Qt.CheckState(value) is Qt.CheckState.Checked:
            self._unchecked_ids.discard(item_id)
        else:
            self._unchecked_ids.add(item_id)
        self.dataChanged.emit(index, index)
        return True


class CheckableQueueItemTable(ListTableView[QueueItem]):
    """A view of a CheckableQueueItemModel. Long forms wrap, because titles may differ only at their ends."""

    def __init__(self, name: str, model: CheckableQueueItemModel) -> None:
        """Enable word wrap, and resize visible rows after each reset, scroll or column resize."""
        super().__init__(name, model, stretch_columns=[1])
        self.setWordWrap(True)
        self._row_resize_timer = QTimer(self, singleShot=True, interval=0)
        self._row_resize_timer.timeout.connect(self._resize_visible_rows)
        model.modelReset.connect(self._schedule_row_resize)
        self.verticalScrollBar().valueChanged.connect(self._schedule_row_resize)
        self.horizontalHeader().sectionResized.connect(self._schedule_row_resize)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        """Schedule a recalculation of the visible rows' heights after the table is resized."""
        super().resizeEvent(event)
        self._schedule_row_resize()

    @Slot()
    def _schedule_row_resize(self) -> None:
        """Resize the visible rows once the pending events have been processed."""
        self._row_resize_timer.start()

    @Slot()
    def _resize_visible_rows(self) -> None:
        """Fit the height of each visible row to its text, up to MAX_TEXT_LINES_PER_ROW lines.

        Measuring every row of a long list would block the GUI. A view that was scrolled to the end stays
        there.
        """
        scroll_bar = self.verticalScrollBar()
        was_scrolled_to_end = 0 < scroll_bar.value() == scroll_bar.maximum()
        min_height = self.verticalHeader().defaultSectionSize()
        max_text_height = MAX_TEXT_LINES_PER_ROW * self.fontMetrics().lineSpacing()
        first_row = max(self.rowAt(0), 0)
        end_row = min(first_row + self.viewport().height() // min_height + 1, len(self.table_model.items))
        for row in range(first_row, end_row):
            text_height = min(self.sizeHintForRow(row), max_text_height)
            self.setRowHeight(row, max(min_height, text_height + ROW_PADDING_PX))
        if was_scrolled_to_end:
            self.updateGeometries()
            self.scrollToBottom()


class BulkDecisionDialog(BaseDialog):
    """The base of the dialogs that list the queue items at or above an adjustable threshold.

    Subclasses implement `_filter_items` and `_show_summary`.
    """

    items_confirmed = Signal(object)  # the list of checked QueueItems

    def __init__(
        self, parent: QWidget, title: str, hint: str, model: CheckableQueueItemModel, default_threshold: float
    ) -> None:
        """Build the table and a synchronized slider and spin box at `default_threshold` (0 to 1)."""
        super().__init__(parent, 860, 600)
        self.setWindowTitle(title)
        self.model = model
        self.table = CheckableQueueItemTable(self.tr("Lines to decide, least sure first"), model)
        self.heading_label = create_label(role="heading")
        self.threshold_spin_box = QSpinBox(suffix="%")
        slider = QSlider(Qt.Orientation.Horizontal)
        for control in self.threshold_spin_box, slider:
            control.setRange(MIN_THRESHOLD_PERCENT, MAX_THRESHOLD_PERCENT)
            control.setValue(round(default_threshold * 100))
            control.setAccessibleName(self.tr("At least this sure"))
        self.accept_button = self.add_default_button("", self._confirm_checked_items)
        text = self.tr(
            "The least sure are at the top: untick any that you would rather look at. {advice} These "
            "decisions are recorded as made in bulk, and one Undo takes them all back."
        )
        self.body_layout.addWidget(self.heading_label)
        self.body_layout.addWidget(create_label(text.format(advice=hint), "muted"))
        threshold_label = create_label(self.tr("At least this sure:"), should_wrap=False)
        self.body_layout.addLayout(create_hbox(threshold_label, slider, self.threshold_spin_box))
        self.body_layout.addWidget(self.table, 1)

        slider.valueChanged.connect(self.threshold_spin_box.setValue)
        self.threshold_spin_box.valueChanged.connect(slider.setValue)
        self.threshold_spin_box.valueChanged.connect(self._refresh_table)
        model.dataChanged.connect(self._refresh_summary)

    def _filter_items(self, threshold: float) -> list[QueueItem]:
        """Return the items whose probability is at least `threshold` (0 to 1), least probable first."""
        raise NotImplementedError

    def _show_summary(self, item_count: int, checked_items: Sequence[QueueItem]) -> None:
        """Update the heading and the accept button for `item_count` listed items and the `checked_items`."""
        raise NotImplementedError

    @Slot()
    def _refresh_table(self) -> None:
        """List the items that reach the selected threshold, and update the summary."""
        self.table.set_items(self._filter_items(self.threshold_spin_box.value() / 100))
        self._refresh_summary()

    @Slot()
    def _refresh_summary(self) -> None:
        """Update the summary, and enable the accept button only if an item is checked."""
        checked_items = self.model.get_checked_items()
        self._show_summary(len(self.model.items), checked_items)
        self.accept_button.setEnabled(bool(checked_items))

    def _confirm_checked_items(self) -> None:
        """Hide the dialog, emit `items_confirmed` with the checked items, and close it as accepted."""
        self.hide()
        self.items_confirmed.emit(self.model.get_checked_items())
        self.accept()


class BulkAcceptDialog(BulkDecisionDialog):
    """The preview of a bulk accept, which can be filtered by confidence and by kind of evidence."""

    def __init__(self, items: Sequence[QueueItem], has_services: bool, parent: QWidget) -> None:
        """Create the dialog for `items`, which must be sorted by ascending confidence."""
        if has_services:
            confirmed_label = translate("bulk", "Confirmed by a search")
        else:
            confirmed_label = translate("bulk", "Confirmed by your documents")
        # Keyed by QueueItem.is_confirmed.
        evidence_labels = {True: confirmed_label, False: translate("bulk", "Only the letters fit")}
        model = CheckableQueueItemModel(
            (
                translate("bulk", "Short form"),
                translate("bulk", "Long form"),
                translate("bulk", "Sure"),
                translate("bulk", "Grounds"),
            ),
            lambda item: (
                item.short_form,
                item.long_form,
                format_confidence(item.confidence),
                evidence_labels[item.is_confirmed],
            ),
        )
        hint = translate(
            "bulk", "Close calls, failed searches and every line that needs attention are left alone."
        )
        super().__init__(parent, translate("bulk", "Accept sure links"), hint, model, AUTO_ACCEPT_THRESHOLD)
        self._items = items
        self._evidence_labels = evidence_labels
        self.evidence_check_boxes = {is_confirmed: QCheckBox() for is_confirmed in evidence_labels}
        for check_box in self.evidence_check_boxes.values():
            check_box.setChecked(True)
            check_box.toggled.connect(self._refresh_table)
        self.body_layout.insertLayout(
            self.body_layout.indexOf(self.table), create_hbox(*self.evidence_check_boxes.values(), None)
        )
        self._refresh_table()

    @override
    def _filter_items(self, threshold: float) -> list[QueueItem]:
        """Return the items with at least `threshold` confidence whose kind of evidence is checked.

        Also display, on each evidence check box, how many items of its kind reach `threshold`.
        """
        first_index = bisect_left(self._items, threshold, key=lambda item: item.confidence or 0.0)
        items = self._items[first_index:]
        evidence_kinds = [item.is_confirmed for item in items]
        for kind, check_box in self.evidence_check_boxes.items():
            check_box.setText(f"{self._evidence_labels[kind]}: {evidence_kinds.count(kind):,}")
        checked_kinds = {
            kind for kind, check_box in self.evidence_check_boxes.items() if check_box.isChecked()
        }
        return [item for item in items if item.is_confirmed in checked_kinds]

    @override
    def _show_summary(self, item_count: int, checked_items: Sequence[QueueItem]) -> None:
        """Show `item_count` in the heading and the number of `checked_items` on the accept button."""
        singular = self.tr("1 undecided link is this sure")
        plural = self.tr("{n} undecided links are this sure")
        self.heading_label.setText(
            format_plural(item_count, singular, plural)
            if item_count
            else self.tr("No undecided link is this sure")
        )
        self.accept_button.setText(
            format_plural(len(checked_items), self.tr("Accept 1 link"), self.tr("Accept {n} links"))
        )


class BulkNoMatchDialog(BulkDecisionDialog):
    """The preview of a bulk "no match" decision, with an estimate of how many would be wrong."""

    def __init__(self, no_match_probabilities: Mapping[QueueItem, float], parent: QWidget) -> None:
        """Create the dialog for the items in `no_match_probabilities`, which must be in ascending order."""
        model = CheckableQueueItemModel(
            (
                translate("bulk", "Short form"),
                translate("bulk", "Nearest long form"),
                translate("bulk", "Sure that nothing fits"),
            ),
            lambda item: (item.short_form, item.long_form, format_confidence(no_match_probabilities[item])),
        )
        title = translate("bulk", "Settle lines that nothing fits")
        hint = translate(
            "bulk", "A short form taken from another language can have a match that its letters do not show."
        )
        super().__init__(parent, title, hint, model, DEFAULT_NO_MATCH_THRESHOLD)
        self._probabilities = no_match_probabilities
        self.error_estimate_label = create_label()
        self.body_layout.insertWidget(
            self.body_layout.indexOf(self.heading_label) + 1, self.error_estimate_label
        )
        self._refresh_table()

    @override
    def _filter_items(self, threshold: float) -> list[QueueItem]:
        """Return the queue items whose no-match probability is at least `threshold`."""
        return [item for item, probability in self._probabilities.items() if probability >= threshold]

    @override
    def _show_summary(self, item_count: int, checked_items: Sequence[QueueItem]) -> None:
        """Update the heading's item count, the button's checked count and the error estimate."""
        singular = self.tr("Nothing in the list fits 1 undecided line")
        plural = self.tr("Nothing in the list fits {n} undecided lines")
        self.heading_label.setText(
            format_plural(item_count, singular, plural) if item_count else self.tr("No line is this sure")
        )
        singular = self.tr("No match for 1 line")
        plural = self.tr("No match for {n} lines")
        self.accept_button.setText(format_plural(len(checked_items), singular, plural))
        self.error_estimate_label.setText(self._format_error_estimate(item_count, checked_items))

    def _format_error_estimate(self, item_count: int, checked_items: Sequence[QueueItem]) -> str:
        """Return a sentence on how many `checked_items` are expected to have a match, or "" if none is.

        If no item is listed, return a sentence on how close any item comes to the threshold.
        """
        if not self._probabilities:
            return self.tr("No undecided line is more likely than not to have no match.")
        if not item_count:
            text = self.tr("The surest is at {chance}. Lower the figure below to see it.")
            return text.format(chance=format_confidence(max(self._probabilities.values())))
        if expected_error_count := round(sum(1 - self._probabilities[item] for item in checked_items)):
            singular = self.tr("Expect about 1 of the ticked lines to have a match after all.")
            plural = self.tr("Expect about {n} of the ticked lines to have a match after all.")
            return format_plural(expected_error_count, singular, plural)
        return ""
