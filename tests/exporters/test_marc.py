"""The MARCXML and binary MARC exports, checked with pymarc."""

import pymarc
import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import MarcHeadingType
from sflink_gui.domain.records import FormKind, MeaningType
from sflink_gui.workflows.sheets.form_edits import correct_form
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.export_samples import (
    GLOSSARY_LINKS,
    SAMPLE_LINKS,
    add_accepted_pair,
    export_marc_fields,
    export_marcxml_records,
    export_project_bytes,
)
from tests.support.list_files import SAMPLE_PAIRS

OFFICE_NAME = "Ruritania. Ministry of Books. Office of Loans"
OFFICE_HEADINGS = (
    "1101 $aRuritania.$bMinistry of Books.$bOffice of Loans",
    "4101 $aRuritania.$bLoans Office",
)


@pytest.mark.parametrize(
    ("heading_type", "tag_suffix", "indicators"),
    [
        (MarcHeadingType.BODY, "10", "2 "),
        (MarcHeadingType.MEETING, "11", "2 "),
        (MarcHeadingType.TITLE, "30", " 0"),
        (MarcHeadingType.TOPIC, "50", "  "),
    ],
)
def test_marcxml_record_has_heading_references_and_notes(tmp_path, heading_type, tag_suffix, indicators):
    heading_tag = f"1{tag_suffix}"
    see_from_tag = f"4{tag_suffix}"
    records = export_marcxml_records(tmp_path, build_export(SAMPLE_LINKS, heading=heading_type))
    assert len({record["001"].data for record in records}) == len(records) == 6
    record = records[1]
    leader = str(record.leader)
    fixed_data = record["008"].data
    assert (len(leader), leader[6], leader[9], leader[17]) == (24, "z", "a", "o")
    assert (len(fixed_data), fixed_data[:6], fixed_data[9], fixed_data[33]) == (40, "270102", "a", "a")
    tags = [field.tag for field in record.fields]
    assert tags[3:] == [heading_tag, see_from_tag, see_from_tag, "667", "667", "670", "670"]
    assert record[heading_tag]["a"] == SAMPLE_PAIRS[0][1]
    references = record.get_fields(see_from_tag)
    assert [field.subfields for field in references] == [[("a", "ALA")], [("a", "A.L.A.")]]
    assert {"".join(field.indicators) for field in [record[heading_tag], *references]} == {indicators}
    assert "<b>founded</b> in 1876" in record["670"]["b"]
    assert [field["a"] for field in record.get_fields("670")] == ["Wikipedia: ALA", "Library acronyms"]
    assert record["667"]["a"] == "ALA accepted by cataloguer, 2027-01-02."
    assert record["670"]["u"] == SAMPLE_LINKS[1].url
    assert pymarc.Record(record.as_marc())[heading_tag]["a"] == SAMPLE_PAIRS[0][1]


def test_mark_acronyms_option_adds_subfield_w(tmp_path):
    (record,) = export_marcxml_records(
        tmp_path, build_export([make_link(*SAMPLE_PAIRS[0])], mark_acronyms=True)
    )
    assert record["410"].subfields == [("w", "d"), ("a", "ALA")]


def test_binary_marc_has_same_fields_as_marcxml(tmp_path):
    export = build_export([*GLOSSARY_LINKS, make_link("X", "a\x1eb", snippet="c\x1dd")], mark_acronyms=True)
    binary_records = list(pymarc.MARCReader(write_export_file(tmp_path, "marc", export).read_bytes()))
    xml_records = pymarc.parse_xml_to_array(str(write_export_file(tmp_path, "marcxml", export)))
    assert [record.as_dict()["fields"] for record in binary_records] == [
        record.as_dict()["fields"] for record in xml_records
    ]
    assert {record.leader[5:12] + record.leader[17:] for record in binary_records} == {"nz  a22o  4500"}


def test_binary_marc_drops_oversized_notes_and_rejects_oversized_record(tmp_path):
    links = [make_link(f"S{number}", "one name", snippet="語" * 1000) for number in range(60)]
    links[0] = links[0]._replace(url="https://example.org/" + "x" * 10_000)
    data = write_export_file(tmp_path, "marc", build_export(links)).read_bytes()
    [record] = pymarc.MARCReader(data)
    assert int(data[:5]) == len(data) > 95_000
    assert len(record.get_fields("450")) == 60
    oversized_export = build_export(make_link(f"{number}{'S' * 1500}", "one name") for number in range(70))
    with pytest.raises(UserError, match="too long for binary MARC"):
        write_export_file(tmp_path, "marc", oversized_export)


