"""Tests for the `reference` commands."""

import json
from pathlib import Path

import pymarc

from sflink_gui.workflows.export import EXPORT_FORMATS
from tests.support.cli_runner import parse_csv_output
from tests.support.projects import write_jsonl_documents


def test_reference_commands_add_list_use_and_remove_reference(run_cli, tmp_path):
    Path("list.csv").write_text("Acronym\nALA\nEAD\n")
    Path("ours.csv").write_text("Acronym,Full name,Wikidata\nALA,American Library Association,Q463681\n")
    for name in "p.sflink", "next.sflink":
        run_cli("import", name, "list.csv")
    run_cli("index", "p.sflink", str(write_jsonl_documents(Path("texts.jsonl"))))
    assert "1 entry" in run_cli("reference", "add", "p.sflink", "ours.csv", "--name", "Ours").err
    [row] = parse_csv_output(run_cli("reference", "list", "p.sflink").out)
    assert (row["name"], row["entries"], row["on"]) == ("Ours", "1", "yes")
    run_cli("link", "p.sflink")
    rows = parse_csv_output(run_cli("candidates", "p.sflink").out)
    assert [[*row.values()][-2:] for row in rows] == [["Ours", "wikidata:Q463681"], ["documents", ""]]

    run_cli("decide", "p.sflink", "ALA", "American Library Association", "accept")
    for name in EXPORT_FORMATS.keys() - {"changes"}:
        run_cli("export", "p.sflink", f"out-{name}", "--format", name)
        assert tmp_path.name.encode() not in Path(f"out-{name}").read_bytes()
    run_cli("export", "p.sflink", "ours.csv", status=1)

    assert "Ours" in run_cli("reference", "list", "next.sflink").err
    run_cli("reference", "add", "next.sflink", "Ours")
    assert json.loads(run_cli("link", "next.sflink", "--json").out)["calls"] == 0
    run_cli("reference", "remove", "p.sflink", "ours.csv")
    assert not parse_csv_output(run_cli("reference", "list", "p.sflink").out)
    run_cli("reference", "remove", "p.sflink", "ours.csv", status=1)


def test_export_preserves_marc_headings_of_reference(run_cli, shared_directory):
    records_path = shared_directory / "data" / "authority-records" / "names.mrc"
    Path("list.csv").write_text("Acronym\nBPP\nOII\nPRL\nTILA\n")
    run_cli("import", "p.sflink", "list.csv")
    run_cli("reference", "add", "p.sflink", str(records_path))
    run_cli("link", "p.sflink")
    for row in parse_csv_output(run_cli("candidates", "p.sflink").out):
        run_cli("decide", "p.sflink", row["short_form"], row["long_form"], "accept")
    run_cli("export", "p.sflink", "out.mrc")

    def read_headings(path):
        """Return the 1XX fields of the MARC file at `path`, as strings."""
        with path.open("rb") as file:
            return {
                str(field)
                for record in pymarc.MARCReader(file)
                for field in record.fields
                if field.tag[0] == "1"
            }

    assert len(read_headings(Path("out.mrc")) & read_headings(records_path)) == 4
