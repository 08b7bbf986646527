"""Tests for the `source`, `index` and `discover` commands."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.cli_runner import parse_csv_output
from tests.support.projects import LONG_FORMS, write_jsonl_documents

INVALID_UTF8_NAME = "Jos\udce9"  # the Latin-1 bytes of "José", as Python decodes them
requires_byte_file_names = pytest.mark.skipif(sys.platform != "linux", reason="file names must be Unicode")


def test_source_commands_add_list_and_remove_service_without_network_access(run_cli, cli_project):
    output = run_cli(
        "source", "add", "p.sflink", "solr", "--url", "http://127.0.0.1:9/solr/a", "--set", "rate=2"
    )
    assert "will send your forms to http://127.0.0.1:9/solr/a" in output.err
    documents, solr = parse_csv_output(run_cli("source", "list", "p.sflink").out)
    assert (documents["kind"], solr["on"]) == ("documents", "yes")
    assert "rate=2" in solr["settings"]
    run_cli("source", "remove", "p.sflink", "solr")
    run_cli("index", "p.sflink", "texts.jsonl", "--remove")
    assert parse_csv_output(run_cli("source", "list", "p.sflink").out) == []


def test_discover_creates_glossary_then_adds_only_new_entries(run_cli, tmp_path):
    run_cli("index", "g.sflink", str(write_jsonl_documents(tmp_path / "texts.jsonl")))
    proposed_rows = parse_csv_output(run_cli("discover", "g.sflink", "--add").out)
    assert [row["long_form"] for row in proposed_rows if row["short_form"] == "RDA"] == LONG_FORMS[2:4]
    assert json.loads(run_cli("status", "g.sflink", "--json").out)["to_do"] == len(proposed_rows) == 6
    run_cli("decide", "g.sflink", "RDA", "Research Data Alliance", "reject")
    (tmp_path / "more.txt").write_text("The Book Repair Unit (BRU) wrote to OCLC.", encoding="utf-8")
    run_cli("index", "g.sflink", "more.txt")
    assert [row["short_form"] for row in parse_csv_output(run_cli("discover", "g.sflink", "--add").out)] == [
        "BRU"
    ]
    undefined_rows = parse_csv_output(run_cli("discover", "g.sflink", "--undefined", "--add").out)
    assert [(row["short_form"], row["uses"]) for row in undefined_rows] == [("OCLC", "1")]
    assert json.loads(run_cli("status", "g.sflink", "--json").out)["to_do"] == 7


@requires_byte_file_names
def test_index_rejects_non_utf8_document_path(run_cli, cli_project):
    documents_path = shutil.copy("texts.jsonl", f"{INVALID_UTF8_NAME}.jsonl")
    assert "not UTF-8" in run_cli("index", "p.sflink", documents_path, status=1).err


def test_discover_fails_when_documents_cannot_be_read(run_cli, cli_project, tmp_path, monkeypatch):
    assert parse_csv_output(run_cli("discover", "p.sflink").out)
    monkeypatch.setenv("SFLINK_HOME", str(tmp_path / "another computer"))
    output = run_cli("discover", "p.sflink", status=1)
    assert "not turned on" in output.err
    assert not output.out
    assert "off on this computer" in run_cli("index", "p.sflink").err
    run_cli("index", "p.sflink", "texts.jsonl")
    Path("texts.jsonl").write_text("")
    assert "No text could be read" in run_cli("discover", "p.sflink", status=1).err
    run_cli("index", "p.sflink", "texts.jsonl", "--remove")
    assert "no documents" in run_cli("discover", "p.sflink", status=1).err