@pytest.mark.parametrize("format_name", ["marc", "marcxml"])
def test_heading_option_applies_only_to_untyped_meanings(empty_project, format_name):
    add_accepted_pair(empty_project, "A", "Body", MeaningType.BODY, variants=("Old Body", "a"))
    add_accepted_pair(empty_project, "B", "Meeting", MeaningType.MEETING)
    add_accepted_pair(empty_project, "C", "Place", MeaningType.PLACE)
    add_accepted_pair(empty_project, "D", "Doe, Jo", MeaningType.PERSON)
    add_accepted_pair(empty_project, "E", "Topic", MeaningType.TOPIC)
    add_accepted_pair(empty_project, "F", "Untyped")
    assert export_marc_fields(
        empty_project, "1", "4", format_name=format_name, heading=MarcHeadingType.TITLE
    ) == [
        *(r"110  2\$aBody", r"410  2\$aA", r"410  2\$aOld Body", r"111  2\$aMeeting", r"411  2\$aB"),
        *(r"151  \\$aPlace", r"451  \\$aC", r"100  1\$aDoe, Jo", r"400  0\$aD"),
        *(r"150  \\$aTopic", r"450  \\$aE", r"130  \0$aUntyped", r"430  \0$aF"),
    ]
    assert {len(field) for field in export_marc_fields(empty_project, "008", format_name=format_name)} == {
        len("008  ") + 40
    }


def test_imported_heading_is_reused_until_name_changes(empty_project):
    add_accepted_pair(
        empty_project,
        "OL",
        OFFICE_NAME,
        MeaningType.BODY,
        headings=OFFICE_HEADINGS,
        variants=("Ruritania. Loans Office",),
    )
    add_accepted_pair(
        empty_project,
        "PA",
        "Ruritania. Print Act",
        MeaningType.TITLE,
        headings=["11010$aRuritania.$tPrint Act"],
    )
    assert export_marc_fields(empty_project, "1", "4") == [
        r"110  1\$aRuritania.$bMinistry of Books.$bOffice of Loans",
        *(r"410  2\$aOL", r"410  1\$aRuritania.$bLoans Office"),
        *("110  10$aRuritania.$tPrint Act", r"430  \0$aPA"),
    ]
    correct_form(empty_project, empty_project.forms.find_form(FormKind.LONG, OFFICE_NAME), "Office of Loans")
    assert export_marc_fields(empty_project, "1")[0] == r"110  2\$aOffice of Loans"


def test_identifiers_are_in_024_and_organization_in_003_and_040(empty_project):
    add_accepted_pair(
        empty_project, "A", "Body", None, ["lc:n 50064518", "ror:05dxps055", "local:77", "ror:12"]
    )
    assert export_marc_fields(empty_project, "003", "01", "02", "03", "04")[1:] == [
        r"024  7\$an50064518$2lccn$0http://id.loc.gov/authorities/names/n50064518",
        r"024  7\$a05dxps055$2ror$1https://ror.org/05dxps055",
        *(r"024  8\$a77", r"024  8\$a12$qror"),
    ]
    assert export_marc_fields(empty_project, "003", "040", organisation="DE-101") == [
        "003  DE-101",
        r"040  \\$aDE-101$cDE-101",
    ]
    with pytest.raises(UserError, match="MARC code"):
        export_project_bytes(empty_project, "marc", organisation="My library")


@pytest.mark.parametrize("format_name", ["marc", "marcxml"])
def test_issn_is_in_022(empty_project, format_name):
    add_accepted_pair(empty_project, "N", "Nature", None, ["wikidata:Q180445", "issn:0028-0836"])
    issn_field, *other_fields = export_marc_fields(empty_project, "02", format_name=format_name)
    assert issn_field == r"022  \\$a0028-0836$0https://issn.org/resource/ISSN/0028-0836"
    assert [field[:3] for field in other_fields] == ["024", "024"]
