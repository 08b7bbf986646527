"""Tests for `identify`, which finds and confirms the authority records of accepted names."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pymarc
import pytest

from tests.support.cli_runner import parse_csv_output
from tests.support.loopback_server import MockResponse
from tests.support.mock_authorities import AUTHORITY_HANDLERS

ASSOCIATION = "Ruritanian Library Association"
LONG_FORMS_BY_SHORT_FORM = {
    "RLA": "Library Association of Ruritania",
    "OOL": "Office of Loans",
    "ZCI": "Zenda Congress on Indexing",
    "QQQ": "Quite Quiet Quarters",
}
REFERENCE_CSV = f"""Acronym,Name,ROR,Type
RLA,{ASSOCIATION},0aaaaaa11,body
RLA,Ruritanian Lace Alliance,0bbbbbb22,body
ZC,Zenda Congress on Indexing (1999),0cccccc33,meeting
ZCI,Zenda Congress on Indexing,0dddddd44,meeting
OOL,Office of Loanz,0eeeeee55,body
QQQ,Quite Quiet Quarters,,
"""


@pytest.fixture
def run_command(run_cli):
    """A function that runs a command on a project in which all pairs but one are accepted."""

    def run_command(command, *arguments, **options):
        return run_cli(*command.split(), "p.sflink", *arguments, **options)

    Path("list.csv").write_text(
        "Acronym,Name\nUD,Undecided\n" + "\n".join(map(",".join, LONG_FORMS_BY_SHORT_FORM.items()))
    )
    run_command("import", "list.csv")
    for pair in LONG_FORMS_BY_SHORT_FORM.items():
        run_command("decide", *pair, "accept")
    return run_command


@pytest.fixture
def enable_authority(run_command, start_server):
    """A function that starts a mock authority of the given kind, enables it and returns its server."""

    def enable_authority(kind):
        server = start_server(AUTHORITY_HANDLERS[kind])
        run_command("source add", kind, "--url", server.url, "--set=rate=500")
        return server

    return enable_authority


def get_candidates(run_command, *options, **run_options):
    """Return (short forms, identifier, match level) for each row that `sflink identify` prints."""
    rows = parse_csv_output(run_command("identify", *options, **run_options).out)
    return [(row["short_forms"], row["identifier"], row["match"]) for row in rows]


def get_metadata(run_command, short_form):
    """Return what `sflink meaning` prints for the accepted long form of `short_form`."""
    return json.loads(run_command("meaning", LONG_FORMS_BY_SHORT_FORM[short_form]).out)


def add_reference(run_command):
    """Add REFERENCE_CSV to the project as a reference."""
    Path("bodies.csv").write_text(REFERENCE_CSV)
    run_command("reference add", "bodies.csv")


def test_identify_ask_without_terminal_suggests_confirm(run_cli, monkeypatch):
    def raise_no_terminal_error():
        raise OSError(6, "No such device or address")

    monkeypatch.setattr("click.getchar", raise_no_terminal_error)
    Path("list.csv").write_text("Acronym,Full name\nALA,American Library Association\n")
    Path("ours.csv").write_text("Acronym,Full name,Wikidata\nALA,American Library Association,Q463681\n")
    run_cli("import", "p.sflink", "list.csv")
    run_cli("decide", "p.sflink", "ALA", "American Library Association", "accept")
    run_cli("reference", "add", "p.sflink", "ours.csv")
    assert "use --confirm" in run_cli("identify", "p.sflink", "--ask", status=1).err


def test_identify_without_providers_fails(run_command):
    assert "nowhere to look" in run_command("identify", status=1).err


def test_identify_matches_reference_by_name_not_by_acronym(run_command):
    add_reference(run_command)
    assert get_candidates(run_command) == [
        ("OOL", "ror:0eeeeee55", "similar"),
        ("ZCI", "ror:0dddddd44", "same"),
        ("ZCI", "ror:0cccccc33", "qualified"),
    ]
    assert get_metadata(run_command, "ZCI")["identifiers"] == []


def test_identify_confirm_retains_name_and_is_single_undo_step(run_command, enable_authority):
    enable_authority("loc")
    assert get_candidates(run_command) == [
        ("OOL", "lc:n99000005", "qualified"),
        ("RLA", "lc:n99000000", "variant"),
        ("ZCI", "lc:n99000003", "same"),
    ]
    assert (
        "not among"
        in run_command("identify", "--confirm", LONG_FORMS_BY_SHORT_FORM["RLA"], "lc:n99000001", status=1).err
    )
    run_command("identify", "--confirm", LONG_FORMS_BY_SHORT_FORM["RLA"], "lc:n99000000")
    assert get_metadata(run_command, "RLA") == {
        "name": LONG_FORMS_BY_SHORT_FORM["RLA"],
        "type": "body",
        "language": None,
        "variants": [ASSOCIATION],
        "identifiers": ["lc:n99000000"],
    }
    assert [short_form for short_form, *_ in get_candidates(run_command)] == ["OOL", "ZCI"]
    run_command("undo")
    assert (
        get_metadata(run_command, "RLA")["identifiers"] == get_metadata(run_command, "RLA")["variants"] == []
    )


def test_identify_ask_confirms_record_with_single_key(run_command, enable_authority, monkeypatch):
    enable_authority("loc")
    keys = iter("x7" + "1n1")  # the first two keys are invalid, and are ignored
    monkeypatch.setattr("click.getchar", lambda: next(keys))
    run_command("identify", "--ask")
    assert [get_metadata(run_command, short_form)["type"] for short_form in ("OOL", "RLA", "ZCI")] == [
        "body",
        None,
        "meeting",
    ]


def test_identify_merges_records_of_same_entity_and_all_includes_identified_names(
    run_command, enable_authority
):
    enable_authority("wikidata")
    enable_authority("gnd")
    [row] = [row for row in parse_csv_output(run_command("identify").out) if row["short_forms"] == "ZCI"]
    assert row["origin"] == "Wikidata, GND"
    run_command("identify", "--confirm", LONG_FORMS_BY_SHORT_FORM["ZCI"], row["identifier"])
    add_reference(run_command)
    assert "ZCI" not in [short_form for short_form, *_ in get_candidates(run_command)]
    assert ("ZCI", "ror:0dddddd44", "same") in get_candidates(run_command, "--all")


def test_identify_respects_budget_caches_lookups_and_sends_only_accepted_names(run_command, enable_authority):
    server = enable_authority("gnd")
    assert "up to 4 calls to GND" in run_command("identify", "--budget", "0").err and not server.requests
    for budget, expected_call_count in ("3", 3), ("3", 4), ("3", 4):
        run_command("identify", "--budget", budget)
        assert len(server.requests) == expected_call_count
    assert "Undecided" not in "".join(map(str, server.requests))


def test_identify_reports_and_retries_failed_lookup(run_command, enable_authority, no_backoff):
    server = enable_authority("gnd")
    server.handler = lambda request: (
        MockResponse("", 500) if "Zenda" in request.target else AUTHORITY_HANDLERS["gnd"](request)
    )
    assert "1 look-up failed" in run_command("identify", status=3).err
    server.handler = AUTHORITY_HANDLERS["gnd"]
    server.requests = []
    assert ("ZCI", "gnd:9000003-1", "same") in get_candidates(run_command) and len(server.requests) == 1


def test_identify_sends_no_request_to_unapproved_service(
    run_command, enable_authority, monkeypatch, tmp_path
):
    server = enable_authority("gnd")
    monkeypatch.setenv("SFLINK_HOME", str(tmp_path / "another computer"))
    assert server.url in run_command("identify", status=1).err and not server.requests


def test_identify_confirm_replaces_identifier_of_swapped_row(run_cli):
    rows = [f"ZCI,{ASSOCIATION},0dddddd44", "RLA,Zenda Congress on Indexing,0aaaaaa11"]
    rows += [f"{letter}QQ,{letter}uite Quiet Quarters," for letter in "BCDFGHJK"]
    Path("list.csv").write_text("\n".join(["Acronym,Name,ROR", *rows]))
    Path("bodies.csv").write_text(REFERENCE_CSV)
    run_cli("import", "p.sflink", "list.csv")
    run_cli("reference", "add", "p.sflink", "bodies.csv")
    run_cli("decide", "p.sflink", "RLA", ASSOCIATION, "accept")
    assert "ror:0aaaaaa11" in run_cli("identify", "p.sflink").out
    run_cli("identify", "p.sflink", "--confirm", ASSOCIATION, "ror:0aaaaaa11")
    assert json.loads(run_cli("meaning", "p.sflink", ASSOCIATION).out)["identifiers"] == ["ror:0aaaaaa11"]


def test_manual_example_converts_short_form_list_to_marc(run_cli):
    docs_directory = Path(__file__).parents[2] / "docs"
    page = (docs_directory / "authority-records.md").read_text(encoding="utf-8")
    (commands,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    shutil.copytree(docs_directory / "examples", ".", dirs_exist_ok=True)
    for line in commands.splitlines():
        run_cli(*shlex.split(line)[1:])
    records = pymarc.MARCReader(Path("acronyms.mrc").read_bytes())
    assert [(record.get_fields("024")[1]["a"], record.fields[6].tag) for record in records] == [
        *(("ex0001", "110"), ("ex0002", "150"), ("ex0003", "111"), ("ex0004", "110"))
    ]


@pytest.mark.parametrize("is_reference", [False, True])
def test_marc_export_preserves_heading_structure_of_real_records(run_cli, shared_directory, is_reference):
    source_path = shared_directory / "data" / "authority-records" / "names.mrc"
    run_cli("import", "p.sflink", str(source_path))
    if is_reference:
        forms = parse_csv_output(run_cli("forms", "p.sflink").out)
        short_forms = [row["text"] for row in forms if row["kind"] == "short"]
        Path("bare.csv").write_text("\n".join(["Acronym", *short_forms]), encoding="utf-8")
        Path("p.sflink").unlink()
        run_cli("import", "p.sflink", "bare.csv")
        run_cli("reference", "add", "p.sflink", str(source_path))
    run_cli("link", "p.sflink")
    top_rows = [row for row in parse_csv_output(run_cli("candidates", "p.sflink").out) if row["rank"] == "1"]
    for row in top_rows:
        run_cli("decide", "p.sflink", row["short_form"], row["long_form"], "accept")
    run_cli("export", "p.sflink", "out.mrc")

    def get_heading_structure(record):
        """Return the tag, indicators and subfield codes of the record's 1XX field."""
        heading = next(field for field in record.fields if field.tag.startswith("1"))
        return heading.tag, heading.indicators, [code for code, _ in heading.subfields]

    original_records = {
        record["010"]["a"].replace(" ", ""): record for record in pymarc.MARCReader(source_path.read_bytes())
    }
    records = list(pymarc.MARCReader(Path("out.mrc").read_bytes()))
    assert len(records) > 10 and {get_heading_structure(record)[0] for record in records} == {"110", "151"}
    for record in records:
        assert get_heading_structure(record) == get_heading_structure(
            original_records[record.get_fields("024")[1]["a"]]
        )


def test_identify_does_not_treat_local_identifiers_of_different_files_as_conflicting(run_command):
    for file_name, local_id in ("a.csv", "a1"), ("b.csv", "b7"):
        text = f"Acronym,Name,Identifier,ROR\nZCI,{LONG_FORMS_BY_SHORT_FORM['ZCI']},{local_id},0dddddd44\n"
        Path(file_name).write_text(
            f"{text}OOL,{LONG_FORMS_BY_SHORT_FORM['OOL']},{local_id}0,\n", encoding="utf-8"
        )
        run_command("reference add", file_name)
    assert [short_form for short_form, *_ in get_candidates(run_command)] == ["OOL", "OOL", "ZCI"]
    for identifier in "local:a10", "local:b70":
        run_command("identify", "--all", "--confirm", LONG_FORMS_BY_SHORT_FORM["OOL"], identifier)
    assert get_metadata(run_command, "OOL")["identifiers"] == ["local:a10", "local:b70"]
