"""Lookup of meanings by name, shared by the form and candidate repositories."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sflink_gui.domain.records import normalize_all_for_search
from sflink_gui.storage.database import Database, to_json


class Meaning(NamedTuple):
    """A row of the `meanings` table. `text` is the preferred name."""

    id: int
    uuid: str
    text: str
    is_active: bool


def query_meanings_by_names(db: Database, names: Collection[str]) -> dict[str, list[Meaning]]:
    """Return the meanings that have one of `names` as preferred name or variant, by case-folded name.

    Active meanings come first, and matches by preferred name precede those by variant. The result may have
    additional keys that differ from a requested name only in accents.
    """
    meanings_by_name = defaultdict[str, list[Meaning]](list)
    if names and db.get_next_id("meanings") > 1:
        for name, *columns in db.fetch_rows(
            """SELECT name, id, uuid, text, live FROM (
                SELECT text AS name, 0 AS is_variant, meanings.* FROM meanings
                    WHERE plain IN (SELECT value FROM json_each(?1))
                UNION ALL SELECT v.text, 1, m.* FROM variants v CROSS JOIN meanings m ON m.id = meaning_id
                    WHERE v.plain IN (SELECT value FROM json_each(?1)) AND v.live AND m.live)
            ORDER BY NOT live, is_variant, id""",
            to_json(normalize_all_for_search(list(names))),
        ):
            meanings_by_name[name.casefold()].append(Meaning._make(columns))
    return dict(meanings_by_name)
