"""Import of a new version of a sheet: identifying the sheet, reading the file as before, and replacing it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_row_numbers
from sflink_gui.domain.lists import ColumnRole, FormColumns, ParsedList, ParsedTable, TableOptions
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, Form, FormKind, ListChange, MeaningMetadata
from sflink_gui.domain.reimport import ChangeType, ImportSettings, RowDifference
from sflink_gui.runtime.files import replace_surrogates
from sflink_gui.storage.sheet_versions import SheetVersionRow
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.workflows import overwrite_protection
from sflink_gui.workflows.decisions import get_current_decisions_by_short_form
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets import importer
from sflink_gui.workflows.sheets.column_mapping import (
    STATUS_HEADER,
    extract_form_texts,
    get_form_column_indexes,
    map_column_indexes,
)
from sflink_gui.workflows.sheets.corrections import build_pair_key
from sflink_gui.workflows.sheets.importer import NO_FORM_IDS, ImportReport, RowFormIds
from sflink_gui.workflows.sheets.lookup import (
    StoredSheet,
    create_version_repository,
    get_stored_sheets,
    require_stored_sheet,
)
from sflink_gui.workflows.sheets.row_changes import propagate_row_changes
from sflink_gui.workflows.sheets.row_diff import COMPARE_VERSIONS_STAGE, SheetDiff

__all__ = ["StoredSheet", "get_stored_sheets", "require_stored_sheet"]


@dataclass(frozen=True, slots=True)
class ReimportPlan:
    """The changes that importing `parsed_list` as a new version of `stored_sheet` would make."""

    stored_sheet: StoredSheet
    parsed_list: ParsedList
    import_settings: ImportSettings
    differences: Sequence[RowDifference]
    unchanged_count: int
    corrected_row_numbers: Sequence[int]  # rows of the file to which the curator's edits are reapplied
    deleted_row_numbers: Sequence[int]  # rows of the file that the curator deleted, and that stay deleted
    removed_headers: Sequence[str]
    base_step_id: int  # the latest undo step when the plan was made
    sheet_diff: SheetDiff = field(repr=False)

    def count_differences(self, change_type: ChangeType) -> int:
        """Return the number of rows whose difference is of `change_type`."""
        return sum(difference.change_type is change_type for difference in self.differences)

    @property
    def pending_review_count(self) -> int:
        """The number of removed or renamed rows that have a decision, which the curator must keep or drop."""
        return sum(difference.is_pending_review for difference in self.differences)


@dataclass(frozen=True, slots=True)
class ImportRequest:
    """A list to import: as a new version of a sheet if it has a `reimport_plan`, or else as a new sheet."""

    parsed_list: ParsedList
    import_settings: ImportSettings
    reimport_plan: ReimportPlan | None = None


def find_sheet_by_file_name(
    project: Project, path: Path, worksheet_name: str | None = None
) -> StoredSheet | None:
    """Return the latest sheet imported from a file with the name of `path`, or None.

    A sheet that came from a worksheet other than `worksheet_name` is a different list, and is skipped.
    """
    file_name = replace_surrogates(path.name).casefold()
    for stored_sheet in reversed(get_stored_sheets(project)):
        stored_name = stored_sheet.import_settings and stored_sheet.import_settings.used.sheet
        is_other_worksheet = (
            worksheet_name and stored_name and worksheet_name.casefold() != stored_name.casefold()
        )
        if stored_sheet.sheet.name.casefold() == file_name and not is_other_worksheet:
            return stored_sheet
    return None


def could_be_new_version(stored_sheet: StoredSheet, parsed_list: ParsedList) -> bool:
    """Return whether both have a short form column, or both have a long form column."""
    old_indexes = get_form_column_indexes(stored_sheet.sheet.columns)
    new_indexes = get_form_column_indexes(parsed_list.sheet.columns)
    return any(old is not None and new is not None for old, new in zip(old_indexes, new_indexes, strict=True))


def find_similar_sheet(project: Project, parsed_list: ParsedList) -> StoredSheet | None:
    """Return the latest sheet whose pairs in common with `parsed_list` are over half of each, or None."""
    versions = create_version_repository(project)
    new_keys = {build_pair_key(row.short_form, row.long_form) for row in parsed_list.parsed_rows}
    for stored_sheet in reversed(get_stored_sheets(project)):
        old_keys = {
            build_pair_key(*pair) for pair in versions.get_text_pairs_in_sheets(stored_sheet.sheet_ids)
        }
        if 2 * len(old_keys & new_keys) > max(len(old_keys), len(new_keys)):
            return stored_sheet
    return None


def read_with_previous_settings(
    stored_sheet: StoredSheet, source: Path | str, user_options: TableOptions, progress: Progress
) -> tuple[ParsedTable, TableOptions, FormColumns | None]:
    """Read `source`, a file or pasted text, with the options that the user chose for `stored_sheet`.

    A previous option is dropped if `user_options` overrides it or if it does not suit the new version. Return
    the table, the options to store as the user's, and the form columns (None if their headers are missing).
    """

    def read_source(options: TableOptions) -> ParsedTable:
        """Read `source` as a table with `options`."""
        if isinstance(source, Path):
            return importer.read_table(source, options, progress)
        return importer.read_pasted_table(source, options, progress)

    settings = stored_sheet.import_settings
    if settings is None:
        return read_source(user_options), user_options, None
    previous = settings.chosen
    worksheet_name = settings.used.sheet
    if (
        worksheet_name
        and user_options.sheet is None
        and isinstance(source, Path)
        and worksheet_name in importer.read_worksheet_names(source, progress)
    ):
        user_options = replace(user_options, sheet=worksheet_name)
    # Combinations with more of the previous options come first. The last is `user_options` itself.
    attempts = [user_options]
    if previous.encoding and user_options.encoding is None and not _is_unicode(read_source, user_options):
        attempts.insert(0, replace(user_options, encoding=previous.encoding))
    if previous.separator is not None and user_options.separator is None:
        attempts = [replace(options, separator=previous.separator) for options in attempts] + attempts
    if previous.header_row is not None and user_options.header_row is None:
        attempts = [replace(options, header_row=previous.header_row) for options in attempts] + attempts
    for options in attempts[:-1]:
        with suppress(UserError):
            table = read_source(options)
            if columns := _find_previous_columns(stored_sheet, table):
                return table, options, columns
    table = read_source(user_options)
    return table, user_options, _find_previous_columns(stored_sheet, table)


def plan_reimport(
    project: Project,
    stored_sheet: StoredSheet,
    parsed_list: ParsedList,
    import_settings: ImportSettings,
    progress: Progress,
) -> ReimportPlan:
    """Compare `parsed_list` with `stored_sheet` as its new version, without modifying the project."""
    progress.report_stage(COMPARE_VERSIONS_STAGE)
    base_step_id = project.undo_log.get_latest_step_id()
    diff = SheetDiff(project, stored_sheet, parsed_list, progress)
    differences = list(diff.iter_differences())
    changed_count = sum(difference.change_type is not ChangeType.WITHDRAWN for difference in differences)
    corrected_row_numbers = []
    deleted_row_numbers = []
    for match in diff.row_matches:
        if match.old_row and match.old_row.id in diff.deleted_row_ids:
            deleted_row_numbers.append(match.parsed_row.row_number)
        elif list(match.cells) != list(match.original_cells):
            corrected_row_numbers.append(match.parsed_row.row_number)
    retained_indexes = set(
        map_column_indexes(diff.old_columns, parsed_list.sheet.columns, should_detect_renames=True)
    )
    removed_headers = [
        column.header
        for index, column in enumerate(diff.old_columns)
        if index not in retained_indexes
        and column.role is not ColumnRole.NONE
        and column.header != STATUS_HEADER
    ]
    return ReimportPlan(
        stored_sheet,
        parsed_list,
        import_settings,
        differences,
        unchanged_count=len(diff.row_matches) - changed_count,
        corrected_row_numbers=corrected_row_numbers,
        deleted_row_numbers=deleted_row_numbers,
        removed_headers=removed_headers,
        base_step_id=base_step_id,
        sheet_diff=diff,
    )


def apply_reimport(project: Project, plan: ReimportPlan, progress: Progress) -> ImportReport:
    """Replace the sheet of `plan` with its new version, atomically and as one undo step, keeping decisions.

    The plan is recomputed if the project has changed. Raise UserError if the sheet no longer exists.
    """
    parsed_list = plan.parsed_list
    versions = create_version_repository(project)
    with project.db.begin_write(progress):
        if project.undo_log.get_latest_step_id() != plan.base_step_id:
            plan = _recompute_plan(project, plan, progress)
        diff = plan.sheet_diff
        with project.begin_step(f"Update {plan.stored_sheet.name}", ListChange.IMPORTED) as step:
            # Metadata is updated first, because new rows are assigned to meanings by their identifiers.
            _update_meaning_metadata(project, step, diff, parsed_list)
            unresolved_rows = [
                match.parsed_row
                for match in diff.row_matches
                if match.old_row is None or match.is_renamed or match.is_split
            ]
            form_ids_by_row, added_short_form_count, added_long_form_count = importer.add_parsed_forms(
                project, step, replace(parsed_list, parsed_rows=unresolved_rows), progress
            )
            _update_letter_case(project, step, diff, parsed_list)
            versions.deactivate_sheets(step, plan.stored_sheet.sheet_ids)
            version_rows = list(_iter_version_rows(diff, parsed_list, form_ids_by_row))
            versions.add_version(step, parsed_list.sheet, plan.import_settings, version_rows)
            _move_split_row_decisions(project, step, diff, form_ids_by_row)
            old_short_form_ids = {row.short_form_id for row in diff.old_rows if row.short_form_id}
            versions.remove_unused_forms(step, FormKind.SHORT, old_short_form_ids)
            old_meaning_ids = {row.meaning_id for row in diff.old_rows if row.meaning_id}
            versions.remove_unused_forms(step, FormKind.LONG, old_meaning_ids)
            if parsed_list.path:
                overwrite_protection.register_imported_file(project, parsed_list.path)
    warnings = list(parsed_list.warnings)
    if split_rows := [match.parsed_row.row_number for match in diff.row_matches if match.is_split]:
        warnings.append(f"Parted from a namesake with another identifier: {format_row_numbers(split_rows)}.")
    return ImportReport(
        change=step.change_event,
        added_short_form_count=added_short_form_count,
        added_long_form_count=added_long_form_count,
        added_row_count=plan.count_differences(ChangeType.ADDED),
        duplicate_row_numbers=(),
        skipped_rows=parsed_list.skipped_rows,
        warnings=warnings,
    )


def apply_import_requests(
    project: Project, requests: Sequence[ImportRequest], progress: Progress
) -> list[ImportReport]:
    """Import or reimport all `requests` in one transaction, each as its own undo step.

    Raise UserError if two of them are new versions of the same sheet.
    """
    version_counts = Counter(
        request.reimport_plan.stored_sheet.name for request in requests if request.reimport_plan
    )
    for sheet_name, version_count in version_counts.items():
        if version_count > 1:
            raise UserError(f"Only one file at a time can be the new version of {sheet_name}.")
    with project.db.begin_write():
        return [
            apply_reimport(project, request.reimport_plan, progress)
            if request.reimport_plan
            else importer.import_list(project, request.parsed_list, progress, request.import_settings)
            for request in requests
        ]


def _is_unicode(read_source: Callable[[TableOptions], ParsedTable], options: TableOptions) -> bool:
    """Return whether `read_source(options)` succeeds, and detects UTF, ASCII or no text encoding."""
    with suppress(UserError):
        return (read_source(options).options.encoding or "utf").startswith(("utf", "ascii"))
    return False


def _find_previous_columns(stored_sheet: StoredSheet, table: ParsedTable) -> FormColumns | None:
    """Return the columns of `table` with the headers of the sheet's form columns, or None if one is missing.

    If the sheet had only one kind of form and `table` is wider, the other kind's column is detected.
    """
    old_columns = stored_sheet.sheet.columns
    indexes_by_header = {header.casefold(): index for index, header in enumerate(table.headers)}
    new_indexes: list[int | None] = []
    for old_index in get_form_column_indexes(old_columns):
        if old_index is None:
            new_indexes.append(None)
        elif (header := old_columns[old_index].header.casefold()) in indexes_by_header:
            new_indexes.append(indexes_by_header[header])
        else:
            return None
    short_index, long_index = new_indexes
    if None in new_indexes and len(table.headers) > len(old_columns):
        with suppress(UserError):
            detected = importer.detect_form_columns(table)
            if short_index in (None, detected.short_index) and long_index in (None, detected.long_index):
                return detected
    is_paired = not stored_sheet.import_settings or stored_sheet.import_settings.paired
    return FormColumns(short_index, long_index, is_paired)


def _recompute_plan(project: Project, plan: ReimportPlan, progress: Progress) -> ReimportPlan:
    """Return `plan` recomputed on the project's current state. Raise UserError if its sheet is inactive."""
    for stored_sheet in get_stored_sheets(project):
        if stored_sheet.sheet_ids == plan.stored_sheet.sheet_ids:
            return plan_reimport(project, stored_sheet, plan.parsed_list, plan.import_settings, progress)
    raise UserError(f"{plan.stored_sheet.name} has just been replaced or undone. Import the file again.")


