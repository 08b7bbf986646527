"""Tests for resolving imported rows to meanings, including homonyms."""

import random

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, MeaningMetadata
from sflink_gui.workflows.decisions import record_bulk_decision, record_decision, resolve_meaning
from sflink_gui.workflows.sheets.importer import import_list
from tests.support.project_views import export_mappings, export_text
from tests.support.projects import (
    build_parsed_list,
    get_queue_items,
    import_rows,
    link_project,
)

ROOM_PAIR = ("RR", "Reading Room")
HOMONYM = "Northeastern University"


def iter_expected_meaning_ids(meanings, parsed_list):
    """Yield the meaning id of each row, by a reference implementation of the rule that uses no index.

    `meanings` holds the (metadata, short forms) of each meaning, and is updated in place.
    """
    for row in parsed_list.parsed_rows:
        row_metadata = parsed_list.metadata_by_row.get(row.row_number, MeaningMetadata())
        compatible_indices = [
            index
            for index, (metadata, _) in enumerate(meanings)
            if not row_metadata.has_conflicting_identifiers(metadata)
        ]
        if not compatible_indices:
            compatible_indices = [len(meanings)]
            meanings.append((row_metadata, set()))
        sort_keys = [
            (
                not {*row_metadata.identifiers} & {*meanings[index][0].identifiers},
                row.short_form not in meanings[index][1],
                index,
            )
            for index in compatible_indices
        ]
        index = min(sort_keys)[-1]
        meanings[index] = (
            meanings[index][0].merge_metadata(row_metadata),
            {*meanings[index][1], row.short_form},
        )
        yield index + 1


@pytest.mark.parametrize("seed", range(10))
def test_rows_with_same_name_are_resolved_by_identifier_then_short_form(empty_project, seed):
    rng = random.Random(seed)
    meanings = []
    expected_ids = []

    def generate_identifier_cell(pattern):
        return "; ".join(pattern.format(rng.randint(1, 9)) for _ in range(rng.choice([0, 1, 1, 2])))

    for sheet_index in range(3):
        rows = [
            (
                rng.choice("ABCD"),
                "City Library",
                generate_identifier_cell("Q{}"),
                generate_identifier_cell("0000-000{}"),
            )
            for _ in range(15)
        ]
        parsed_list = build_parsed_list(rows, ("Wikidata", "ISSN"), f"{sheet_index}.csv")
        import_list(empty_project, parsed_list, Progress())
        expected_ids += iter_expected_meaning_ids(meanings, parsed_list)
    assert [row.meaning_id for row in empty_project.sheets.get_rows() if row.meaning_id] == expected_ids
    assert empty_project.forms.get_metadata(expected_ids) == {
        meaning_id: metadata
        for meaning_id, (metadata, _) in enumerate(meanings, 1)
        if metadata != MeaningMetadata()
    }


@pytest.mark.parametrize("header", ["ROR", "ror_id", "Link"])
def test_homonyms_with_different_identifiers_are_separate_meanings(empty_project, header):
    rows = [("NEU", HOMONYM, "https://ror.org/0aaaaaa11"), ("DBDX", HOMONYM, "https://ror.org/0bbbbbb22")]
    assert (
        import_rows(empty_project, [*rows, ("NE U", HOMONYM, rows[0][2])], [header]).added_long_form_count
        == 2
    )
    assert import_rows(empty_project, [("DBDX", HOMONYM)], name="more.csv").added_row_count == 0
    link_project(empty_project)
    for short_form in "NEU", "DBDX":
        record_decision(empty_project, short_form, HOMONYM, DecisionStatus.ACCEPTED)
    assert len({row["meaning_id"] for row in export_mappings(empty_project)}) == 2
    assert not [
        line for line in export_text(empty_project, "solr").splitlines() if "NEU" in line and "DBDX" in line
    ]


def test_homonyms_of_same_short_form_are_decided_separately(empty_project):
    import_rows(empty_project, [("NU", HOMONYM, "0aaaaaa11"), ("NU", HOMONYM, "0bbbbbb22")], ["ROR"])
    link_project(empty_project)
    with pytest.raises(UserError, match="ror:0aaaaaa11 and ror:0bbbbbb22"):
        record_decision(empty_project, "NU", HOMONYM, DecisionStatus.ACCEPTED)
    record_decision(
        empty_project,
        "NU",
        HOMONYM,
        DecisionStatus.ACCEPTED,
        meaning_uuid=resolve_meaning(empty_project, "NU", HOMONYM, "0bbbbbb22")[1],
    )
    record_bulk_decision(empty_project, get_queue_items(empty_project), DecisionStatus.REJECTED)
    assert {row["ROR"]: row["status"] for row in export_mappings(empty_project, statuses=DecisionStatus)} == {
        "0aaaaaa11": "rejected",
        "0bbbbbb22": "accepted",
    }


def test_row_number_column_does_not_split_meanings(empty_project):
    assert (
        import_rows(
            empty_project, [(*ROOM_PAIR, "1"), ("R/R", ROOM_PAIR[1], "2")], ["ID"]
        ).added_long_form_count
        == 1
    )
