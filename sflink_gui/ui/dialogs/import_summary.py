"""The sentences that summarize an import: form counts, warnings and skipped rows."""

from collections import defaultdict
from collections.abc import Sequence

from PySide6.QtCore import QCoreApplication

from sflink_gui.domain.formatting import format_row_ranges
from sflink_gui.domain.lists import ParsedList
from sflink_gui.ui.widgets.text_formatting import format_plural
from sflink_gui.workflows.sheets.importer import ImportReport

translate = QCoreApplication.translate

MAX_WARNING_ROW_RANGES = 2000
MAX_SUMMARY_ROW_RANGES = 5


def format_form_counts(short_form_count: int, long_form_count: int) -> str:
    """Return a phrase such as "2 short forms and 3 long forms", omitting a zero count unless both are."""
    short_text = format_plural(
        short_form_count, translate("import", "1 short form"), translate("import", "{n} short forms")
    )
    long_text = format_plural(
        long_form_count, translate("import", "1 long form"), translate("import", "{n} long forms")
    )
    if short_form_count and long_form_count:
        return translate("import", "{shorts} and {longs}").format(shorts=short_text, longs=long_text)
    return long_text if long_form_count else short_text


def format_import_warnings(parsed_list: ParsedList) -> list[str]:
    """Return a line for each warning of `parsed_list`, then a line of row numbers for each skip reason."""
    row_numbers_by_reason = defaultdict[str, list[int]](list)
    for skipped_row in parsed_list.skipped_rows:
        row_numbers_by_reason[skipped_row.reason].append(skipped_row.row_number)
    lines = [translate("import", "Warning: {text}").format(text=warning) for warning in parsed_list.warnings]
    for reason, row_numbers in row_numbers_by_reason.items():
        rows_text = _format_row_numbers(row_numbers, MAX_WARNING_ROW_RANGES)
        lines.append(translate("import", "Skipped {rows}: {reason}").format(rows=rows_text, reason=reason))
    return lines


def format_import_summary(report: ImportReport) -> str:
    """Return the status bar text for an import: the forms added, and the rows merged or skipped."""
    if report.added_short_form_count or report.added_long_form_count:
        forms = format_form_counts(report.added_short_form_count, report.added_long_form_count)
        sentences = [translate("import", "Added {forms}.").format(forms=forms)]
    else:
        sentences = [translate("import", "Every form was in the list already.")]
    skipped_row_numbers = sorted({skipped_row.row_number for skipped_row in report.skipped_rows})
    for template, row_numbers in (
        (translate("import", "Merged {rows}, listed already."), report.duplicate_row_numbers),
        (translate("import", "Skipped {rows}."), skipped_row_numbers),
    ):
        if row_numbers:
            sentences.append(template.format(rows=_format_row_numbers(row_numbers, MAX_SUMMARY_ROW_RANGES)))
    return " ".join(sentences)


def _format_row_numbers(row_numbers: Sequence[int], max_range_count: int) -> str:
    """Return "row" or "rows" followed by `row_numbers`, as at most `max_range_count` ranges."""
    template = format_plural(
        len(row_numbers), translate("import", "row {rows}"), translate("import", "rows {rows}")
    )
    return template.format(rows=format_row_ranges(row_numbers, max_range_count))
