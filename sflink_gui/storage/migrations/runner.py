"""Application of pending migrations to a project file."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sflink_gui.storage.database import open_connection, translate_database_errors
from sflink_gui.storage.schema import MIGRATIONS


def apply_migrations(path: Path) -> None:
    """Create the project file at `path` if necessary, and apply each pending migration in a transaction."""
    from sqlite_utils import Database, Migrations

    def add_version_update(version: int, migration: Callable[[Database], None]) -> Callable[[Database], None]:
        """Wrap `migration` so that it also sets the file's `user_version` to `version`."""

        def apply_migration(db: Database) -> None:
            """Apply `migration` to `db`, and record its format version."""
            migration(db)
            db.execute(f"PRAGMA user_version = {version}")

        return apply_migration

    migrations = Migrations("sflink")
    for version, migration in enumerate(MIGRATIONS, 1):
        migrations(name=migration.__name__)(add_version_update(version, migration))
    with translate_database_errors(path), closing(open_connection(path, "rwc")) as connection:
        # Migrations rename and drop tables that other tables reference.
        connection.execute("PRAGMA foreign_keys = OFF")
        migrations.apply(Database(connection, execute_plugins=False))
