"""Direct access to SQLite files, without opening them as projects."""

import sqlite3
from contextlib import closing


def execute_sql(path, statement):
    """Execute `statement` on the database at `path` in autocommit mode, and return its rows."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()
