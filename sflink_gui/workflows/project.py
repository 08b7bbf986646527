"""An open project file, with its repositories."""

import getpass
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ListChange
from sflink_gui.runtime.app_directories import get_backups_directory
from sflink_gui.runtime.files import replace_surrogates
from sflink_gui.storage import project_file
from sflink_gui.storage.candidates import CandidateRepository
from sflink_gui.storage.database import Database
from sflink_gui.storage.decisions import DecisionRepository
from sflink_gui.storage.evidence import SearchRepository
from sflink_gui.storage.export_queries import ExportQueries
from sflink_gui.storage.forms import FormRepository
from sflink_gui.storage.journal import Journal, JournaledUndoLog
from sflink_gui.storage.migrations import runner
from sflink_gui.storage.proposals import ProposalRepository
from sflink_gui.storage.queue import QueueRepository
from sflink_gui.storage.runs import RunRepository
from sflink_gui.storage.schema import MIGRATIONS
from sflink_gui.storage.settings import SettingsRepository
from sflink_gui.storage.sheets import SheetRepository
from sflink_gui.storage.undo_log import UndoStep

PROJECT_SUFFIX = ".sflink"
# The number of characters of the project's name that appear in the names of its backups and their directory.
MAX_BACKUP_STEM_LENGTH = 40


class Project:
    """An open project file. Only the workflows may use its repositories; the GUI and the CLI may not.

    Any thread may use it. Close it only after every job that uses it has ended.
    """

    def __init__(self, path: Path, db: Database) -> None:
        """Create the repositories, journal and undo log over `db`, the open database at `path`."""
        self.path = path
        self.db = db
        self._exit_stack = ExitStack()
        self.curator = _get_login_name()
        self.settings = SettingsRepository(db)
        self.id = self.settings.get_value("project_id")
        self.runs = RunRepository(db)
        self.searches = SearchRepository(db)
        self.candidates = CandidateRepository(db, self.searches)
        self.queue = QueueRepository(db, self.candidates, self.searches)
        # A later project at the same path shares the backup directory. `backup_tag` separates their files.
        self.backup_tag = sha256(self.id.encode()).hexdigest()[:6]
        self.journal = Journal(get_project_backup_directory(path) / f"{self.backup_tag}.journal", db)
        self.undo_log = JournaledUndoLog(db, self.queue, self.journal)
        self.forms = FormRepository(db, self.undo_log)
        self.sheets = SheetRepository(db, self.undo_log)
        self.proposals = ProposalRepository(db, self.undo_log)
        self.decisions = DecisionRepository(db, self.candidates)
        self.export_queries = ExportQueries(db, self.forms, self.sheets, self.searches)

    @classmethod
    @contextmanager
    def create_atomically(cls, path: Path) -> Iterator[Self]:
        """Yield a new, empty project. Its file appears at `path` only if the block raises no exception."""
        path = path.resolve()
        with (
            project_file.create_project_file(path) as temporary_path,
            cls(path, Database(temporary_path, read_only=False)) as project,
        ):
            project._exit_stack.callback(project.db.close)
            yield project

    @classmethod
    def create(cls, path: Path) -> Self:
        """Create an empty project file at `path`, and return it open."""
        with cls.create_atomically(path):
            pass
        return cls.open(path)

    @classmethod
    def open(cls, path: Path, read_only: bool = False) -> Self:
        """Open the project at `path`, migrating an older format. No network request is made.

        An unwritable file or a backup always opens read-only. A read-only project is migrated in a temporary
        copy, and a writable one in place, after a backup. Raise UserError if the file is missing or is not a
        valid project.
        """
        path = path.resolve()
        if not path.is_file():
            raise UserError(f"There is no project file at “{path}”.")
        with ExitStack() as exit_stack:
            # Edits to a backup would be lost when newer backups replace it.
            is_backup = path.is_relative_to(get_backups_directory())
            read_only = read_only or is_backup or project_file.is_read_only(path)
            db = exit_stack.enter_context(closing(Database(path, read_only)))
            format_version = project_file.validate_project_file(db)
            # A backup has no queue, so it too needs a writable copy, in which to build one.
            if format_version < len(MIGRATIONS) or is_backup:
                if db.is_read_only:
                    copy_path = Path(exit_stack.enter_context(TemporaryDirectory())) / path.name
                    project_file.copy_project_file(db, copy_path, Progress())
                    db = exit_stack.enter_context(closing(Database(copy_path, read_only=False)))
                else:
                    project_file.create_migration_backup(db, format_version)
                runner.apply_migrations(db.path)
            db.enable_replacement_detection()
            project = cls(path, db)
            if not db.is_read_only:
                project.queue.build_if_missing()
            db.is_read_only = read_only
            project._exit_stack = exit_stack.pop_all()
            return project

    @property
    def is_read_only(self) -> bool:
        """Whether the project is open for viewing only."""
        return self.db.is_read_only

    @property
    def path_digest(self) -> str:
        """A digest of `path`. It distinguishes copies of a project, which share the same `id`."""
        return _compute_path_digest(self.path)

    def is_file_replaced(self) -> bool:
        """Return whether another copy has overwritten the file. If so, writes fail until it is reopened."""
        return self.db.is_file_replaced()

    def begin_step(
        self, label: str, list_change: ListChange = ListChange.NONE
    ) -> AbstractContextManager[UndoStep]:
        """Return a context in which all edits form one transaction and one undo step, named `label`."""
        return self.undo_log.begin_step(label, self.curator, list_change)

    def save_copy(self, target_path: Path, progress: Progress) -> None:
        """Write a copy of the project to `target_path`. Raise UserError if that is the project's own file."""
        self.check_not_project_file(target_path)
        project_file.copy_project_file(self.db, target_path.resolve(), progress)

    def check_not_project_file(self, target_path: Path) -> None:
        """Raise UserError if `target_path` is this project's file, or a link to it."""
        if target_path.exists() and self.path.exists() and target_path.samefile(self.path):
            raise UserError(f"“{target_path.name}” is the project itself. Choose another name.")

    def close(self) -> None:
        """Close the database, and delete the temporary copy if there is one."""
        self._exit_stack.close()

    def __enter__(self) -> Self:
        """Return this already open project, which is closed when the `with` block exits."""
        return self

    def __exit__(self, *_: object) -> None:
        """Close the project, without suppressing any exception."""
        self.close()


def get_project_backup_directory(project_path: Path) -> Path:
    """Return the directory for the backups and journal of the project at `project_path`.

    It depends only on the path, so it can be found even if the project file is damaged.
    """
    resolved_path = project_path.resolve()
    stem = replace_surrogates(resolved_path.stem)[:MAX_BACKUP_STEM_LENGTH]
    return get_backups_directory() / f"{stem} {_compute_path_digest(resolved_path)[:8]}"


def find_unused_project_path(directory: Path, name: str) -> Path:
    """Return a path in `directory` for a new project, based on `name`, at which no file exists."""
    return project_file.find_unused_path(directory / f"{name}{PROJECT_SUFFIX}")


def _compute_path_digest(path: Path) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of the path itself, not of the file's content."""
    return sha256(os.fsencode(path)).hexdigest()[:16]


def _get_login_name() -> str:
    """Return the operating system's user name, or "" if the account has none, as in some containers."""
    try:
        return replace_surrogates(getpass.getuser())
    except KeyError, OSError:
        return ""
