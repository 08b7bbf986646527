"""The SQLite project file: transactions, migrations, the undo log, backups, and one repository per aggregate.

The "record" is the curator's data (forms, sheets, decisions), which changes only through `undo_log`.
Candidates, evidence, themes and the queue are derived, and can be computed again. Rows of the record are
never deleted: the `live` column marks them as active.
"""
