"""Storage of short forms and meanings.

An inactive one was removed from the list, or was only ever rejected.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import repeat

from sflink_gui.domain.iterables import iter_batches
from sflink_gui.domain.records import (
    KEY_FUNCTIONS_BY_FORM_KIND,
    Form,
    FormKind,
    Identifier,
    MeaningMetadata,
    MeaningType,
    normalize_all_for_search,
)
from sflink_gui.storage.database import JSON_VALUES_SQL, Database, to_json
from sflink_gui.storage.meaning_lookup import Meaning, query_meanings_by_names
from sflink_gui.storage.undo_log import UndoLog, UndoStep
from sflink_gui.text.cleaning import clean_text, normalize_for_search

TABLES_BY_FORM_KIND = {FormKind.SHORT: "short_forms", FormKind.LONG: "meanings"}
# The foreign key columns by which other tables refer to forms.
ID_COLUMNS_BY_FORM_KIND = {FormKind.SHORT: "short_id", FormKind.LONG: "meaning_id"}
READ_BATCH_SIZE = 20_000
UUID_HEX_LENGTH = 32
# The applied edits, each joined to its rows `t` of the table that is substituted for {}.
EDITED_ROWS_SQL = """edits JOIN steps ON steps.id = edits.step_id AND state = 'done'
    CROSS JOIN json_each(row_ids)
    CROSS JOIN {} t ON t.id >= json_extract(value, '$[0]') AND t.id < json_extract(value, '$[1]')"""


class FormRepository:
    """Access to short forms, meanings, and the variants and identifiers of meanings."""

    def __init__(self, db: Database, undo_log: UndoLog) -> None:
        self._db = db
        self._undo_log = undo_log

    def count_forms(self, kind: FormKind) -> int:
        """Return the number of active forms of `kind`."""
        return int(self._db.fetch_value(f"SELECT count(*) FROM {TABLES_BY_FORM_KIND[kind]} WHERE live"))

    def get_active_forms(self, kind: FormKind) -> list[Form]:
        """Return the active forms of `kind`, in import order."""
        query = f"SELECT id, text FROM {TABLES_BY_FORM_KIND[kind]} WHERE live AND id BETWEEN ? AND ?"
        return [
            Form(form_id, kind, text)
            for id_batch in iter_batches(
                range(self._db.get_next_id(TABLES_BY_FORM_KIND[kind])), READ_BATCH_SIZE
            )
            for form_id, text in self._db.fetch_rows(query, id_batch[0], id_batch[-1])
        ]

    def get_active_texts(self, kind: FormKind) -> list[str]:
        """Return the distinct texts of the active forms of `kind`, in import order.

        Homonyms yield one text, with the spelling of the first.
        """
        texts = self._db.fetch_column(f"SELECT text FROM {TABLES_BY_FORM_KIND[kind]} WHERE live ORDER BY id")
        first_text_by_key: dict[str, str] = {}
        for text in texts:
            first_text_by_key.setdefault(KEY_FUNCTIONS_BY_FORM_KIND[kind](text), text)
        return list(first_text_by_key.values())

    def get_form(self, kind: FormKind, form_id: int) -> Form | None:
        """Return the form with `form_id`, or None if it is missing or inactive."""
        text = self._db.fetch_value(
            f"SELECT text FROM {TABLES_BY_FORM_KIND[kind]} WHERE id = ? AND live", form_id
        )
        return None if text is None else Form(form_id, kind, text)

    def find_form(self, kind: FormKind, text: str) -> Form | None:
        """Return the first active form that has `text` after cleaning, or None.

        A variant finds its meaning.
        """
        text = clean_text(text)
        if kind is FormKind.SHORT:
            return next(
                (Form(form_id, kind, text) for form_id in self.get_short_form_ids([text]).values()), None
            )
        return next(
            (
                Form(meaning.id, kind, meaning.text)
                for meaning in self.get_meanings_with_name(text)
                if meaning.is_active
            ),
            None,
        )

    def get_short_form_ids(self, texts: Iterable[str]) -> dict[str, int]:
        """Return the id of each of the cleaned `texts` that is an active short form, by text."""
        query = f"SELECT text, id FROM short_forms WHERE live AND text IN {JSON_VALUES_SQL}"
        return dict(self._db.fetch_rows(query, to_json(list(texts))))

    def get_meanings_by_names(self, names: Collection[str]) -> dict[str, list[Meaning]]:
        """Return the meanings with one of `names` as name or variant, by case-folded name, active first."""
        return query_meanings_by_names(self._db, names)

    def get_meanings_with_name(self, name: str) -> list[Meaning]:
        """Return the meanings with the cleaned `name` as name or variant, ignoring case, active first."""
        return self.get_meanings_by_names([name]).get(name.casefold(), [])

    def get_meaning(self, meaning_id: int) -> Meaning:
        """Return the meaning with `meaning_id`, which must exist but may be inactive."""
        return Meaning._make(
            self._db.fetch_rows("SELECT id, uuid, text, live FROM meanings WHERE id = ?", meaning_id)[0]
        )

    def get_meanings_by_identifier(self, identifier: str) -> list[Meaning]:
        """Return the active meanings that have `identifier`, given as "value" or "scheme:value"."""
        rows = self._db.fetch_rows(
            """SELECT DISTINCT m.id, uuid, text, m.live FROM identifiers i
            JOIN meanings m ON m.id = meaning_id
            WHERE i.live AND m.live AND ? IN (value, scheme || ':' || value)""",
            identifier,
        )
        return list(map(Meaning._make, rows))

    def get_meanings_by_uuids(self, uuids: Iterable[str]) -> dict[str, Meaning]:
        """Return the existing meanings among `uuids`, active or not, by UUID."""
        rows = self._db.fetch_rows(
            f"SELECT id, uuid, text, live FROM meanings WHERE uuid IN {JSON_VALUES_SQL}", to_json([*uuids])
        )
        return {meaning.uuid: meaning for meaning in map(Meaning._make, rows)}

    def get_former_texts(self, kind: FormKind) -> dict[str, tuple[int, bool]]:
        """Return (form id, is active) for each text that was renamed or removed, by the key of that text.

        For a form that was merged into an active one, the id is that of the merge target.
        """
        table = TABLES_BY_FORM_KIND[kind]
        rows = self._db.fetch_rows(
            f"""SELECT iif(field = '{table}.text', old, text), t.id, live FROM {EDITED_ROWS_SQL.format(table)}
            WHERE field = '{table}.text' OR field = '{table}.live' AND NOT new AND NOT live
            ORDER BY edits.id"""
        )
        # A form that was merged into another had its rows reassigned to that form.
        merge_target_ids = dict(
            self._db.fetch_rows(
                f"""SELECT old, new FROM edits JOIN steps ON steps.id = step_id AND state = 'done'
                WHERE field = ? AND new IN (SELECT id FROM {table} WHERE live)""",
                "rows.short_id" if kind is FormKind.SHORT else "rows.meaning_id",
            )
        )
        compute_key = KEY_FUNCTIONS_BY_FORM_KIND[kind]
        forms_by_key = {}
        for text, form_id, is_active in rows:
            is_merged = form_id in merge_target_ids and not is_active
            forms_by_key[compute_key(text)] = (
                (merge_target_ids[form_id], True) if is_merged else (form_id, bool(is_active))
            )
        return forms_by_key

    def search_forms(self, kind: FormKind, text: str, limit: int) -> list[Form]:
        """Return up to `limit` active forms that contain every word of `text`, prefix matches first.

        Case and accents are ignored. This serves autocompletion.
        """
        search_text = normalize_for_search(clean_text(text))
        rows = self._db.fetch_rows(
            f"""SELECT id, text FROM {TABLES_BY_FORM_KIND[kind]} WHERE live
            {"AND instr(plain, ?) " * len(search_text.split())}
                ORDER BY instr(plain, ?) != 1, plain LIMIT ?""",
            *search_text.split(),
            search_text,
            limit,
        )
        return [Form(form_id, kind, form_text) for form_id, form_text in rows]

    def get_preferred_names_by_variant(self) -> dict[str, str]:
        """Return the preferred name for each active variant of an active meaning."""
        query = """SELECT v.text, m.text FROM variants v JOIN meanings m ON m.id = meaning_id
            WHERE v.live AND m.live"""
        return dict(self._db.fetch_rows(query))

    def get_metadata(self, meaning_ids: Iterable[int]) -> dict[int, MeaningMetadata]:
        """Return the metadata of those `meaning_ids` that have any, by id."""
        ids_json = to_json(sorted(meaning_ids))
        variants = defaultdict[int, list[str]](list)
        identifiers = defaultdict[int, list[Identifier]](list)
        filter_sql = f"WHERE live AND meaning_id IN {JSON_VALUES_SQL} ORDER BY id"
        with self._db.begin_read():
            for meaning_id, text in self._db.fetch_rows(
                f"SELECT meaning_id, text FROM variants {filter_sql}", ids_json
            ):
                variants[meaning_id].append(text)
            for meaning_id, *identifier_fields in self._db.fetch_rows(
                f"SELECT meaning_id, scheme, value FROM identifiers {filter_sql}", ids_json
            ):
                identifiers[meaning_id].append(Identifier(*identifier_fields))
            meaning_rows = self._db.fetch_rows(
                f"""SELECT id, type, language, heading FROM meanings WHERE id IN {JSON_VALUES_SQL}
                AND (type != '' OR language != '' OR heading != '' OR id IN {JSON_VALUES_SQL})""",
                ids_json,
                to_json([*variants, *identifiers]),
            )
        return {
            meaning_id: MeaningMetadata(
                meaning_type and MeaningType(meaning_type),
                language,
                tuple(variants[meaning_id]),
                tuple(identifiers[meaning_id]),
                heading,
            )
            for meaning_id, meaning_type, language, heading in meaning_rows
        }

    def add_short_forms(self, step: UndoStep, texts: Iterable[str]) -> tuple[dict[str, int], int]:
        """Insert or reactivate the cleaned `texts` as short forms.

        Return the id of each text, and the number of forms that were inserted or reactivated.
        """
        distinct_texts = list(dict.fromkeys(texts))
        normalized_by_text = dict(zip(distinct_texts, normalize_all_for_search(distinct_texts), strict=True))
        query = f"SELECT text, id, live FROM short_forms WHERE plain IN {JSON_VALUES_SQL} ORDER BY live, id"
        stored_rows = (
            self._db.fetch_rows(query, to_json([*normalized_by_text.values()]))
            if self._db.get_next_id("short_forms") > 1
            else []
        )
        existing_forms = {
            text: (form_id, is_active)
            for text, form_id, is_active in stored_rows
            if text in normalized_by_text
        }
        restored_ids = [form_id for form_id, is_active in existing_forms.values() if not is_active]
        self._undo_log.update_field(step, "short_forms.live", restored_ids, 0, 1)
        new_rows = [
            (text, normalized)
            for text, normalized in normalized_by_text.items()
            if text not in existing_forms
        ]
        new_ids = self._undo_log.insert_rows(step, "short_forms", "text, plain", new_rows)
        ids_by_text = {text: form_id for (text, _), form_id in zip(new_rows, new_ids, strict=True)}
        ids_by_text |= {text: form_id for text, (form_id, _) in existing_forms.items()}
        return ids_by_text, len(new_rows) + len(restored_ids)

    def get_next_meaning_id(self) -> int:
        """Return the id that `add_meanings` will assign next, within the same transaction."""
        return self._db.get_next_id("meanings")

    def add_meanings(
        self, step: UndoStep | None, names: Sequence[str], uuids: Sequence[str] = ()
    ) -> list[Meaning]:
        """Insert and return a new meaning for each of `names`, even if another meaning has that name.

        If `step` is None, the meanings are inactive. Each uses its entry in `uuids`, or a random UUID if that
        is missing or empty.
        """
        if not names:
            return []
        random_hex = os.urandom(len(names) * UUID_HEX_LENGTH // 2).hex()
        meaning_uuids = [
            random_hex[start : start + UUID_HEX_LENGTH]
            for start in range(0, len(random_hex), UUID_HEX_LENGTH)
        ]
        meaning_uuids[: len(uuids)] = [
            given_uuid or random_uuid for given_uuid, random_uuid in zip(uuids, meaning_uuids, strict=False)
        ]
        rows = list(zip(meaning_uuids, names, normalize_all_for_search(names), strict=True))
        if step is None:
            meaning_ids = self._db.insert_rows("meanings", "uuid, text, plain", rows, live=0)
        else:
            meaning_ids = self._undo_log.insert_rows(step, "meanings", "uuid, text, plain", rows)
        return list(map(Meaning, meaning_ids, meaning_uuids, names, repeat(step is not None)))

    def get_or_create_meaning_ids(self, step: UndoStep | None, names: Sequence[str]) -> dict[str, list[int]]:
        """Return ids by case-folded name: of its active meanings, or else an inactive or a new one.

        With a `step`, inactive and new meanings are activated, with the first spelling in `names`.
        """
        names_by_key = {name.casefold(): name for name in reversed(names)}
        meanings_by_key = {
            key: meanings
            for key, meanings in self.get_meanings_by_names(names_by_key.values()).items()
            if key in names_by_key
        }
        if step:
            self.restore_meanings(
                step,
                {
                    meanings[0]: names_by_key[key]
                    for key, meanings in meanings_by_key.items()
                    if not meanings[0].is_active
                },
            )
        new_meanings = self.add_meanings(
            step, [name for key, name in names_by_key.items() if key not in meanings_by_key]
        )
        ids_by_key = {
            key: [meaning.id for meaning in meanings if meaning.is_active] or [meanings[0].id]
            for key, meanings in meanings_by_key.items()
        }
        return ids_by_key | {meaning.text.casefold(): [meaning.id] for meaning in new_meanings}

    def restore_meanings(self, step: UndoStep, names_by_meaning: Mapping[Meaning, str]) -> None:
        """Reactivate each inactive meaning in `names_by_meaning`, and rename it to the given name."""
        self._undo_log.update_field(step, "meanings.live", [meaning.id for meaning in names_by_meaning], 0, 1)
        for meaning, name in names_by_meaning.items():
            self.rename_form(step, Form(meaning.id, FormKind.LONG, meaning.text), name)

    def rename_form(self, step: UndoStep, form: Form, text: str) -> None:
        """Change the text of `form`, and its normalized text, as part of `step`.

        Sheet cells are not updated.
        """
        self._undo_log.update_field(
            step, f"{TABLES_BY_FORM_KIND[form.kind]}.text", [form.id], form.text, text
        )
        self._undo_log.update_field(
            step,
            f"{TABLES_BY_FORM_KIND[form.kind]}.plain",
            [form.id],
            normalize_for_search(form.text),
            normalize_for_search(text),
        )

    def remove_form(self, step: UndoStep, form: Form) -> None:
        """Deactivate `form` as part of `step`."""
        self.remove_forms(step, form.kind, [form.id])

    def remove_forms(self, step: UndoStep, kind: FormKind, form_ids: Sequence[int]) -> None:
        """Deactivate the active forms `form_ids` of `kind` as part of `step`."""
        self._undo_log.update_field(step, f"{TABLES_BY_FORM_KIND[kind]}.live", form_ids, 1, 0)

    def set_metadata(self, step: UndoStep, metadata_by_id: Mapping[int, MeaningMetadata]) -> None:
        """Replace the metadata of each meaning in `metadata_by_id`, including variants and identifiers."""
        if not metadata_by_id:
            return
        old_metadata_by_id = self.get_metadata(metadata_by_id)
        for column in ("type", "language", "heading"):
            ids_by_change = defaultdict[tuple[object, object], list[int]](list)
            for meaning_id, metadata in metadata_by_id.items():
                old_value = getattr(old_metadata_by_id.get(meaning_id), column, None)
                ids_by_change[old_value, getattr(metadata, column)].append(meaning_id)
            for (old_value, new_value), ids in ids_by_change.items():
                self._undo_log.update_field(step, f"meanings.{column}", ids, old_value, new_value)
        variants = [
            (meaning_id, text, normalize_for_search(text))
            for meaning_id, metadata in metadata_by_id.items()
            for text in metadata.variants
        ]
        self._replace_child_rows(step, "variants", "meaning_id, text, plain", metadata_by_id, variants)
        identifiers = [
            (meaning_id, *identifier)
            for meaning_id, metadata in metadata_by_id.items()
            for identifier in metadata.identifiers
        ]
        self._replace_child_rows(
            step, "identifiers", "meaning_id, scheme, value", metadata_by_id, identifiers
        )

    def _replace_child_rows(
        self,
        step: UndoStep,
        table: str,
        columns: str,
        meaning_ids: Iterable[int],
        rows: Sequence[tuple[object, ...]],
    ) -> None:
        """Make `rows` the only active rows of `meaning_ids` in `table`, reusing inactive rows if possible."""
        query = f"SELECT id, live, {columns} FROM {table} WHERE meaning_id IN {JSON_VALUES_SQL}"
        stored_rows = {
            tuple(values): (row_id, is_active)
            for row_id, is_active, *values in self._db.fetch_rows(query, to_json([*meaning_ids]))
        }
        target_rows = dict.fromkeys(rows)
        removed_ids = [
            row_id for row, (row_id, is_active) in stored_rows.items() if is_active and row not in target_rows
        ]
        restored_ids = [
            row_id for row, (row_id, is_active) in stored_rows.items() if not is_active and row in target_rows
        ]
        self._undo_log.update_field(step, f"{table}.live", removed_ids, 1, 0)
        self._undo_log.update_field(step, f"{table}.live", restored_ids, 0, 1)
        self._undo_log.insert_rows(
            step, table, columns, [row for row in target_rows if row not in stored_rows]
        )
