"""Storage of a project's evidence sources and its key-value settings."""

import json
from collections.abc import Iterable
from pathlib import Path

from sflink_gui.domain.search import ServiceConfig
from sflink_gui.storage.database import Database, to_json


class SettingsRepository:
    """Access to the `settings`, `services` and `documents` tables."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get_value(self, name: str) -> str:
        """Return the setting `name`, or "" if it is not set."""
        return self._db.fetch_value("SELECT value FROM settings WHERE name = ?", name) or ""

    def set_value(self, name: str, value: str) -> None:
        """Create or overwrite the setting `name`."""
        self._db.execute_statement("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)

    def get_services(self) -> list[ServiceConfig]:
        """Return the enabled search services, in the order in which they were added."""
        rows = self._db.fetch_rows("SELECT kind, url, settings FROM services ORDER BY rowid")
        return [ServiceConfig(kind, url, json.loads(settings_json)) for kind, url, settings_json in rows]

    def save_service(self, service: ServiceConfig) -> None:
        """Add `service`, or update the settings of the service with the same kind and URL."""
        self._db.execute_statement(
            "INSERT INTO services VALUES (?, ?, ?3) ON CONFLICT DO UPDATE SET settings = ?3",
            service.kind,
            service.url,
            to_json(dict(service.settings)),
        )

    def remove_service(self, service: ServiceConfig) -> None:
        """Delete the service with the kind and URL of `service`, if there is one."""
        self._db.execute_statement(
            "DELETE FROM services WHERE kind = ? AND url = ?", service.kind, service.url
        )

    def get_document_paths(self) -> list[Path]:
        """Return the project's document files and directories, in the order in which they were added."""
        return [Path(path) for path in self._db.fetch_column("SELECT path FROM documents ORDER BY rowid")]

    def add_document_paths(self, paths: Iterable[Path]) -> None:
        """Add `paths` to the project's documents, ignoring those that are already present."""
        self._db.execute_many("INSERT OR IGNORE INTO documents VALUES (?)", [(str(path),) for path in paths])

    def remove_document_path(self, path: Path) -> None:
        """Remove `path` from the project's documents, without deleting any file."""
        # Compare as Path objects, because a project from Windows stores paths in a different notation.
        for stored_path in self._db.fetch_column("SELECT path FROM documents"):
            if Path(stored_path) == path:
                self._db.execute_statement("DELETE FROM documents WHERE path = ?", stored_path)
