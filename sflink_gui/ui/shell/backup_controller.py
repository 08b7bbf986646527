"""Backs up the open project, and offers to recover decisions that are missing from its file."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QObject, QTimer, Slot
from PySide6.QtWidgets import QFileDialog, QWidget

from sflink_gui.runtime.app_directories import get_backups_directory
from sflink_gui.ui.jobs.progress import run_modal_job
from sflink_gui.ui.shell.session import ProjectSession
from sflink_gui.ui.widgets.messages import (
    NoticeBar,
    confirm_action,
    report_user_errors,
    show_information,
    show_unexpected_error,
)
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows import backups, recovery
from sflink_gui.workflows.project import PROJECT_SUFFIX, get_project_backup_directory

translate = QCoreApplication.translate

NOTICE_TOPIC = "lost"
FIRST_BACKUP_DELAY_MS = 5000
BACKUP_CHECK_INTERVAL_MS = 60_000


class BackupController(QObject):
    """The controller of an open project's periodic backups, and of recovery from the decision journal."""

    def __init__(self, session: ProjectSession, alert_bar: NoticeBar) -> None:
        """Schedule the first backup check, and start a job that looks for recoverable decisions."""
        super().__init__(alert_bar)
        self._session = session
        self._alert_bar = alert_bar
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.start_backup_if_due)
        self._timer.start(FIRST_BACKUP_DELAY_MS)
        self._check_for_missing_decisions()

    @Slot()
    def start_backup_if_due(self) -> None:
        """Start a job that backs up the project if a backup is due, and schedule the next check."""
        work = partial(backups.create_backup_if_due, self._session.project)
        self._session.job_manager.start_job(work, None, show_unexpected_error, owner=self)
        self._timer.start(BACKUP_CHECK_INTERVAL_MS)

    def _check_for_missing_decisions(self) -> None:
        """Start a job that counts the recoverable decisions, and offer recovery if there are any."""
        project = self._session.project
        self._session.job_manager.start_job(
            lambda _: recovery.count_recoverable_decisions(project),
            self._offer_recovery,
            show_unexpected_error,
            owner=self,
        )

    def _offer_recovery(self, decision_count: int) -> None:
        """Show an alert that offers to recover or discard the missing decisions, unless there are none."""
        if not decision_count:
            return
        singular = self.tr("This file lacks 1 decision that was made on this computer.")
        plural = self.tr("This file lacks {n} decisions that were made on this computer.")
        cause = self.tr("An older copy may have replaced it, as can happen in a synced folder.")
        self._alert_bar.show_notice(
            NOTICE_TOPIC,
            f"{format_plural(decision_count, singular, plural)} {cause}",
            (self.tr("Bring back"), self._recover_decisions),
            (self.tr("Leave out for good…"), self._decline_recovery),
        )

    def _recover_decisions(self) -> None:
        """Restore the missing decisions from the journal in a modal job, and report how many there were."""
        window = self._alert_bar.window()
        with report_user_errors(window):
            work = partial(recovery.recover_decisions, self._session.project)
            change, decision_count = run_modal_job(window, self.tr("Bringing back decisions"), work)
            self._session.publish_change(change)
            singular = self.tr("Brought back 1 decision.")
            plural = self.tr("Brought back {n} decisions.")
            self._session.status_message.emit(format_plural(decision_count, singular, plural))
        self._check_for_missing_decisions()  # repeats the offer if recovery failed

    def _decline_recovery(self) -> None:
        """After confirmation, record that the missing decisions are not to be offered again."""
        window = self._alert_bar.window()
        question = self.tr("Leave these decisions out? sflink will not offer them again.")
        if confirm_action(window, question, self.tr("Leave out")):
            with report_user_errors(window):
                run_modal_job(
                    window, self.tr("Leave out"), lambda _: recovery.decline_recovery(self._session.project)
                )
        self._check_for_missing_decisions()


def choose_backup_file(parent: QWidget, project_path: Path | None) -> Path | None:
    """Prompt for a backup file and return its path, or None if the user cancels or there are no backups.

    The dialog starts in the backup directory of `project_path` if that has backups, or else in the directory
    of all backups.
    """
    if project_path and backups.list_backups(project_path):
        directory = get_project_backup_directory(project_path)
    else:
        directory = get_backups_directory()
    if not directory.is_dir():
        show_information(
            parent, translate("backups", "There are no backups yet. sflink makes them while you work.")
        )
        return None
    title = translate("backups", "Open a backup")
    file_type = translate("backups", "sflink projects")
    file_name, _ = QFileDialog.getOpenFileName(
        parent, title, str(directory), f"{file_type} (*{PROJECT_SUFFIX})"
    )
    return Path(file_name) if file_name else None
