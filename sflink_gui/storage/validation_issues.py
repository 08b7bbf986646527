"""Storage of the findings of the latest validation, and of the issues that the curator has dismissed."""

from collections.abc import Collection, Iterable, Sequence

from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags
from sflink_gui.domain.validation_issues import RowFinding, ValidationRow
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json

READ_BATCH_SIZE = 10_000

# In the order of the fields of RowFinding.
_FINDING_COLUMN_NAMES = ("row_id", "problem", "short", "long", "subject", "word", "correction", "twin_id")
_FINDING_COLUMNS = ", ".join(_FINDING_COLUMN_NAMES)
_JOIN_FORMS_SQL = "LEFT JOIN short_forms s ON s.id = r.short_id LEFT JOIN meanings m ON m.id = r.meaning_id"
# A finding is current while its row is active and unchanged, its duplicate row (if any) is also unchanged and
# is neither withdrawn nor rejected, and it is not dismissed.
_IS_CURRENT_SQL = """r.live AND f.short = coalesce(s.text, '') AND f.long = coalesce(m.text, '')
    AND (twin_id IS NULL OR EXISTS (SELECT 1 FROM rows t JOIN meanings tm ON tm.id = t.meaning_id
        WHERE t.id = twin_id AND t.live AND NOT t.withdrawn AND tm.text = f.word AND NOT EXISTS (
            SELECT 1 FROM verdicts
            WHERE short_id = t.short_id AND meaning_id = tm.id AND status = 'rejected')))
    AND NOT EXISTS (SELECT 1 FROM dismissals d
        WHERE d.subject = f.subject AND d.problem = f.problem AND d.live)"""


