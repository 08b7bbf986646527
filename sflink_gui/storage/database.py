"""Transactions on the project file from any thread, with SQLite errors translated to UserError."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionMode, DecisionStatus
from sflink_gui.runtime.files import create_invalid_unicode_error

BUSY_TIMEOUT_SECONDS = 5.0
# A job that writes continuously pauses after each slice, long enough for a waiting writer to acquire the
# lock.
WRITE_SLICE_SECONDS = 0.04
WRITE_PAUSE_SECONDS = 0.003
LOCK_POLL_INTERVAL_SECONDS = 0.0005
DEFERRED_INDEXING_ROW_THRESHOLD = 10_000
INSERT_BATCH_SIZE = 1000
CANCEL_CHECK_INTERVAL_INSTRUCTIONS = 200_000

# A subquery for `IN` that takes any number of values as one JSON array parameter.
JSON_VALUES_SQL = "(SELECT value FROM json_each(?))"

to_json = json.JSONEncoder(separators=(",", ":")).encode

# Without a registered adapter, sqlite3 looks one up for each value, which takes longer than storing it.
sqlite3.register_adapter(type(None), lambda _: None)
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(bytes, bytes)
sqlite3.register_adapter(DecisionStatus, str)
sqlite3.register_adapter(DecisionMode, str)

_PRAGMAS = (
    # Under FULL, a power failure can restore the journal and undo the last commit.
    "synchronous = EXTRA",
    "fullfsync = ON",  # otherwise macOS leaves a commit in the drive's cache
    "foreign_keys = ON",
    "cache_spill = OFF",  # spilling would block readers for the duration of a long import
    "cache_size = -32000",
)

_MESSAGES_BY_ERROR_CODE = {
    sqlite3.SQLITE_BUSY: "is in use by another program or a long job. Try again when that has finished.",
    sqlite3.SQLITE_FULL: "cannot be saved because the disk is full. Free some space and try again.",
    sqlite3.SQLITE_READONLY: "is read-only or has been moved, so nothing was saved. Work in a copy of it.",
    sqlite3.SQLITE_CANTOPEN: "cannot be reached. Check that its drive is connected and may be written to.",
    sqlite3.SQLITE_IOERR: "could not be read or saved. Check that its drive is connected and not full.",
    sqlite3.SQLITE_CORRUPT: "is damaged. Open a backup or a copy of it.",
    sqlite3.SQLITE_NOTADB: "is not an sflink project.",
}


def create_database_error(path: Path, code: int) -> UserError:
    """Return the UserError that describes the SQLite primary error `code` for the file at `path`."""
    return UserError(f"“{path.name}” {_MESSAGES_BY_ERROR_CODE[code]}")


@contextmanager
def translate_database_errors(path: Path) -> Iterator[None]:
    """Convert SQLite errors that the user can act on, and invalid Unicode, to UserError within the block."""
    try:
        yield
    except sqlite3.Error as error:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if primary_code not in _MESSAGES_BY_ERROR_CODE:
            raise
        raise create_database_error(path, primary_code) from error
    except UnicodeEncodeError as error:
        raise create_invalid_unicode_error(error.object) from error


def build_database_uri(path: Path, mode: str) -> str:
    """Return the SQLite URI that opens the absolute `path` in `mode`: "ro", "rw" or "rwc"."""
    # SQLite accepts the host of a network share only as part of the path: file:////server/share.
    uri = path.as_uri()
    return f"{uri if uri.startswith('file:///') else 'file://' + uri[len('file:') :]}?mode={mode}"


def open_connection(path: Path, mode: str) -> sqlite3.Connection:
    """Open an autocommit connection to `path` in the URI `mode`, with full durability and foreign keys."""
    connection = sqlite3.connect(
        build_database_uri(path, mode),
        timeout=BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    try:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


@contextmanager
def _interrupt_on_cancel(connection: sqlite3.Connection, progress: Progress | None) -> Iterator[None]:
    """Abort SQL on `connection` with CancelledError within the block, when `progress` is cancelled."""
    if progress is None:
        yield
        return
    connection.set_progress_handler(lambda: progress.is_cancelled, CANCEL_CHECK_INTERVAL_INSTRUCTIONS)
    try:
        yield
    except sqlite3.OperationalError:
        progress.raise_if_cancelled()
        raise
    finally:
        connection.set_progress_handler(None, 0)


def _begin_immediate_transaction(connection: sqlite3.Connection) -> None:
    """Begin a write transaction, polling for the file lock for up to BUSY_TIMEOUT_SECONDS.

    SQLite's busy handler backs off, so it would miss the short pauses of a job in another process.
    """
    deadline = time.monotonic() + BUSY_TIMEOUT_SECONDS
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                connection.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(LOCK_POLL_INTERVAL_SECONDS)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_SECONDS * 1000:.0f}")


class _FileSignature(NamedTuple):
    """File metadata that changes when the file is modified or replaced."""

    inode: int
    size: int
    modified_ns: int


def _read_file_signature(path: Path) -> _FileSignature | None:
    """Return the signature of the file at `path`, or None if it is inaccessible."""
    try:
        status = path.stat()
    except OSError:  # SQLite reports this error when it accesses the file
        return None
    return _FileSignature(status.st_ino, status.st_size, status.st_mtime_ns)


# Identifies an undo step across copies of a project, which assign the same ids to different steps.
STEP_KEY_SQL = "json_array(steps.id, steps.time, steps.curator, label)"

_PARTIAL_FILE_ERROR_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class _HistoryMarker(NamedTuple):
    """A point in a project's history. Steps and runs are never deleted, so later states contain it."""

    step_id: int
    run_id: int
    fingerprint: str  # JSON that identifies the step, the run, the project and its format version


