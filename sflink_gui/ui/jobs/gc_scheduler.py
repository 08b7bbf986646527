"""Runs garbage collection in the GUI thread, in short pauses.

Automatic collection would destroy widgets in a job's thread, and would block the GUI for each full
collection over a job's millions of objects.
"""

import gc

from PySide6.QtCore import QObject, QTimer, Slot

from sflink_gui.ui.jobs.job_manager import is_any_job_running

POLL_INTERVAL_MS = 100
MIN_YOUNG_OBJECT_COUNT = 2000
MAX_YOUNG_OBJECT_COUNT = 50_000  # collecting this many takes a few milliseconds
FULL_COLLECTION_OBJECT_THRESHOLD = 500_000


class GarbageCollectionScheduler(QObject):
    """A timer-driven replacement for automatic garbage collection, which its constructor disables."""

    def __init__(self, parent: QObject) -> None:
        """Disable automatic garbage collection and start a timer that calls `collect_if_due`."""
        super().__init__(parent)
        self._objects_since_full_collection = 0
        gc.disable()
        timer = QTimer(self, interval=POLL_INTERVAL_MS)
        timer.timeout.connect(self.collect_if_due)
        timer.start()

    @Slot()
    def collect_if_due(self) -> None:
        """Collect and freeze the young generation if it is large enough, or else run a due full collection.

        A young generation above MAX_YOUNG_OBJECT_COUNT is frozen without being collected. A full collection
        is due after FULL_COLLECTION_OBJECT_THRESHOLD new objects, and only while no job is running.
        """
        young_count = gc.get_count()[0]
        if young_count >= MIN_YOUNG_OBJECT_COUNT:
            self._objects_since_full_collection += young_count
            if young_count <= MAX_YOUNG_OBJECT_COUNT:
                gc.collect(0)
            gc.freeze()  # excludes the remaining objects from later collections, in constant time
        elif (
            self._objects_since_full_collection > FULL_COLLECTION_OBJECT_THRESHOLD
            and not is_any_job_running()
        ):
            self._objects_since_full_collection = 0
            gc.unfreeze()
            gc.collect()
