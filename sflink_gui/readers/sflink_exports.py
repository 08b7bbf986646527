"""The layout of sflink's CSV and XLSX exports, shared with the exporters, and parsing of their decisions."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_list, format_quoted
from sflink_gui.domain.lists import ParsedTable
from sflink_gui.domain.records import Decision, DecisionMode, DecisionStatus, Identifier
from sflink_gui.readers.cell_references import format_cell_reference
from sflink_gui.readers.grid import DATE_CELL_LABEL, DAY_AND_MONTH_PATTERN
from sflink_gui.text.cleaning import clean_text

LEADING_EXPORT_HEADERS = (
    "short_form",
    "long_form",
    "status",
    "curator",
    "time",
    "note",
    "confidence",
    "count_forward",
    "count_backward",
    "count_probe",
    "snippet",
    "url",
    "manner",
    "meaning_id",
)
# These follow the columns of the user's list, so that the positions of those stay stable for scripts.
TRAILING_EXPORT_HEADERS = ("snippet_source", "failed_searches", "identifier")
# An export without formula escaping gains this empty column if a cell only looks escaped, as '=A does.
VERBATIM_MARKER_HEADER = "apostrophes_are_text"

_RESERVED_HEADERS = (*LEADING_EXPORT_HEADERS, *TRAILING_EXPORT_HEADERS, VERBATIM_MARKER_HEADER)
_ESCAPED_HEADER_SUFFIX = " (in list)"
_IDENTIFIER_PATTERN = re.compile(r"(?:^|; )([^\s:;]+):(?!//)(.+?)(?=; [^\s:;]+:|$)")
# A cell that already looks escaped is escaped again, so that removing one apostrophe always restores it.
_FORMULA_PREFIX_PATTERN = re.compile(r"'*[=+\-@\t\r]")
_MEANING_URI_PATTERN = re.compile(r"[#/:=]meaning-[\da-f-]+$")
_STATUSES_BY_TEXT = {status.value: status for status in DecisionStatus} | {
    "accept": DecisionStatus.ACCEPTED,
    "reject": DecisionStatus.REJECTED,
    "no match": DecisionStatus.NO_MATCH,
    "": DecisionStatus.UNDECIDED,
}


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if a spreadsheet could evaluate `cell` as a formula, or it looks escaped."""
    return "'" + cell if _FORMULA_PREFIX_PATTERN.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` adds, and leave any other cell unchanged."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX_PATTERN.match(cell) else cell


def format_identifiers_cell(identifiers: Sequence[Identifier]) -> str:
    """Return `identifiers` as one cell of the form "scheme:value; scheme:value"."""
    return "; ".join(map(str, identifiers))


def parse_identifiers_cell(cell: str) -> tuple[Identifier, ...]:
    """Return the identifiers in a cell of the form "scheme:value; scheme:value"."""
    return tuple(Identifier(scheme, value) for scheme, value in _IDENTIFIER_PATTERN.findall(clean_text(cell)))


def _normalize_header(header: str) -> str:
    """Return `header` case-folded, with its words joined by underscores."""
    return "_".join(header.casefold().split())


def find_export_columns(headers: Sequence[str]) -> dict[str, int]:
    """Return the column index of each reserved header by name, or {} if this is not an sflink export."""
    indexes: dict[str, int] = {}
    for index, header in enumerate(headers):
        name = _normalize_header(header)
        # Older exports did not reserve "identifier", so before "failed_searches" it is the user's column.
        if name in _RESERVED_HEADERS and (name != "identifier" or "failed_searches" in indexes):
            indexes.setdefault(name, index)
    return indexes if indexes.keys() >= {"short_form", "long_form", "status", "curator"} else {}


def escape_reserved_header(header: str) -> str:
    """Append " (in list)" to a user's header that is reserved, such as "Note", or already has that suffix."""
    is_conflicting = _normalize_header(header) in _RESERVED_HEADERS or header.endswith(_ESCAPED_HEADER_SUFFIX)
    return header + _ESCAPED_HEADER_SUFFIX if is_conflicting else header


def unescape_reserved_header(header: str) -> str:
    """Remove the suffix that `escape_reserved_header` adds, if `header` has it."""
    return header.removesuffix(_ESCAPED_HEADER_SUFFIX)


def is_sflink_meaning_uri(uri: str) -> bool:
    """Return whether an sflink export generated `uri` for a meaning. It identifies no external entity."""
    return bool(_MEANING_URI_PATTERN.search(uri))


def parse_exported_decisions(table: ParsedTable) -> dict[int, Decision]:
    """Return the decision in each decided row of an sflink export, by row number.

    Raises UserError if `table` is not an export, or if any row is invalid.
    """
    indexes = find_export_columns(table.headers)
    if not indexes:
        raise UserError(
            f"{table.file_name} is not a CSV or XLSX export from sflink: "
            "it needs the columns short_form, long_form, status and curator."
        )
    decisions = {}
    for row_number, row in zip(table.row_numbers, table.rows, strict=True):
        for index in (indexes["short_form"], indexes["long_form"]):
            is_date_text = DAY_AND_MONTH_PATTERN.fullmatch(row[index])
            non_text_label = (
                DATE_CELL_LABEL if is_date_text else table.non_text_cells.get((row_number, index))
            )
            if non_text_label:
                raise UserError(
                    f"Cell {format_cell_reference(row_number, index)} of {table.file_name} holds "
                    f"{non_text_label} in place of a form. "
                    "Format the cell as text and type the form again, or delete the row."
                )
        cells = {name: row[index] for name, index in indexes.items()}
        decision = _parse_decision(cells, f"Row {row_number} of {table.file_name}")
        if decision.status is not DecisionStatus.UNDECIDED:
            decisions[row_number] = decision
    return decisions


def _parse_decision(cells: Mapping[str, str], location: str) -> Decision:
    """Return the decision in one row, whose `cells` are keyed by reserved header.

    Raises UserError, naming `location`, if the status or time is invalid or the status contradicts the forms.
    """
    short_form = clean_text(cells["short_form"])
    long_form = clean_text(cells["long_form"])
    status = _STATUSES_BY_TEXT.get(clean_text(cells["status"]).lower())
    if status is None:
        raise UserError(
            f"{location} has the status {format_quoted(cells['status'])}. "
            f"The statuses are {format_list(list(DecisionStatus))}."
        )
    if status is not DecisionStatus.UNDECIDED and not short_form:
        raise UserError(f"{location} is marked {status}, but has no short form.")
    if status in (DecisionStatus.ACCEPTED, DecisionStatus.REJECTED) and not long_form:
        raise UserError(f"{location} is marked {status}, but has no long form.")
    if status is DecisionStatus.NO_MATCH and long_form:
        raise UserError(
            f"{location} is marked no-match, but has a long form. Mark it rejected, or empty that cell."
        )
    is_bulk = cells.get("manner", "").strip().lower() == DecisionMode.BULK
    return Decision(
        short_form=short_form,
        long_form=long_form,
        status=status,
        curator=cells["curator"].strip(),
        timestamp=_normalize_timestamp(cells.get("time", "").strip(), location),
        note=cells.get("note", ""),
        decision_mode=DecisionMode.BULK if is_bulk else DecisionMode.SINGLE,
        meaning_uuid=cells.get("meaning_id", "").strip().rpartition("meaning-")[2] if long_form else "",
    )


def _normalize_timestamp(text: str, location: str) -> str:
    """Convert an ISO 8601 time to UTC in the form 2027-01-31T08:30:00Z. A time with no zone is UTC.

    Return "" for empty text. Raises UserError, naming `location`, for any other notation.
    """
    if not text:
        return ""
    try:
        timestamp = datetime.fromisoformat(text)
        if timestamp.tzinfo:
            timestamp = timestamp.astimezone(UTC).replace(tzinfo=None)
    except ValueError, OverflowError:
        # Other notations are ambiguous: the month of 01/02/2027 depends on the locale.
        raise UserError(
            f"{location} has the time {format_quoted(text)}. Write it as 2027-01-31T08:30:00Z."
        ) from None
    return timestamp.isoformat(timespec="seconds") + "Z"