def _read_history_marker(
    connection: sqlite3.Connection, earlier_marker: _HistoryMarker | None = None
) -> _HistoryMarker:
    """Return the file's marker for its latest step and run, or for those of `earlier_marker`."""
    row = connection.execute(
        f"""WITH last (step, run) AS (SELECT
            coalesce(?, (SELECT max(id) FROM steps), 0), coalesce(?, (SELECT max(id) FROM runs), 0))
        SELECT step, run, json_array(
            (SELECT {STEP_KEY_SQL} FROM steps WHERE id = step), (SELECT started FROM runs WHERE id = run),
            (SELECT value FROM settings WHERE name = 'project_id'), (SELECT * FROM pragma_user_version))
        FROM last""",
        (earlier_marker.step_id, earlier_marker.run_id) if earlier_marker else (None, None),
    ).fetchone()
    return _HistoryMarker._make(row)


class _PooledConnection(NamedTuple):
    """A connection, and the pool generation in which it was opened."""

    connection: sqlite3.Connection
    generation: int


class _ThreadState(threading.local):
    """The transaction state of one thread."""

    def __init__(self) -> None:
        self.connection: sqlite3.Connection | None = None  # of the open transaction
        self.commit_callbacks: list[Callable[[], object]] = []
        self.last_write_end_time = 0.0
        self.write_slice_start_time = 0.0


