"""The change report: how the list differs from the user's latest file, who changed it, and why."""

from collections.abc import Collection, Mapping, Sequence

from sflink_gui.domain.exports import ExportedLink, ExportTable
from sflink_gui.domain.formatting import format_count, format_list, format_quoted
from sflink_gui.domain.lists import SheetColumn
from sflink_gui.domain.queue_rules import is_similar_text
from sflink_gui.domain.records import DecisionMode, DecisionStatus
from sflink_gui.domain.reimport import ChangedCell
from sflink_gui.domain.review import QueueFlags
from sflink_gui.storage.sheet_versions import AuditInfo, RowLineage, SheetVersionRepository
from sflink_gui.storage.sheets import StoredRow
from sflink_gui.text.cleaning import normalize_for_search
from sflink_gui.validation.fixes import parse_fixed_issue_kind
from sflink_gui.workflows.sheets.column_mapping import extract_form_texts, get_form_column_indexes

CHANGE_REPORT_HEADERS = (
    *("sheet", "row", "change", "short_form", "long_form"),
    *("column", "before", "after", "curator", "time", "why"),
)
_MIN_RESPELLING_SIMILARITY = 75  # From this similarity (0 to 100), a word was respelled and not replaced.
_REASONS_BY_FIXED_ISSUE: dict[QueueFlags | None, str] = {
    QueueFlags.INCOMPLETE: "The row was incomplete.",
    QueueFlags.REPEATED: "Another row has the same pair.",
    QueueFlags.NEAR_DUPLICATE: "Two rows were nearly the same.",
    QueueFlags.DISPUTED: "The documents define the short form so.",
    QueueFlags.MISMATCHED: "The two forms did not fit as they stood.",
}
_EMPTY_AUDIT_INFO = AuditInfo("", "", "")
_NO_CELL = ChangedCell("", "", "")


class ChangeReport:
    """The entries of a change report, collected while a list is exported.

    In the AuditInfo of an entry, `step_label` holds the reason for the change. Construct this within the read
    transaction that loads the rows.
    """

    def __init__(
        self,
        versions: SheetVersionRepository,
        lineages: Mapping[int, RowLineage],
        imported_id_pairs: Collection[tuple[int | None, int | None]],
    ) -> None:
        """Load the audit info of rows and cells from `versions`, and start with no entries."""
        self._lineages = lineages
        self._imported_id_pairs = imported_id_pairs
        self._audit_info_by_field = {
            field: versions.get_row_audit_info(field) for field in ("edited", "live", "withdrawn")
        }
        self._audit_info_by_cell = versions.get_cell_audit_info()
        self._entries: list[tuple[str, ...]] = []

    def build_table(self) -> ExportTable:
        """Return the entries recorded so far, below CHANGE_REPORT_HEADERS."""
        return ExportTable("Changes", [CHANGE_REPORT_HEADERS, *self._entries], 1, len(self._entries))

    def record_row_change(
        self,
        sheet_name: str,
        columns: Sequence[SheetColumn],
        row: StoredRow,
        change: str,
        audit_info: AuditInfo,
        cell: ChangedCell = _NO_CELL,
    ) -> None:
        """Add an entry for `row`, or for one `cell` of it. `change` is its type, such as "deleted"."""
        row_number = str(row.row_number) if row.original_cells else ""
        cells = row.cells if any(row.cells) else row.original_cells
        forms = extract_form_texts(cells, get_form_column_indexes(columns))
        self._entries.append((sheet_name, row_number, change, *forms, *cell, *audit_info))

    def record_added_forms(
        self, sheet_name: str, short_form: str, long_form: str, audit_info: AuditInfo
    ) -> None:
        """Add an "added" entry for forms that have no stored row."""
        self._entries.append((sheet_name, "", "added", short_form, long_form, *_NO_CELL, *audit_info))

    def record_deletion(
        self, sheet_name: str, columns: Sequence[SheetColumn], row: StoredRow, is_deleted: bool
    ) -> None:
        """Add a "deleted" entry for a row that was deleted or, if not `is_deleted`, had its cells emptied."""
        is_duplicate = row.meaning_id and (row.short_form_id, row.meaning_id) in self._imported_id_pairs
        reason = "Another row has the same pair." if is_duplicate else "Deleted from the list."
        audit_info = self._get_row_audit_info(row, "live" if is_deleted else "edited", reason)
        self.record_row_change(sheet_name, columns, row, "deleted", audit_info)

    def record_edits(
        self, sheet_name: str, columns: Sequence[SheetColumn], row: StoredRow, link: ExportedLink | None
    ) -> None:
        """Add a "corrected" entry per edited cell, or a "kept" or "added" entry if the file lacks `row`.

        `link` is the decision on the row. Its note, if any, replaces the default reason.
        """
        note = link.note if link else ""
        first_row_id = self._lineages[row.id].first_row_id
        if row.original_cells:
            for column, before, after in zip(columns, row.original_cells, row.cells, strict=False):
                if before == after:
                    continue
                reason = _format_edit_reason(before, after)
                if cell_audit_info := self._audit_info_by_cell.get((first_row_id, column.header)):
                    audit_info = _replace_label_with_reason(cell_audit_info, reason)
                else:
                    audit_info = self._get_row_audit_info(row, "edited", reason)
                audit_info = audit_info._replace(step_label=note or audit_info.step_label)
                cell = ChangedCell(column.header, before, after)
                self.record_row_change(sheet_name, columns, row, "corrected", audit_info, cell)
        elif first_row_id in self._audit_info_by_field["withdrawn"]:
            reason = note or "A new version dropped or reworded it, and it was kept."
            audit_info = self._get_row_audit_info(row, "withdrawn", reason)
            self.record_row_change(sheet_name, columns, row, "kept", audit_info)
        else:
            if link and link.status is DecisionStatus.ACCEPTED:
                reason = format_acceptance_reason(link)
            else:
                reason = "Added to the list."
            audit_info = self._get_row_audit_info(row, "live", reason)._replace(step_label=note or reason)
            self.record_row_change(sheet_name, columns, row, "added", audit_info)

    def _get_row_audit_info(self, row: StoredRow, field: str, default_reason: str) -> AuditInfo:
        """Return who last set the database column `field` of `row`, when, and for what reason."""
        first_row_id = self._lineages[row.id].first_row_id
        audit_info = self._audit_info_by_field[field].get(first_row_id, _EMPTY_AUDIT_INFO)
        return _replace_label_with_reason(audit_info, default_reason)