class FindingRepository:
    """Access to the `findings` and `dismissals` tables."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get_state_signature(self) -> str:
        """Return a string that changes whenever validation could give a different result.

        It identifies the latest step whose ListChange is not NONE, the latest run and the latest finished
        run.
        """
        return to_json(
            self._db.fetch_rows(
                """SELECT (SELECT max(id) FROM steps WHERE state = 'done' AND edits_list),
                (SELECT max(id) FROM runs), (SELECT max(id) FROM runs WHERE finished)"""
            )
        )

    def get_rows_to_validate(self) -> list[ValidationRow]:
        """Return the active rows that have a form and are not withdrawn.

        They are read in short transactions, so that decisions can be saved in between.
        """
        query = f"""SELECT r.id, sheet_id, coalesce(s.text, ''), coalesce(m.text, ''), is_pair, m.id,
            EXISTS (SELECT 1 FROM queue q WHERE q.short_id = s.id AND q.meaning_id = m.id AND confidence >= 0)
            FROM rows r {_JOIN_FORMS_SQL} WHERE r.id >= ?1 AND r.id < ?1 + {READ_BATCH_SIZE}
            AND r.live AND NOT withdrawn AND (s.id OR m.id)"""
        starts = range(0, self._db.get_next_id("rows"), READ_BATCH_SIZE)
        return [ValidationRow._make(row) for start in starts for row in self._db.fetch_rows(query, start)]

    def diff_findings(self, findings: Collection[RowFinding]) -> list[tuple[RowFinding, bool]]:
        """Return the changes that make the stored findings equal `findings`, each as (finding, is added)."""
        stored_findings = set(
            map(RowFinding._make, self._db.fetch_rows(f"SELECT {_FINDING_COLUMNS} FROM findings"))
        )
        additions = [(finding, True) for finding in findings if finding not in stored_findings]
        removals = [(finding, False) for finding in stored_findings - {*findings}]
        return additions + removals

    def apply_changes(self, changes: Sequence[tuple[RowFinding, bool]]) -> set[int]:
        """Apply the output of `diff_findings`, and return the ids of the affected short forms.

        This is idempotent, because a concurrent validation may already have made some of the changes.
        """
        equality_condition = " AND ".join(f"{column} IS ?" for column in _FINDING_COLUMN_NAMES)
        self._db.execute_many(
            f"DELETE FROM findings WHERE {equality_condition}", [finding for finding, _ in changes]
        )
        self._db.insert_rows(
            "findings", _FINDING_COLUMNS, [finding for finding, is_added in changes if is_added]
        )
        return self._get_affected_short_form_ids([finding for finding, _ in changes])

    def get_short_form_ids_for_dismissals(self, dismissal_ids: Iterable[int]) -> set[int]:
        """Return the ids of the short forms whose queue items these dismissals affect."""
        ids_json = to_json([*dismissal_ids])
        short_form_ids = self._db.fetch_column(
            f"SELECT short_id FROM dismissals WHERE id IN {JSON_VALUES_SQL} AND short_id", ids_json
        )
        subject_condition = f"subject IN (SELECT subject FROM dismissals WHERE id IN {JSON_VALUES_SQL})"
        rows = self._db.fetch_rows(
            f"SELECT {_FINDING_COLUMNS} FROM findings WHERE {subject_condition}", ids_json
        )
        return self._get_affected_short_form_ids([*map(RowFinding._make, rows)]).union(short_form_ids)

    def get_short_form_ids_of_duplicates(self, short_form_ids: Iterable[int]) -> list[int]:
        """Return the short form ids of the rows found to duplicate a row of one of `short_form_ids`."""
        return self._db.fetch_column(
            f"""SELECT r.short_id FROM findings CROSS JOIN rows t ON t.id = twin_id
            CROSS JOIN rows r ON r.id = row_id WHERE t.short_id IN {JSON_VALUES_SQL} AND r.short_id""",
            to_json([*short_form_ids]),
        )

    def get_current_for_rows(self, row_ids: Iterable[int]) -> list[RowFinding]:
        """Return the findings of `row_ids` that are neither outdated nor dismissed."""
        return self._query_current_findings(f"row_id IN {JSON_VALUES_SQL}", to_json([*row_ids]))

    def get_misspellings(self, long_forms: Iterable[str]) -> list[RowFinding]:
        """Return the current MISSPELT findings for `long_forms`."""
        return self._query_current_findings(
            f"f.long IN {JSON_VALUES_SQL} AND problem = {QueueFlags.MISSPELT:d}", to_json([*long_forms])
        )

    def count_flagged_rows_outside_queue(self) -> int:
        """Count the rows with a current finding, no short form, and a long form on no flagged queue item."""
        flagged_meanings_query = "SELECT meaning_id FROM queue WHERE state & ? AND meaning_id IS NOT NULL"
        findings = self._query_current_findings(
            f"f.short = '' AND coalesce(r.meaning_id, 0) NOT IN ({flagged_meanings_query})", ISSUE_FLAGS.value
        )
        return len({finding.row_id for finding in findings})

    def get_dismissals(self, short_form_ids: Sequence[int]) -> list[tuple[int, int, str]]:
        """Return the active dismissals of `short_form_ids`, as (short form id, issue flag, dismissal key)."""
        query = (
            f"SELECT short_id, problem, subject FROM dismissals WHERE live AND short_id IN {JSON_VALUES_SQL}"
        )
        return self._db.fetch_rows(query, to_json(short_form_ids))

    def get_dismissal_keys(self, issue_flag: QueueFlags) -> set[str]:
        """Return the keys of all active dismissals of the issue type `issue_flag`."""
        return set(
            self._db.fetch_column("SELECT subject FROM dismissals WHERE live AND problem = ?", issue_flag)
        )

    def _query_current_findings(self, condition: str, *parameters: object) -> list[RowFinding]:
        """Return the findings that match the SQL `condition` and are neither outdated nor dismissed."""
        rows = self._db.fetch_rows(
            f"""SELECT {_FINDING_COLUMNS} FROM findings f CROSS JOIN rows r ON r.id = row_id {_JOIN_FORMS_SQL}
            WHERE {condition} AND {_IS_CURRENT_SQL} ORDER BY f.id""",
            *parameters,
        )
        return [*map(RowFinding._make, rows)]

    def _get_affected_short_form_ids(self, findings: Sequence[RowFinding]) -> set[int]:
        """Return the short form ids of the findings' rows, and of all items showing a misspelt long form."""
        query = f"SELECT short_id FROM rows WHERE id IN {JSON_VALUES_SQL} AND short_id"
        short_form_ids = set(self._db.fetch_column(query, to_json([finding.row_id for finding in findings])))
        if long_forms := [
            finding.long_form for finding in findings if finding.issue_flag == QueueFlags.MISSPELT
        ]:
            short_form_ids.update(
                self._db.fetch_column(
                    f"SELECT short_id FROM queue WHERE long IN {JSON_VALUES_SQL}", to_json(long_forms)
                )
            )
        return short_form_ids
