"""Matching of the rows of a sheet's new version to its stored rows, and the differences between them."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from rapidfuzz import fuzz, process

from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.lists import ParsedList, ParsedRow
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import FormKind, MeaningMetadata
from sflink_gui.domain.reimport import ChangedCell, ChangeType, RowDifference
from sflink_gui.readers.grid import pad_row
from sflink_gui.readers.sflink_exports import escape_formula
from sflink_gui.storage.sheets import StoredRow
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.sheets.column_mapping import (
    STATUS_HEADER,
    build_row_mapper,
    extract_form_texts,
    get_form_column_indexes,
    map_column_indexes,
)
from sflink_gui.workflows.sheets.corrections import (
    PairKey,
    apply_corrections,
    build_pair_key,
    load_corrections,
)
from sflink_gui.workflows.sheets.lookup import StoredSheet, create_version_repository, load_sheet_rows

COMPARE_VERSIONS_STAGE = "Comparing the versions"
MAX_MATCH_CANDIDATES = 50  # old rows with the same key or form that are compared with one new row
MIN_RENAME_SIMILARITY = 60  # from 0 to 100. It applies only if several rows share the unchanged form.

# Indexes into a PairKey.
_SHORT_FORM_PART = 0
_LONG_FORM_PART = 1


@dataclass(slots=True)
class RowMatch:
    """A row of the new version, and the stored row that it continues, if any."""

    parsed_row: ParsedRow  # with the forms that will be stored
    original_cells: Sequence[str]  # as in the file
    cells: Sequence[str]  # with the curator's edits and corrections applied
    old_row: StoredRow | None = None
    is_renamed: bool = False  # Its pair differs from that of `old_row`.
    is_split: bool = False  # It leaves a meaning that it shared with a homonym.

    @property
    def pair_key(self) -> PairKey:
        """The key of the forms that will be stored for this row."""
        return build_pair_key(self.parsed_row.short_form, self.parsed_row.long_form)


class SheetDiff:
    """The matching of each row of a new version to the stored row that it continues.

    The constructor computes the matching. `old_rows` are rearranged into the new version's columns.
    `unmatched_old_rows` were removed from the file, or were never in it.
    """

    def __init__(
        self, project: Project, stored_sheet: StoredSheet, parsed_list: ParsedList, progress: Progress
    ) -> None:
        """Match the corrected rows of `parsed_list` to `stored_sheet`'s, and find those to review."""
        self._parsed_list = parsed_list
        self._progress = progress
        new_columns = parsed_list.sheet.columns
        self._form_indexes = get_form_column_indexes(new_columns)
        versions = create_version_repository(project)
        with project.db.begin_read():
            old_sheet, stored_rows, self.deleted_row_ids = load_sheet_rows(project, stored_sheet)
            self.lineages = versions.get_row_lineages(stored_sheet.sheet_ids)
            self.form_texts = {kind: versions.get_form_texts(kind) for kind in FormKind}
            self._metadata_by_id = project.forms.get_metadata(
                filter(None, self.form_texts[FormKind.LONG]) if parsed_list.metadata_by_row else ()
            )
            parsed_rows, corrected_cells = apply_corrections(parsed_list, load_corrections(project))
            self._form_ids_in_other_sheets = versions.get_form_ids_in_other_sheets(stored_sheet.sheet_ids)
            self._decided_pairs = versions.get_decided_pairs()
        self.old_columns = old_sheet.columns
        self._stored_rows_by_id = {row.id: row for row in stored_rows}  # in the old version's columns
        self._old_column_indexes = map_column_indexes(
            self.old_columns, new_columns, should_detect_renames=True
        )
        self.old_rows = list(filter(self._should_match_row, stored_rows))
        if self._old_column_indexes != list(range(len(self.old_columns))):
            map_row = build_row_mapper(self.old_columns, new_columns, should_detect_renames=True)
            self.old_rows = list(map(map_row, self.old_rows))
        self.row_matches: list[RowMatch] = []
        for parsed_row in parsed_rows:
            cells = parsed_list.cells_by_row[parsed_row.row_number]
            self.row_matches.append(
                RowMatch(parsed_row, cells, corrected_cells.get(parsed_row.row_number) or cells)
            )
        self.unmatched_old_rows: dict[int, StoredRow] = {}
        self._match_all_rows()
        self.rows_pending_review = self._find_rows_pending_review()
        self.is_from_format_1 = stored_sheet.import_settings is None
        if self.is_from_format_1:
            self._split_homonyms()

    def iter_matches_keeping_meaning(self) -> Iterator[tuple[RowMatch, StoredRow, int]]:
        """Yield (match, old row, meaning id) for each undeleted row that keeps its old row's meaning."""
        for match in self.row_matches:
            old_row = match.old_row
            if (
                old_row
                and old_row.meaning_id
                and not (match.is_renamed or match.is_split)
                and old_row.id not in self.deleted_row_ids
            ):
                yield match, old_row, old_row.meaning_id

    def is_withdrawn(self, row: StoredRow) -> bool:
        """Return whether an earlier reimport withdrew `row`, and the curator has not chosen to keep it."""
        return bool(self.lineages[row.id].is_withdrawn)

    def iter_differences(self) -> Iterator[RowDifference]:
        """Yield the rows that the new file adds or changes relative to the old, then those it removes."""
        for match in self.row_matches:
            row_number = match.parsed_row.row_number
            forms = extract_form_texts(match.original_cells, self._form_indexes)
            if match.old_row is None or not match.old_row.original_cells:
                yield RowDifference(ChangeType.ADDED, row_number, *forms)
                continue
            old_cells = self._stored_rows_by_id[match.old_row.id].original_cells
            if changed_cells := list(self._iter_changed_cells(old_cells, match.original_cells)):
                is_pending = match.old_row.id in self.rows_pending_review
                yield RowDifference(ChangeType.CHANGED, row_number, *forms, changed_cells, is_pending)
        for row in self.old_rows:
            if row.id in self.unmatched_old_rows and row.original_cells:
                is_pending = row.id in self.rows_pending_review
                yield RowDifference(
                    ChangeType.WITHDRAWN, row.row_number, *self._get_form_texts(row), (), is_pending
                )

    def _should_match_row(self, row: StoredRow) -> bool:
        """Return whether the stored `row` takes part in the matching.

        An unedited title or note does not. Nor does a withdrawn row that the curator deleted, so that the
        file's author can add it again.
        """
        if row.id in self.deleted_row_ids:
            return not self.is_withdrawn(row)
        return bool(row.short_form_id or row.meaning_id or row.cells != row.original_cells)

    def _get_form_texts(self, row: StoredRow) -> tuple[str, str]:
        """Return the stored texts of the row's short form and meaning, with "" for a missing one."""
        return (
            self.form_texts[FormKind.SHORT].get(row.short_form_id) or "",
            self.form_texts[FormKind.LONG].get(row.meaning_id) or "",
        )

    def _get_stored_pair_key(self, row: StoredRow) -> PairKey:
        """Return the key of the short form and meaning that `row` refers to, whatever its cells contain."""
        return build_pair_key(*self._get_form_texts(row))

    def _extract_pair_key(self, cells: Sequence[str]) -> PairKey:
        """Return the key of the forms in `cells`, which are in the new version's columns."""
        return build_pair_key(*extract_form_texts(cells, self._form_indexes))

    def _match_all_rows(self) -> None:
        """Fill in `old_row` on `row_matches`: first for rows with equal forms, then for renamed rows."""
        imported_rows_first = sorted(self.old_rows, key=lambda row: not row.original_cells)
        # Deleted rows are matched last. Otherwise, if the file now has one of two duplicate rows, it could
        # match the deleted duplicate and be deleted too.
        for is_deleted in (False, True):
            self.unmatched_old_rows |= {
                row.id: row for row in imported_rows_first if (row.id in self.deleted_row_ids) is is_deleted
            }
            self._match_equal_rows()
        self._match_renamed_rows(unchanged_part=_SHORT_FORM_PART, changed_part=_LONG_FORM_PART)
        self._match_renamed_rows(unchanged_part=_LONG_FORM_PART, changed_part=_SHORT_FORM_PART)

    def _match_equal_rows(self) -> None:
        """Match rows by successively weaker equalities, from identical cells down to equal forms."""

        def get_file_cells(match: RowMatch) -> tuple[str, ...]:
            """Return the row's cells as they are in the new file."""
            return tuple(match.original_cells)

        def get_file_pair_key(match: RowMatch) -> PairKey:
            """Return the key of the row's forms as they are in the new file, before any correction."""
            return self._extract_pair_key(match.original_cells)

        self._match_by_key(lambda row: tuple(row.original_cells), get_file_cells)
        self._match_non_data_rows()
        # The file may be an export of the list, which has the curator's edits and escaped formulas.
        self._match_by_key(lambda row: tuple(map(escape_formula, row.cells)), get_file_cells)
        self._match_by_key(lambda row: self._extract_pair_key(row.original_cells), get_file_pair_key)
        self._match_by_key(lambda row: self._extract_pair_key(row.cells), lambda match: match.pair_key)
        self._match_by_key(self._get_stored_pair_key, lambda match: match.pair_key)
        self._match_by_key(
            lambda row: self._extract_pair_key([escape_formula(cell) for cell in row.cells]),
            get_file_pair_key,
        )

    def _match_non_data_rows(self) -> None:
        """Add a match for each heading or note in the file that the curator edited, deleted or gave forms."""
        data_row_numbers = {match.parsed_row.row_number for match in self.row_matches}
        column_count = len(self._old_column_indexes)
        row_numbers_by_cells = {
            pad_row(tuple(cells), column_count): row_number
            for row_number, cells in self._parsed_list.cells_by_row.items()
            if row_number not in data_row_numbers
        }
        for row in list(self.unmatched_old_rows.values()):
            if not row.original_cells:
                continue
            if row_number := row_numbers_by_cells.pop(pad_row(tuple(row.original_cells), column_count), None):
                parsed_row = ParsedRow(row_number, *self._get_form_texts(row), row.is_pair)
                match = RowMatch(parsed_row, row.original_cells, row.cells)
                self.row_matches.append(match)
                self._merge_matched_row(match, row, has_changed_form=False)

    def _iter_unmatched_new_rows(self) -> Iterator[RowMatch]:
        """Return an iterator, which reports progress, over the new rows that have no `old_row` yet."""
        unmatched_rows = [match for match in self.row_matches if match.old_row is None]
        return chain.from_iterable(
            iter_batches_with_progress(unmatched_rows, COMPARE_VERSIONS_STAGE, self._progress)
        )

    def _match_by_key(
        self, get_old_key: Callable[[StoredRow], Hashable], get_new_key: Callable[[RowMatch], Hashable]
    ) -> None:
        """Match each unmatched new row to the first unmatched old row that has an equal key.

        An old row whose meaning conflicts with the new row's identifiers is skipped, unless their imported
        cells are identical.
        """
        old_rows_by_key = defaultdict[Hashable, deque[StoredRow]](deque)
        for row in self.unmatched_old_rows.values():
            old_rows_by_key[get_old_key(row)].append(row)
        for match in self._iter_unmatched_new_rows():
            if old_rows := old_rows_by_key.get(get_new_key(match)):
                for row in islice(old_rows, MAX_MATCH_CANDIDATES):
                    is_homonym = self._has_conflicting_identifiers(match, row.meaning_id)
                    if not is_homonym or tuple(row.original_cells) == tuple(match.original_cells):
                        old_rows.remove(row)
                        self._merge_matched_row(match, row, has_changed_form=False)
                        break

    def _match_renamed_rows(self, unchanged_part: int, changed_part: int) -> None:
        """Match the remaining rows that share one form, greedily by the similarity of their other form.

        `unchanged_part` and `changed_part` are the indexes of those two forms in a PairKey.
        """
        new_rows_by_form = defaultdict[str, list[RowMatch]](list)
        for match in self._iter_unmatched_new_rows():
            new_rows_by_form[self._extract_pair_key(match.original_cells)[unchanged_part]].append(match)
        old_rows_by_form = defaultdict[str, list[StoredRow]](list)
        for row in self.unmatched_old_rows.values():
            if row.original_cells and row.id not in self.deleted_row_ids:
                form = self._extract_pair_key(row.original_cells)[unchanged_part]
                if form not in new_rows_by_form:
                    form = self._get_stored_pair_key(row)[unchanged_part]
                old_rows_by_form[form].append(row)
        for form in filter(None, old_rows_by_form.keys() & new_rows_by_form.keys()):
            old_rows = old_rows_by_form[form]
            new_rows = new_rows_by_form[form]
            old_texts_by_id = {
                row.id: self._get_stored_pair_key(row)[changed_part]
                for row in old_rows[:MAX_MATCH_CANDIDATES]
            }
            min_similarity = 0 if len(old_rows) == len(new_rows) == 1 else MIN_RENAME_SIMILARITY
            scored_pairs = [
                (similarity, -index, row_id)  # The index is negated so that an earlier new row wins a tie.
                for index, match in enumerate(new_rows)
                for _, similarity, row_id in process.extract(
                    match.pair_key[changed_part],
                    old_texts_by_id,
                    scorer=fuzz.ratio,
                    score_cutoff=min_similarity,
                )
            ]
            for _, negated_index, row_id in sorted(scored_pairs, reverse=True):
                match = new_rows[-negated_index]
                if match.old_row is None and row_id in self.unmatched_old_rows:
                    self._merge_matched_row(match, self.unmatched_old_rows[row_id], has_changed_form=True)

    def _has_conflicting_identifiers(self, match: RowMatch, meaning_id: int | None) -> bool:
        """Return whether the new row's identifiers conflict with those stored for `meaning_id`."""
        metadata = self._parsed_list.metadata_by_row.get(match.parsed_row.row_number)
        return bool(
            metadata
            and metadata.has_conflicting_identifiers(self._metadata_by_id.get(meaning_id or 0, metadata))
        )

    def _merge_matched_row(self, match: RowMatch, old_row: StoredRow, *, has_changed_form: bool) -> None:
        """Record `old_row` on `match`, and three-way merge its cells. On a conflict, the new file wins.

        With `has_changed_form`, the forms are taken again from the merged cells, and `is_renamed` is set.
        """
        del self.unmatched_old_rows[old_row.id]
        match.old_row = old_row
        if tuple(old_row.original_cells) == tuple(match.original_cells):
            match.cells = old_row.cells
        # A row that the curator added has no original cells, so every cell of it counts as an edit.
        elif old_row.original_cells or not self.is_withdrawn(old_row):
            versions = (old_row.original_cells, old_row.cells, match.original_cells, match.cells)
            padded_versions = [pad_row(tuple(cells), len(match.original_cells)) for cells in versions]
            match.cells = [
                edited if edited != base and clean_text(base) == clean_text(imported) else corrected
                for base, edited, imported, corrected in zip(*padded_versions, strict=True)
            ]
        if has_changed_form:
            merged_short_form, merged_long_form = extract_form_texts(match.cells, self._form_indexes)
            match.parsed_row = match.parsed_row._replace(
                short_form=merged_short_form if match.parsed_row.short_form else "",
                long_form=merged_long_form if match.parsed_row.long_form else "",
            )
            has_new_key = match.pair_key != self._get_stored_pair_key(old_row)
            match.is_renamed = has_new_key or self._has_conflicting_identifiers(match, old_row.meaning_id)

    def _find_rows_pending_review(self) -> dict[int, StoredRow]:
        """Return, by id, the removed or renamed rows that have a decision which no other row would carry."""
        retained_pairs, retained_short_form_ids, retained_meaning_ids = self._collect_retained_form_ids()
        new_rows = [match for match in self.row_matches if match.old_row is None or match.is_renamed]
        new_rows_by_key = {match.pair_key: match for match in new_rows if match.parsed_row.is_pair}
        new_short_forms = {match.parsed_row.short_form for match in new_rows}
        new_long_forms = {match.parsed_row.long_form.casefold() for match in new_rows}
        decided_short_form_ids = {short_form_id for short_form_id, _ in self._decided_pairs}
        decided_meaning_ids = {meaning_id for _, meaning_id in self._decided_pairs}

        def has_orphaned_decision(row: StoredRow) -> bool:
            """Return whether removing `row` would leave a decided pair, short form or meaning in no row."""
            short_form, long_form = self._get_stored_pair_key(row)
            if (
                row.short_form_id in decided_short_form_ids
                and row.short_form_id not in retained_short_form_ids
                and short_form not in new_short_forms
            ):
                return True
            id_pair = row.short_form_id, row.meaning_id
            if row.is_pair and all(id_pair):
                new_row = new_rows_by_key.get((short_form, long_form))
                has_new_row = new_row is not None and not self._has_conflicting_identifiers(
                    new_row, row.meaning_id
                )
                return id_pair in self._decided_pairs and id_pair not in retained_pairs and not has_new_row
            return bool(
                row.meaning_id
                and row.meaning_id in decided_meaning_ids
                and row.meaning_id not in retained_meaning_ids
                and long_form not in new_long_forms
            )

        renamed_old_rows = [match.old_row for match in new_rows if match.old_row]
        pending_rows = {}
        for row in [*self.unmatched_old_rows.values(), *renamed_old_rows]:
            if row.id not in self.deleted_row_ids and row.original_cells and has_orphaned_decision(row):
                pending_rows[row.id] = row
                # Of several duplicate rows, the curator needs to review only the first.
                retained_pairs.add((row.short_form_id, row.meaning_id))
                retained_short_form_ids.add(row.short_form_id)
        return pending_rows

    def _collect_retained_form_ids(
        self,
    ) -> tuple[set[tuple[int | None, int | None]], set[int | None], set[int | None]]:
        """Return the id pairs, short form ids and meaning ids of the stored rows that the reimport retains.

        These are the other sheets' rows, the matched rows that are not renamed, and those the curator added.
        """
        rows = [match.old_row for match in self.row_matches if match.old_row and not match.is_renamed]
        rows += [
            row
            for row in self.unmatched_old_rows.values()
            if not (row.original_cells or self.is_withdrawn(row))
        ]
        form_ids = self._form_ids_in_other_sheets + [
            (row.short_form_id, row.meaning_id, row.is_pair)
            for row in rows
            if row.id not in self.deleted_row_ids
        ]
        return (
            {(short_form_id, meaning_id) for short_form_id, meaning_id, is_pair in form_ids if is_pair},
            {short_form_id for short_form_id, _, _ in form_ids},
            {meaning_id for _, meaning_id, _ in form_ids},
        )

    def _split_homonyms(self) -> None:
        """Set `is_split` on each row whose identifiers conflict with its meaning's or with its earlier rows'.

        Format 1 gave all rows with the same name one meaning, which stays with the first row's identifiers.
        """
        metadata_by_id = dict(self._metadata_by_id)
        for match, _, meaning_id in self.iter_matches_keeping_meaning():
            if row_metadata := self._parsed_list.metadata_by_row.get(match.parsed_row.row_number):
                metadata = metadata_by_id.get(meaning_id, MeaningMetadata())
                match.is_split = row_metadata.has_conflicting_identifiers(metadata)
                metadata_by_id[meaning_id] = (
                    metadata if match.is_split else metadata.merge_metadata(row_metadata)
                )

    def _iter_changed_cells(
        self, old_cells: Sequence[str], new_cells: Sequence[str]
    ) -> Iterator[ChangedCell]:
        """Yield the cells that differ between a row's two versions, each in its own version's columns.

        The status column, formula escaping, and differences that `clean_text` removes are ignored.
        """
        old_indexes = self._old_column_indexes
        old_cells = pad_row(tuple(old_cells), len(self.old_columns))
        new_cells = pad_row(tuple(new_cells), len(old_indexes))
        if old_cells == new_cells and old_indexes == sorted(old_indexes, key=lambda index: index or 0):
            return
        comparisons = [
            (column.header, "" if old_index is None else old_cells[old_index], cell)
            for column, old_index, cell in zip(
                self._parsed_list.sheet.columns, old_indexes, new_cells, strict=True
            )
        ]
        comparisons += [
            (column.header, old_cells[index], "")
            for index, column in enumerate(self.old_columns)
            if index not in old_indexes
        ]
        for header, before, after in comparisons:
            if header == STATUS_HEADER:
                continue
            if clean_text(after) not in (clean_text(before), clean_text(escape_formula(before))):
                yield ChangedCell(header, before, after)
