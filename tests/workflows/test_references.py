"""Tests for adding references, and the suggestions that they produce."""

import json
import zipfile
from itertools import product

import pymarc
import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD
from sflink_gui.domain.errors import CancelledError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind, Identifier, MeaningType
from sflink_gui.domain.references import build_lookup_key
from sflink_gui.domain.review import QueueFlags
from sflink_gui.sources.references import index
from sflink_gui.workflows import decisions, ranking, references
from sflink_gui.workflows.project import Project
from tests.support.projects import (
    add_csv_reference,
    get_queue_items,
    get_review_detail,
    get_statuses_by_pair,
    import_rows,
    import_unpaired_lists,
    index_texts,
    link_project,
)

NASA = "National Aeronautics and Space Administration"
ISBN = "International Standard Book Number"
WORDS = ["Archive", "Board", "Council", "Division", "Fund", "Guild"]
GENERATED_LONG_FORMS = {
    "X" + "".join(word[0] for word in words): "Xylem " + " ".join(words) for words in product(WORDS, repeat=2)
}
SKOS_TURTLE = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<http://www.wikidata.org/entity/Q42> a skos:Concept, <http://xmlns.com/foaf/0.1/Organization> ;
    skos:prefLabel "Bibliothèque nationale de France"@fr ;
    skos:altLabel "BnF"@fr, "National Library of France"@en .
