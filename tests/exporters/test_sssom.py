"""The SSSOM export, checked with the csv module and the SSSOM toolkit."""

import csv
import shutil
import subprocess

import pytest

from sflink_gui.domain.records import DecisionStatus
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.export_samples import SAMPLE_FORMS, SAMPLE_LINKS, add_accepted_pair, export_project_bytes

SSSOM_EXPORT = build_export(
    [
        *SAMPLE_LINKS,
        make_link("ILL", "Illinois", status=DecisionStatus.REJECTED, note="not\tin our\ncatalogue"),
        make_link("XYZ", "", status=DecisionStatus.NO_MATCH, curator="", timestamp=""),
    ]
)


def read_sssom_file(path):
    """Return the file's commented metadata as text, and its rows as dictionaries."""
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
    return "\n".join(line for line in lines if line.startswith("#")), list(rows)


def test_sssom_declares_prefixes_and_negates_rejections(tmp_path):
    metadata, rows = read_sssom_file(write_export_file(tmp_path, "sssom", SSSOM_EXPORT))
    assert "# mapping_set_id: " in metadata
    assert "# license: " in metadata
    for row in rows:
        for column in ("subject_id", "predicate_id", "object_id", "mapping_justification"):
            assert f"#   {row[column].partition(':')[0]}: " in metadata
    assert [[row["subject_label"], row["object_label"]] for row in rows[1:7]] == SAMPLE_FORMS[1:]
    escaped_cells = [rows[0][column] for column in ("subject_label", "object_label", "comment")]
    assert escaped_cells == ["'=SUM", "'+sum, total", "'@desk"]
    assert [row["predicate_modifier"] for row in rows] == [""] * 7 + ["Not", ""]
    assert {row["predicate_id"] for row in rows} == {"skos:closeMatch"}
    assert rows[-1]["object_id"] == "sssom:NoTermFound"


def test_sssom_toolkit_validates_export_and_retains_all_rows(tmp_path):
    program = shutil.which("sssom") or pytest.skip("the sssom command is not installed")
    path = write_export_file(tmp_path, "sssom", SSSOM_EXPORT)
    parsed_path = tmp_path / "parsed.tsv"
    for arguments in (["validate", path], ["parse", path, "-o", parsed_path]):
        result = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        assert "ERROR" not in result.stdout + result.stderr
    _, parsed_rows = read_sssom_file(parsed_path)
    assert len(parsed_rows) == len(SSSOM_EXPORT.links)


def test_sssom_object_is_first_authority_record(empty_project):
    add_accepted_pair(empty_project, "A", "Topic", None, ["local:7", "lc:sh85067355", "wikidata:Q1"])
    add_accepted_pair(empty_project, "B", "Other")
    lines = export_project_bytes(empty_project, "sssom").decode().splitlines()
    first_row, second_row = csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t")
    assert first_row["object_id"] == "lcsh:sh85067355" and second_row["object_id"].startswith("meaning:")
    assert '#   lcsh: "http://id.loc.gov/authorities/subjects/"' in lines
