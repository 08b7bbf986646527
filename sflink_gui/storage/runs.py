"""Storage of the options and statistics of linking runs."""

import json

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import get_utc_timestamp
from sflink_gui.domain.runs import LinkOptions, LinkRun
from sflink_gui.storage.database import Database, to_json


class RunRepository:
    """Access to the `runs` table."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def start_run(self, options: LinkOptions) -> LinkRun:
        """Insert an unfinished run that starts now, and return it."""
        start_timestamp = get_utc_timestamp()
        run_id = self._db.execute_statement(
            "INSERT INTO runs (method, budget, pages, started) VALUES (?, ?, ?, ?)",
            options.method,
            options.budget,
            options.should_fetch_pages,
            start_timestamp,
        )
        return LinkRun(run_id, options, start_timestamp)

    def update_run(self, run: LinkRun) -> None:
        """Save the statistics, warnings and completion state of `run`."""
        self._db.execute_statement(
            """UPDATE runs SET finished = ?, searches = ?, calls = ?, failed = ?, seconds = ?, problems = ?
            WHERE id = ?""",
            run.is_finished,
            run.search_count,
            run.call_count,
            run.failed_search_count,
            run.duration_seconds,
            to_json(run.warnings),
            run.id,
        )

    def get_runs(self) -> list[LinkRun]:
        """Return all runs, oldest first."""
        runs = []
        for row in self._db.fetch_rows("SELECT * FROM runs ORDER BY id"):
            run_id, method, budget, should_fetch_pages, start_timestamp, is_finished, *statistics = row
            search_count, call_count, failed_search_count, duration_seconds, warnings_json, is_outdated = (
                statistics
            )
            runs.append(
                LinkRun(
                    id=run_id,
                    options=LinkOptions(method, budget, bool(should_fetch_pages)),
                    start_timestamp=start_timestamp,
                    is_finished=bool(is_finished),
                    search_count=search_count,
                    call_count=call_count,
                    failed_search_count=failed_search_count,
                    duration_seconds=duration_seconds,
                    warnings=json.loads(warnings_json),
                    is_outdated=bool(is_outdated),
                )
            )
        return runs

    def get_latest_run(self) -> LinkRun | None:
        """Return the most recently started run, or None if there is none."""
        return next(reversed(self.get_runs()), None)

    def get_latest_run_id(self) -> int:
        """Return the id of the most recently started run, or 0 if there is none."""
        return self._db.fetch_value("SELECT max(id) FROM runs") or 0

    def require_latest_run(self, run_id: int) -> None:
        """Raise UserError if `run_id` is not the latest run.

        Concurrent runs would delete each other's evidence, so the older one stops.
        """
        if self.get_latest_run_id() != run_id:
            raise UserError(f"Links are being found for “{self._db.path.name}” in another window or command.")