"""


def get_ranked_pairs(project, short_form):
    """Rerank the project, and return the ranked pairs of `short_form`."""
    ranking.rerank_project(project, Progress())
    return [pair for pair in ranking.iter_ranked_pairs(project) if pair.short_form == short_form]


def get_metadata(project, long_form):
    """Return the metadata of the meaning named `long_form`."""
    meaning_id = project.forms.find_form(FormKind.LONG, long_form).id
    return project.forms.get_metadata([meaning_id])[meaning_id]


def add_text_reference(project, file_name, text):
    """Write `text` to `file_name` beside the project, and add it as a reference."""
    path = project.path.with_name(file_name)
    path.write_text(text, encoding="utf-8")
    return references.add_reference(project, path, Progress())


@pytest.fixture
def referenced_project(empty_project):
    """A linked project that has only short forms, and the reference common.csv."""
    import_unpaired_lists(empty_project, ["NASA", "ISBN", "ZZQ"], [])
    add_csv_reference(
        empty_project, "common.csv", [("N.A.S.A.", NASA), ("ISBN", ISBN), ("UN", "United Nations")]
    )
    link_project(empty_project)
    return empty_project


def test_short_forms_get_reference_suggestions_below_threshold_and_no_new_rows(referenced_project):
    assert {item.short_form: item.long_form for item in get_queue_items(referenced_project)} == {
        "NASA": NASA,
        "ISBN": ISBN,
        "ZZQ": "",
    }
    [pair] = get_ranked_pairs(referenced_project, "NASA")
    assert pair.origin == "common.csv"
    assert 0.5 < pair.confidence < AUTO_ACCEPT_THRESHOLD
    assert get_review_detail(referenced_project, "NASA").suggestions[0].reference_support.provider_names == [
        "common.csv"
    ]
    assert referenced_project.forms.count_forms(FormKind.LONG) == 0
    assert referenced_project.forms.count_forms(FormKind.SHORT) == 3


def test_project_stores_no_reference_path_and_retains_matches_on_another_computer(
    referenced_project, tmp_path, monkeypatch
):
    assert str(tmp_path).encode() not in referenced_project.path.read_bytes()
    monkeypatch.setenv("SFLINK_HOME", str(tmp_path / "elsewhere"))
    [reference] = references.list_references(referenced_project)
    assert (reference.name, reference.path, reference.is_enabled) == ("common.csv", None, False)
    assert get_review_detail(referenced_project, "NASA").suggestions[0].reference_support.matches[
        0
    ].record.short_forms == ("N.A.S.A.",)
    before = get_ranked_pairs(referenced_project, "NASA")
    assert "common.csv" in link_project(referenced_project).warnings[0]
    assert get_ranked_pairs(referenced_project, "NASA") == before
    references.add_reference(referenced_project, tmp_path / "common.csv", Progress())
    assert [reference.is_enabled for reference in references.list_references(referenced_project)] == [True]


def test_reference_is_available_to_next_project_after_its_file_is_deleted(referenced_project, tmp_path):
    (tmp_path / "common.csv").unlink()
    with Project.create(tmp_path / "next.sflink") as next_project:
        import_unpaired_lists(next_project, ["UN"], [])
        [reference] = references.list_references(next_project)
        assert not reference.is_enabled
        references.enable_reference(next_project, reference.key)
        link_project(next_project)
        assert get_queue_items(next_project)[0].long_form == "United Nations"
        references.delete_reference(next_project, reference.key)
        assert not references.list_references(next_project)


def test_changed_reference_file_is_reloaded_and_invalid_file_falls_back_to_stored_copy(
    referenced_project, tmp_path
):
    (tmp_path / "common.csv").write_text("Acronym,Full name\nZZQ,Zig Zag Query\n")
    link_project(referenced_project)
    assert [item.long_form for item in get_queue_items(referenced_project) if item.long_form] == [
        "Zig Zag Query"
    ]
    (tmp_path / "common.csv").write_text("")
    assert "earlier copy" in link_project(referenced_project).warnings[0]
    assert get_queue_items(referenced_project, "ZZQ")[0].long_form == "Zig Zag Query"


def test_disable_reference_removes_suggestions_and_retains_accepted_pairs(referenced_project):
    decisions.record_decision(referenced_project, "NASA", NASA, DecisionStatus.ACCEPTED)
    references.disable_reference(referenced_project, references.list_references(referenced_project)[0].key)
    link_project(referenced_project)
    assert [item.long_form for item in get_queue_items(referenced_project) if item.long_form] == [NASA]


def test_add_reference_leaves_nothing_after_cancellation_or_error(
    empty_project, tmp_path, isolated_home_directory
):
    (tmp_path / "long.csv").write_text("Acronym,Full name\n" + "AB,Alpha Beta\n" * 5000)
    progress = Progress(
        lambda report: report.stage == "Reading the reference" and progress.request_cancellation()
    )
    with pytest.raises(CancelledError):
        references.add_reference(empty_project, tmp_path / "long.csv", progress)
    with pytest.raises(UserError, match="no long forms"):
        add_csv_reference(empty_project, "bare.csv", [("ALA",), ("OCLC",)], ["Acronym"])
    with pytest.raises(UserError, match="its own reference"):
        references.add_reference(empty_project, empty_project.path, Progress())
    with pytest.raises(UserError, match="no file"):
        references.add_reference(empty_project, tmp_path / "absent.csv", Progress())
    assert not references.list_references(empty_project)
    assert not [*(isolated_home_directory / "data" / "References").iterdir()]


def test_project_reference_supplies_only_accepted_pairs(empty_project, tmp_path):
    with Project.create(tmp_path / "old.sflink") as old_project:
        rows = [("NASA", NASA, "027ka1x80"), ("ISBN", ISBN, ""), ("UN", "Unknown Name", "")]
        import_rows(old_project, rows, ["ROR"])
        decisions.record_decision(old_project, "NASA", NASA, DecisionStatus.ACCEPTED)
        decisions.record_decision(old_project, "UN", "Unknown Name", DecisionStatus.REJECTED)
    import_unpaired_lists(empty_project, ["NASA", "ISBN", "UN"], [])
    references.add_reference(empty_project, tmp_path / "old.sflink", Progress())
    link_project(empty_project)
    suggestions = [
        (pair.long_form, pair.origin, pair.identifier) for pair in ranking.iter_ranked_pairs(empty_project)
    ]
    assert suggestions == [(NASA, "old.sflink", "ror:027ka1x80")]


def test_project_reference_omits_identifiers_of_swapped_rows(empty_project, tmp_path):
    with Project.create(tmp_path / "old.sflink") as old_project:
        import_rows(old_project, [("NASA", ISBN, "027ka1x80"), ("ISBN", NASA, "0bbbbbb22")], ["ROR"])
        decisions.record_decision(old_project, "NASA", NASA, DecisionStatus.ACCEPTED)
        decisions.record_decision(old_project, "ISBN", ISBN, DecisionStatus.ACCEPTED)
    import_unpaired_lists(empty_project, ["NASA", "ISBN"], [])
    references.add_reference(empty_project, tmp_path / "old.sflink", Progress())
    link_project(empty_project)
    assert {pair.long_form: pair.identifier for pair in ranking.iter_ranked_pairs(empty_project)} == {
        NASA: "",
        ISBN: "",
    }


@pytest.mark.parametrize("max_exhaustive_entries", [0, 1000])
def test_reference_without_short_forms_is_matched_by_alignment(
    empty_project, monkeypatch, max_exhaustive_entries
):
    monkeypatch.setattr(index, "MAX_EXHAUSTIVE_ALIGNMENT_ENTRIES", max_exhaustive_entries)
    titles = {
        "J. Am. Chem. Soc.": "Journal of the American Chemical Society",
        "NEJM": "New England Journal of Medicine",
        "Biochem.": "Biochemistry",
    }
    import_unpaired_lists(empty_project, [*titles, "ISBN", "ZZQ"], [])
    other_titles = ["Journal of Applied Cosmic Studies", "Nature", "Library Trends"]
    add_csv_reference(
        empty_project, "titles.csv", [(title,) for title in (*other_titles, *titles.values())], ["Full title"]
    )
    link_project(empty_project)
    assert {
        item.short_form: item.long_form for item in get_queue_items(empty_project) if item.long_form
    } == titles
    assert all((item.confidence or 0) < AUTO_ACCEPT_THRESHOLD for item in get_queue_items(empty_project))


def test_decisions_calibrate_reference_precision_before_confidence_reaches_threshold(empty_project):
    import_unpaired_lists(empty_project, list(GENERATED_LONG_FORMS), [])
    add_csv_reference(
        empty_project,
        "theirs.csv",
        [(short_form, name.replace("Xylem", "Xenon")) for short_form, name in GENERATED_LONG_FORMS.items()],
    )
    add_csv_reference(empty_project, "ours.csv", GENERATED_LONG_FORMS.items())
    link_project(empty_project)
    *other_short_forms, last_short_form = GENERATED_LONG_FORMS
    assert get_ranked_pairs(empty_project, last_short_form)[0].origin == "theirs.csv"
    for short_form in other_short_forms[:3]:
        decisions.record_decision(
            empty_project, short_form, GENERATED_LONG_FORMS[short_form], DecisionStatus.ACCEPTED
        )
    top_pair = get_ranked_pairs(empty_project, last_short_form)[0]
    assert top_pair.origin == "ours.csv"
    assert top_pair.confidence < AUTO_ACCEPT_THRESHOLD
    for short_form in other_short_forms[3:25]:
        decisions.record_decision(
            empty_project, short_form, GENERATED_LONG_FORMS[short_form], DecisionStatus.ACCEPTED
        )
    assert get_ranked_pairs(empty_project, last_short_form)[0].confidence >= AUTO_ACCEPT_THRESHOLD
    assert QueueFlags.HIGH_CONFIDENCE in get_queue_items(empty_project, last_short_form)[0].flags
    assert get_review_detail(empty_project, last_short_form).suggestions[0].provider_precisions[
        "ours.csv", False
    ] == (
        25,
        25,
    )
    link_project(empty_project)
    assert QueueFlags.HIGH_CONFIDENCE in get_queue_items(empty_project, last_short_form)[0].flags


def test_rejecting_reference_meaning_promotes_next_meaning(empty_project):
    import_unpaired_lists(empty_project, ["RDA"], [])
    add_csv_reference(
        empty_project,
        "r.csv",
        [("RDA", "Research Data Alliance"), ("RDA", "Resource Description and Access")],
    )
    link_project(empty_project)
    first, second = get_ranked_pairs(empty_project, "RDA")
    decisions.record_decision(empty_project, "RDA", first.long_form, DecisionStatus.REJECTED)
    assert get_ranked_pairs(empty_project, "RDA")[0].confidence > second.confidence
    assert get_queue_items(empty_project)[0].long_form == second.long_form


@pytest.mark.parametrize(
    "text",
    [
        "Our Resource Description and Access training is on Monday.",
        "RDA governs the description of a resource.",
    ],
)
def test_documents_disambiguate_reference_meanings(empty_project, text):
    import_unpaired_lists(empty_project, ["RDA"], [])
    add_csv_reference(
        empty_project,
        "r.csv",
        [("RDA", "Research Data Alliance"), ("RDA", "Resource Description and Access")],
    )
    index_texts(empty_project, [text])
    link_project(empty_project)
    first, second = get_ranked_pairs(empty_project, "RDA")
    assert first.long_form == "Resource Description and Access"
    assert AUTO_ACCEPT_THRESHOLD > first.confidence > second.confidence


def test_reference_supports_imported_names_and_lowers_no_confidence(ranked_project):
    before = {
        (pair.short_form, pair.long_form): pair.confidence
        for pair in ranking.iter_ranked_pairs(ranked_project)
    }
    rows = [
        ("ISSN", "International standard serial numbers", "Q131276"),
        ("ILL", "Institut Laue-Langevin", "Q1"),
    ]
    add_csv_reference(ranked_project, "r.csv", rows, ("Acronym", "Full name", "Wikidata"))
    link_project(ranked_project)
    assert all(
        pair.confidence >= before.get((pair.short_form, pair.long_form), 0)
        for pair in ranking.iter_ranked_pairs(ranked_project)
    )
    issn = get_ranked_pairs(ranked_project, "ISSN")[0]
    assert (issn.long_form[-6:], issn.origin, issn.identifier) == ("Number", "list", "wikidata:Q131276")
    assert get_queue_items(ranked_project, "ILL")[0].long_form == "interlibrary loan"
    ranking.search_pair(ranked_project, "ISSN", issn.long_form, Progress())
    assert get_ranked_pairs(ranked_project, "ISSN")[0].identifier == issn.identifier
    decisions.record_decision(ranked_project, "DOI", "Digital Object Identifier", DecisionStatus.ACCEPTED)
    assert get_ranked_pairs(ranked_project, "ISSN")[0].confidence == pytest.approx(issn.confidence, abs=0.02)


def test_reference_homonyms_are_distinguished_and_retain_their_identifiers(empty_project):
    import_unpaired_lists(empty_project, ["MOH"], [])
    rows = [
        ("MOH", "Ministry of Health", *cells) for cells in (("Peru", "0aaaaaa11"), ("Kenya", "0bbbbbb22"))
    ]
    add_csv_reference(empty_project, "r.csv", rows, ("Acronym", "Full name", "Country", "ROR"))
    link_project(empty_project)
    decisions.record_decision(empty_project, "MOH", "Ministry of Health (Kenya)", DecisionStatus.ACCEPTED)
    assert get_metadata(empty_project, "Ministry of Health (Kenya)").identifiers == (
        Identifier("ror", "0bbbbbb22"),
    )
    link_project(empty_project)
    assert [pair.long_form[19:] for pair in get_ranked_pairs(empty_project, "MOH")] == ["(Kenya)", "(Peru)"]


def test_accepting_reference_suggestion_saves_metadata_in_same_undo_step(empty_project):
    import_unpaired_lists(empty_project, ["BNF"], [])
    add_text_reference(empty_project, "libraries.ttl", SKOS_TURTLE)
    link_project(empty_project)
    decisions.record_bulk_decision(empty_project, get_queue_items(empty_project), DecisionStatus.ACCEPTED)
    metadata = get_metadata(empty_project, "Bibliothèque nationale de France")
    assert (metadata.type, metadata.language, metadata.variants) == (
        MeaningType.BODY,
        "fr",
        ("National Library of France",),
    )
    assert metadata.identifiers == (Identifier("wikidata", "Q42"),)
    empty_project.undo_log.undo_step()
    assert not get_statuses_by_pair(empty_project)
    assert not empty_project.forms.get_meanings_by_identifier("Q42")
    assert get_queue_items(empty_project)[0].long_form == "Bibliothèque nationale de France"


def test_add_reference_reads_nlm_journal_list(empty_project):
    import_unpaired_lists(empty_project, ["Libr. Q."], [])
    record_template = (
        "-" * 56 + "\nJrId: {}\nJournalTitle: {}\nMedAbbr: {}\nISSN (Print): {}\nISSN (Online): \nNlmId: {}\n"
    )
    text = record_template.format(1, "Shelf news", "", "", "1") + record_template.format(
        2, "Library quarterly", "Libr Q", "1234-567X", "77"
    )
    assert add_text_reference(empty_project, "J_Entrez.txt", text + "-" * 56).record_count == 2
    link_project(empty_project)
    assert get_ranked_pairs(empty_project, "Libr. Q.")[0].identifier == "issn:1234-567X nlm:77"


def test_add_reference_reads_zipped_or_plain_ror_dump(empty_project, tmp_path):
    def build_ror_record(ror_number, short_form, name, status="active"):
        names = [
            {"types": ["acronym"], "value": short_form},
            {"lang": "en", "types": ["ror_display"], "value": name},
        ]
        return {
            "id": f"https://ror.org/0{ror_number:08}",
            "names": names,
            "status": status,
            "types": ["archive"],
        }

    records = [build_ror_record(number, f"F{number}", f"Filler {number}") for number in range(1500)]
    records += [
        build_ror_record(7777, "NFI", "Nordic Film Institute"),
        build_ror_record(8888, "NFI", "Not For Inclusion", "withdrawn"),
    ]
    text = json.dumps(records, indent=2)
    with zipfile.ZipFile(tmp_path / "ror.zip", "w") as archive:
        archive.writestr("v1.50-2024-07-29-ror-data.json", '[{"id": "https://ror.org/0", "name": "Old"}]')
        archive.writestr("v1.50-2024-07-29-ror-data_schema_v2.json", text)
    import_unpaired_lists(empty_project, ["NFI"], [])
    assert references.add_reference(empty_project, tmp_path / "ror.zip", Progress()).record_count == 1501
    assert add_text_reference(empty_project, "ror.json", text).record_count == 1501
    with pytest.raises(UserError, match="cut short"):
        add_text_reference(empty_project, "part.json", text[:-500])
    link_project(empty_project)
    [pair] = get_ranked_pairs(empty_project, "NFI")
    assert (pair.long_form, pair.identifier) == ("Nordic Film Institute", "ror:000007777")
    assert set(pair.origin.split("; ")) == {"ror.zip", "ror.json"}


def test_add_reference_maps_every_acronym_of_authority_file_to_its_heading(empty_project, shared_directory):
    path = shared_directory / "data" / "authority-records" / "names.mrc"
    expected = {}
    with path.open("rb") as file:
        for build_ror_record in pymarc.MARCReader(file):
            [heading] = build_ror_record.get_fields("110", "151")
            for field in build_ror_record.get_fields("410", "451"):
                text = field.subfields[-1].value.partition(" (")[0]
                if text.isupper() and " " not in text:
                    expected[build_lookup_key(text).upper()] = (
                        build_ror_record["010"]["a"].replace(" ", ""),
                        heading,
                    )
    assert len(expected) >= 15
    short_forms = [key.replace("SKOF", "SKÖF") for key in expected]
    import_unpaired_lists(empty_project, short_forms, [])
    references.add_reference(empty_project, path, Progress())
    link_project(empty_project)
    decisions.record_bulk_decision(empty_project, get_queue_items(empty_project), DecisionStatus.ACCEPTED)
    for short_form, (control_number, heading) in zip(short_forms, expected.values(), strict=True):
        [pair] = get_ranked_pairs(empty_project, short_form)
        assert (pair.identifier.split()[0], pair.status) == (f"lc:{control_number}", DecisionStatus.ACCEPTED)
        if heading.tag == "151":
            expected_type = MeaningType.PLACE
        elif "t" in heading:
            expected_type = MeaningType.TITLE
        else:
            expected_type = MeaningType.BODY
        assert get_metadata(empty_project, pair.long_form).type is expected_type