def build_decision_audit_info(link: ExportedLink, default_reason: str) -> AuditInfo:
    """Return the curator and time of the decision `link`, with its note, or else `default_reason`."""
    return AuditInfo(link.curator, link.timestamp, link.note or default_reason)


def format_acceptance_reason(link: ExportedLink) -> str:
    """Return a sentence that states whether `link` was accepted in bulk, and on how many search results."""
    hit_count = sum(filter(None, (link.forward_hit_count, link.backward_hit_count, link.probe_hit_count)))
    action = "Accepted in bulk" if link.decision_mode is DecisionMode.BULK else "Accepted"
    if not hit_count:
        return f"{action}."
    return f"{action}, with {format_count(hit_count, 'search result')} as evidence."


def _replace_label_with_reason(audit_info: AuditInfo, default_reason: str) -> AuditInfo:
    """Return `audit_info` with a reason as its label: the issue that the step fixed, or `default_reason`."""
    issue_kind = parse_fixed_issue_kind(audit_info.step_label)
    return audit_info._replace(step_label=_REASONS_BY_FIXED_ISSUE.get(issue_kind, default_reason))


def _format_edit_reason(before: str, after: str) -> str:
    """Return a sentence that classifies a cell edit: filled, emptied, case, punctuation, spelling, other."""
    if not (before.strip() and after.strip()):
        return "Filled in." if after.strip() else "Emptied."
    if "".join(before.casefold().split()) == "".join(after.casefold().split()):
        return "Spaces or capitals."
    if _extract_alphanumerics(before) == _extract_alphanumerics(after):
        return "Punctuation or accents."
    old_words = before.split()
    new_words = after.split()
    changed_words = [
        (old, new)
        for old, new in zip(old_words, new_words, strict=False)
        if _extract_alphanumerics(old) != _extract_alphanumerics(new)
    ]
    if len(old_words) == len(new_words) and all(_is_respelling(old, new) for old, new in changed_words):
        changes = [f"{format_quoted(old)} is now {format_quoted(new)}" for old, new in changed_words]
        return f"Spelling: {format_list(changes)}."
    return "Reworded by hand."


def _extract_alphanumerics(text: str) -> str:
    """Return the letters and digits of `text`, without case or accents."""
    return "".join(filter(str.isalnum, normalize_for_search(text)))


def _is_respelling(old_word: str, new_word: str) -> bool:
    """Return whether the two words contain no digits and are similar enough to be one word."""
    return _extract_alphanumerics(old_word + new_word).isalpha() and is_similar_text(
        old_word, new_word, _MIN_RESPELLING_SIMILARITY
    )