def _update_meaning_metadata(
    project: Project, step: UndoStep, diff: SheetDiff, parsed_list: ParsedList
) -> None:
    """Merge the metadata of each changed row into the meaning that it keeps. The new version has precedence.

    For a sheet from format 1, unchanged rows count too.
    """
    updates = [
        (meaning_id, parsed_list.metadata_by_row[match.parsed_row.row_number])
        for match, old_row, meaning_id in diff.iter_matches_keeping_meaning()
        if match.parsed_row.row_number in parsed_list.metadata_by_row
        and (diff.is_from_format_1 or list(old_row.original_cells) != list(match.original_cells))
    ]
    metadata_by_id = project.forms.get_metadata(meaning_id for meaning_id, _ in updates)
    for meaning_id, row_metadata in updates:
        metadata_by_id[meaning_id] = row_metadata.merge_metadata(
            metadata_by_id.get(meaning_id, MeaningMetadata())
        )
    project.forms.set_metadata(step, metadata_by_id)


def _update_letter_case(project: Project, step: UndoStep, diff: SheetDiff, parsed_list: ParsedList) -> None:
    """Rename each meaning that has a changed row, if all its matched rows spell it in the same new case."""
    form_indexes = get_form_column_indexes(parsed_list.sheet.columns)
    matches = list(diff.iter_matches_keeping_meaning())
    spellings_by_id = {
        meaning_id: set[str]()
        for match, old_row, meaning_id in matches
        if list(old_row.cells) != list(match.cells)
    }
    for match, _, meaning_id in matches:
        if meaning_id in spellings_by_id:
            _, long_form = extract_form_texts(match.cells, form_indexes)
            spellings_by_id[meaning_id].add(long_form)
    for meaning_id, (spelling, *other_spellings) in spellings_by_id.items():
        stored_name = diff.form_texts[FormKind.LONG][meaning_id]
        if not other_spellings and spelling.casefold() == stored_name.casefold():
            project.forms.rename_form(step, Form(meaning_id, FormKind.LONG, stored_name), spelling)