class Database:
    """A thread-safe connection pool for a project file. A nested transaction joins its thread's outer one."""

    def __init__(self, path: Path, read_only: bool) -> None:
        """Start an empty connection pool for `path`, without opening the file."""
        self.path = path
        self.is_read_only = read_only
        self._idle_connections: list[_PooledConnection] = []
        self._generation = 0  # incremented when another program writes to the file
        self._known_signature: _FileSignature | None = None
        self._history_marker: _HistoryMarker | None = None
        self._is_replaced = False
        self._is_closed = False
        self._thread_state = _ThreadState()
        self._write_lock = threading.RLock()

    def close(self) -> None:
        """Close the idle connections. Those in use are closed when their transactions end."""
        self._is_closed = True
        while self._idle_connections:
            self._idle_connections.pop().connection.close()

    def enable_replacement_detection(self) -> None:
        """Record the file's current state, so that writes are refused if another copy later replaces it."""
        signature = _read_file_signature(self.path)
        with self.begin_read() as connection:
            self._history_marker = _read_history_marker(connection)
        self._known_signature = signature

    def is_file_replaced(self) -> bool:
        """Return whether another file was renamed over this one, or overwrote it with different history.

        The result is False until `enable_replacement_detection` is called. Once True, it remains True.
        """
        if not self._known_signature:
            return self._is_replaced
        signature = _read_file_signature(self.path)
        if not signature or signature == self._known_signature:
            return self._is_replaced
        if signature.inode != self._known_signature.inode:
            self._is_replaced = True
            return True
        # Discard the pooled connections: SQLite reuses cached pages while the file's change counter is the
        # same, and the counters of two copies can be equal.
        self._generation += 1
        marker = self._history_marker
        with translate_database_errors(self.path):
            try:
                with closing(open_connection(self.path, "ro" if self.is_read_only else "rw")) as connection:
                    if _read_history_marker(connection, marker) != marker:
                        self._is_replaced = True
                    self._history_marker = max(
                        _read_history_marker(connection), self._history_marker or _HistoryMarker(0, 0, "")
                    )
            except sqlite3.Error as error:
                if error.sqlite_errorcode & 0xFF not in _PARTIAL_FILE_ERROR_CODES:
                    raise
                self._is_replaced = True
        self._known_signature = signature
        return self._is_replaced

    def register_commit_callback(self, callback: Callable[[], object]) -> None:
        """Call `callback` after this thread's write transaction commits, and never if it fails."""
        self._thread_state.commit_callbacks.append(callback)

    @contextmanager
    def begin_read(self) -> Iterator[sqlite3.Connection]:
        """Open a read transaction for the block, and yield its connection.

        Keep it short in background jobs, because a reader blocks all commits.
        """
        with self._open_transaction(lambda connection: connection.execute("BEGIN")) as connection:
            yield connection

    @contextmanager
    def begin_write(self, progress: Progress | None = None) -> Iterator[sqlite3.Connection]:
        """Open a write transaction that commits durably when the block ends, and rolls back if it raises.

        Cancelling `progress` interrupts the transaction's SQL. Raises UserError if the file is read-only,
        locked or replaced.
        """
        if self.is_read_only:
            raise create_database_error(self.path, sqlite3.SQLITE_READONLY)
        if outer_connection := self._thread_state.connection:
            with _interrupt_on_cancel(outer_connection, progress):
                yield outer_connection
            return
        self._yield_write_lock()
        if not self._write_lock.acquire(timeout=BUSY_TIMEOUT_SECONDS):
            raise create_database_error(self.path, sqlite3.SQLITE_BUSY)
        callbacks: list[Callable[[], object]] = []
        self._thread_state.commit_callbacks = callbacks
        try:
            with self._open_transaction(self._begin_write_transaction) as connection:
                with _interrupt_on_cancel(connection, progress):
                    yield connection
                self._raise_if_replaced()
                marker = self._history_marker and _read_history_marker(connection)
                expected_size = self.fetch_value("PRAGMA page_count") * self.fetch_value("PRAGMA page_size")
            self._record_commit(marker, expected_size)
        finally:
            self._write_lock.release()
            self._thread_state.last_write_end_time = time.monotonic()
        for callback in callbacks:
            callback()
        self._raise_if_replaced()  # the file may have been replaced during the commit

    def write_in_batches[Part](self, parts: Iterable[Part], write_part: Callable[[Part], object]) -> None:
        """Call `write_part` on each of `parts`, in transactions of about WRITE_SLICE_SECONDS each.

        Each part is written atomically. The transactions are short so that a decision can be saved between
        them, but each takes as many parts as fit, because every commit waits for the disk.
        """
        remaining_parts = iter(parts)
        for first_part in remaining_parts:
            with self.begin_write():
                deadline = time.monotonic() + WRITE_SLICE_SECONDS
                write_part(first_part)
                while time.monotonic() < deadline and (part := next(remaining_parts, None)) is not None:
                    write_part(part)

    def _record_commit(self, marker: _HistoryMarker | None, expected_size: int) -> None:
        """Save the marker and file signature after a commit, so that it is not taken for a replacement."""
        if not self._known_signature:
            return
        signature = _read_file_signature(self.path)
        if signature and signature.inode == self._known_signature.inode:
            self._history_marker = marker
            # A different size means that another program has written to the file since the commit.
            if signature.size == expected_size:
                self._known_signature = signature

    def _begin_write_transaction(self, connection: sqlite3.Connection) -> None:
        """Begin a write transaction on `connection`, or raise UserError if the file has been replaced."""
        self._raise_if_replaced()
        _begin_immediate_transaction(connection)

    def _raise_if_replaced(self) -> None:
        """Raise UserError if another copy has replaced the project file."""
        if self.is_file_replaced():
            raise UserError(
                f"“{self.path.name}” was replaced by another copy, as can happen in a synced folder, "
                "so this change was not saved. Try again once the project has been reopened."
            )

    def _yield_write_lock(self) -> None:
        """Sleep WRITE_PAUSE_SECONDS after WRITE_SLICE_SECONDS of consecutive writes by this thread.

        A lock that is reacquired immediately would starve the threads and processes that wait for it.
        """
        state = self._thread_state
        now = time.monotonic()
        if now - state.last_write_end_time > WRITE_PAUSE_SECONDS:
            state.write_slice_start_time = now
        elif now - state.write_slice_start_time > WRITE_SLICE_SECONDS:
            time.sleep(WRITE_PAUSE_SECONDS)
            state.write_slice_start_time = time.monotonic()

    def fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        """Execute `query` and return all its rows as tuples."""
        with self.begin_read() as connection:
            return connection.execute(query, parameters).fetchall()

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Execute `query` and return the first column of its first row, or None if there are no rows."""
        rows = self.fetch_rows(query, *parameters)
        return rows[0][0] if rows else None

    def fetch_column(self, query: str, *parameters: object) -> list[Any]:
        """Execute a single-column `query` and return its values.

        They are fetched as one JSON array, because each separate row would wait for the GIL while a job runs.
        """
        aggregate_query = f"WITH found (item) AS ({query}) SELECT json_group_array(item) FROM found"
        values: list[Any] = json.loads(self.fetch_value(aggregate_query, *parameters))
        return values

    def execute_statement(self, statement: str, *parameters: object) -> int:
        """Execute `statement` in a write transaction, and return the new row's id if it is an INSERT."""
        with self.begin_write() as connection:
            return connection.execute(statement, parameters).lastrowid or 0

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Execute `statement` once for each parameter sequence in `rows`, in one write transaction."""
        with self.begin_write() as connection:
            connection.executemany(statement, rows)

    def insert_rows(
        self, table: str, columns: str, rows: Sequence[Sequence[object]], **constants: int
    ) -> range:
        """Insert `rows` into the comma-separated `columns` of `table`, and return their ids.

        `constants` are additional columns that have the same value in every row. For a large insert, the
        table's indexes are dropped and recreated, which is twice as fast.
        """
        with self.begin_write():
            first_id = self.get_next_id(table)
            placeholders = ", ".join(
                [*"?" * len(columns.split(",")), *(f"{value:d}" for value in constants.values())]
            )
            columns = ", ".join([columns, *constants])
            indexes = []
            if len(rows) > DEFERRED_INDEXING_ROW_THRESHOLD and 2 * len(rows) > first_id:
                query = (
                    "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql != ''"
                )
                indexes = self.fetch_rows(query, table)
            for name, _ in indexes:
                self.execute_statement(f'DROP INDEX "{name}"')
            for batch in iter_batches(rows, INSERT_BATCH_SIZE):
                value_lists = ", ".join([f"({placeholders})"] * len(batch))
                self.execute_statement(
                    f"INSERT INTO {table} ({columns}) VALUES {value_lists}", *chain.from_iterable(batch)
                )
            for _, definition in indexes:
                self.execute_statement(definition)
            return range(first_id, first_id + len(rows))

    def get_next_id(self, table: str) -> int:
        """Return the rowid that the next row of `table` will have."""
        return int(self.fetch_value(f"SELECT coalesce(max(rowid), 0) + 1 FROM {table}"))

    @contextmanager
    def _open_transaction(
        self, begin: Callable[[sqlite3.Connection], object]
    ) -> Iterator[sqlite3.Connection]:
        """Yield the connection of this thread's transaction, starting one with `begin` if none is open.

        A transaction started here is committed if the block succeeds, and rolled back otherwise.
        """
        if outer_connection := self._thread_state.connection:
            yield outer_connection
            return
        with translate_database_errors(self.path):
            connection, generation = self._acquire_connection()
            self._thread_state.connection = connection
            try:
                begin(connection)
                yield connection
                connection.commit()
            except sqlite3.Error:
                if self._is_replaced:  # the replacement may be only partly written
                    self._raise_if_replaced()
                raise
            finally:
                self._thread_state.connection = None
                connection.rollback()
                self._idle_connections.append(_PooledConnection(connection, generation))
                if self._is_closed:
                    self.close()

    def _acquire_connection(self) -> _PooledConnection:
        """Return an idle connection of the current generation, or a new one, closing outdated ones."""
        self.is_file_replaced()  # increments the generation if another program has written
        generation = self._generation
        with suppress(IndexError):  # another thread may take the last idle connection
            while (pooled := self._idle_connections.pop()).generation < generation:
                pooled.connection.close()
            return pooled
        return _PooledConnection(open_connection(self.path, "ro" if self.is_read_only else "rw"), generation)