def _iter_version_rows(
    diff: SheetDiff, parsed_list: ParsedList, form_ids_by_row: Mapping[int, RowFormIds]
) -> Iterator[SheetVersionRow]:
    """Yield the rows to store for the new version, in order: the file's, and the old rows carried over.

    `form_ids_by_row` has the forms of the new, renamed and split rows. Other rows keep their old forms.
    """
    matches_by_row = {match.parsed_row.row_number: match for match in diff.row_matches}
    carried_rows = _collect_carried_rows(diff)
    for row_number in sorted({*parsed_list.cells_by_row, *carried_rows}):
        match = matches_by_row.get(row_number)
        if match and match.old_row and not match.is_renamed:
            old_row = match.old_row
            meaning_id = old_row.meaning_id
            if match.is_split:
                _, meaning_id, _ = form_ids_by_row[row_number]
            yield SheetVersionRow(
                row_number,
                old_row.short_form_id,
                meaning_id,
                match.parsed_row.is_pair,
                match.original_cells,
                match.cells,
                lineage=diff.lineages[old_row.id]._replace(is_withdrawn=False),
                is_deleted=old_row.id in diff.deleted_row_ids,
            )
        elif match:
            yield SheetVersionRow(row_number, *form_ids_by_row[row_number], match.original_cells, match.cells)
        elif row_number in parsed_list.cells_by_row:
            cells = parsed_list.cells_by_row[row_number]
            yield SheetVersionRow(row_number, *NO_FORM_IDS, cells, cells)
        yield from carried_rows.get(row_number, ())


def _collect_carried_rows(diff: SheetDiff) -> dict[int, list[SheetVersionRow]]:
    """Return the old rows that are retained although the file lacks them, by the new row number they follow.

    These are the rows pending review, and the unmatched rows that the curator added or deleted.
    """
    new_row_numbers = {
        match.old_row.id: match.parsed_row.row_number for match in diff.row_matches if match.old_row
    }
    carried_rows = defaultdict[int, list[SheetVersionRow]](list)
    preceding_row_number = diff.row_matches[0].parsed_row.row_number - 1
    for row in diff.old_rows:
        preceding_row_number = new_row_numbers.get(row.id, preceding_row_number)
        is_pending = row.id in diff.rows_pending_review
        is_deleted = row.id in diff.deleted_row_ids
        if is_pending or (row.id in diff.unmatched_old_rows and (not row.original_cells or is_deleted)):
            lineage = diff.lineages[row.id]._replace(is_withdrawn=is_pending or diff.is_withdrawn(row))
            carried_rows[preceding_row_number].append(
                SheetVersionRow(
                    preceding_row_number,
                    row.short_form_id,
                    row.meaning_id,
                    row.is_pair,
                    original_cells=(),
                    cells=row.cells,
                    lineage=lineage,
                    is_deleted=is_deleted,
                )
            )
    return carried_rows


def _move_split_row_decisions(
    project: Project, step: UndoStep, diff: SheetDiff, form_ids_by_row: Mapping[int, RowFormIds]
) -> None:
    """Move the decision of each row that was split from a homonym to the row's new meaning.

    Unlike in an edit, a rejection moves too, because the row's text is unchanged.
    """
    moves = []
    for match in diff.row_matches:
        if match.old_row and match.is_split and match.old_row.is_pair:
            _, meaning_id, _ = form_ids_by_row[match.parsed_row.row_number]
            moves.append((match.old_row, match.old_row._replace(meaning_id=meaning_id)))
    current_decisions = get_current_decisions_by_short_form(
        project, {old_row.short_form_id for old_row, _ in moves if old_row.short_form_id}
    )
    rejections = []
    for old_row, new_row in moves:
        record = current_decisions[old_row.short_form_id or 0].get(old_row.meaning_id)
        if record and record.decision.status is DecisionStatus.REJECTED:
            rejections.append(record._replace(meaning_id=new_row.meaning_id))
    propagate_row_changes(project, step, moves)
    project.decisions.append_decisions(step, rejections)
