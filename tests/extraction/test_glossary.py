"""Tests of extracting a glossary from documents."""

import pytest

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD
from sflink_gui.domain.errors import CancelledError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchResult
from sflink_gui.extraction import glossary
from sflink_gui.extraction.glossary import extract_glossary
from sflink_gui.sources.local.passages import split_into_passages


def extract_from_texts(*documents):
    """Return the glossary of `documents`, each the text of one file."""
    passages = [
        SearchResult("", snippet, f"file:///{number}.txt", "")
        for number, text in enumerate(documents)
        for snippet in split_into_passages(text)
    ]
    return extract_glossary(passages, Progress())


def extract_pairs(*documents):
    """Return the (short form, long form) of each glossary entry in `documents`."""
    return [(entry.short_form, entry.long_form) for entry in extract_from_texts(*documents).entries]


def test_glossary_counts_per_meaning_and_sorts_by_usage():
    entries = extract_from_texts(
        "A digital object identifier (DOI) is free. Digital Object Identifiers (DOIs) last. Cite the DOI.",
        "Use a digital object identifier (DOI). The Book Repair Unit (BRU) has none.",
        "The Department of the Interior (DOI) runs the parks.",
    ).entries
    assert [
        (
            entry.long_form,
            entry.other_surface_forms,
            entry.definition_count,
            entry.document_count,
            entry.usage_count,
        )
        for entry in entries
    ] == [
        ("digital object identifier", ("Digital Object Identifiers",), 3, 2, 5),
        ("Department of the Interior", (), 1, 1, 5),
        ("Book Repair Unit", (), 1, 1, 1),
    ]
    for entry in entries:
        passage, *spans = entry.examples[0]
        assert [passage.snippet[slice(*span)] for span in spans] == [entry.short_form, entry.long_form]


def test_glossary_takes_recurring_phrase_before_bracket_as_long_form():
    texts = [f"{start} sodium chloride (NaCl)." for start in ("We add", "Dissolve the", "It is rich in")]
    assert extract_pairs(*texts) == [("NaCl", "sodium chloride")]
    assert extract_pairs(texts[0]) == []


def test_glossary_does_not_confirm_definition_by_copies_of_sentence():
    assert extract_pairs(*["Our branch in the north (UK) is shut."] * 4) == []


def test_glossary_counts_near_copies_of_sentence_once():
    [entry] = extract_from_texts(
        "Minutes of May. The Book Repair Unit (BRU) is shut. Tea followed.",
        "Newsletter\nThe book repair\nunit (BRU) is shut!",
        "Dear all,\n\nThe Book Repair Unit (BRU), is shut.",
    ).entries
    assert (entry.definition_count, entry.document_count, len(entry.examples)) == (1, 1, 1)


@pytest.mark.parametrize(
    ("locations", "document_count"),
    [
        ([(f"file:///a.pdf#page={number}", f"a.pdf, page {number}") for number in (1, 2, 3)], 1),
        ([("file:///a.mrc", f"a.mrc, record {number}") for number in (1, 2, 3)], 3),
        ([("file:///a.jsonl", f"a.jsonl, line {number}") for number in (1, 2, 3)], 3),
        ([(f"file:///{number}.pdf#page=1", f"{number}.pdf, page 1") for number in (1, 2, 3)], 3),
    ],
)
def test_glossary_requires_several_documents_or_records_for_high_confidence(locations, document_count):
    passages = [
        SearchResult("", f"The Book Repair Unit (BRU) met on day {day}.", url, "", location)
        for day, (url, location) in enumerate(locations)
    ]
    [entry] = extract_glossary(passages, Progress()).entries
    assert (entry.definition_count, entry.document_count, entry.confidence >= AUTO_ACCEPT_THRESHOLD) == (
        3,
        document_count,
        document_count > 1,
    )


@pytest.mark.parametrize(
    ("rare_long_form", "is_meaning"),
    [
        ("Regional Preservaton Advisory Service", False),
        ("Regional Preservation Advisory", False),
        ("Regional Publishing Advisory Service", True),
    ],
)
def test_glossary_drops_typo_or_truncation_from_single_document(rare_long_form, is_meaning):
    majority_texts = [
        f"{verb} the Regional Preservation Advisory Service (RPAS)." for verb in ("Ask", "Thank")
    ]
    assert len(extract_pairs(*majority_texts, f"See the {rare_long_form} (RPAS).")) == 1 + is_meaning


def test_glossary_merges_truncated_long_form_into_full_form():
    full_form = "Regional Preservation Advisory Service"
    assert extract_pairs("Regional Preservation Advisory (RPAS)", f"Ask the {full_form} (RPAS).") == [
        ("RPAS", full_form)
    ]


def test_glossary_takes_proper_name_before_bracket_in_two_documents_as_long_form():
    texts = [f"{verb} the Talking Book Service (TBRQX)." for verb in ("Ask", "Thank")]
    assert extract_pairs(*texts) == [("TBRQX", "Talking Book Service")]


def test_glossary_accepts_uppercase_word_only_if_initials_match():
    assert extract_pairs("Mark the target word (TARGET).") == []
    assert extract_pairs("Use the Map Access Portal (MAP).") == [("MAP", "Map Access Portal")]


def test_glossary_entry_does_not_start_on_previous_line():
    assert (
        extract_pairs(
            "TAKING\nCARE OF\nYOURSELF\nBUILDING\nYOUR\nCAREER", "url: /cash-out-loan/\ntitle: Cash-Out"
        )
        == []
    )


def test_undefined_acronyms_exclude_urls_and_forms_defined_in_other_case():
    acronyms = extract_from_texts(
        "VISIT US\nPUTTING ROOTS\nOCLC",
        "Call 1-800-ASK-LIBS, or see us at https://example.org/ABC or on YouTube.",
        "Open FORM7B.pdf for the Department of Defense (DoD). The DOD needs an E-ISSN.",
    ).undefined_acronyms
    assert {acronym.short_form for acronym in acronyms} == {"OCLC", "E-ISSN"}


def test_glossary_resolves_long_form_start_by_other_documents():
    ambiguous_text = "We then measure myeloperoxidase (MPO) activity."
    assert extract_pairs(
        ambiguous_text, "Myeloperoxidase (MPO) rose.", "It binds myeloperoxidase (MPO)."
    ) == [("MPO", "myeloperoxidase")]


def test_glossary_resolves_line_end_hyphen_by_other_documents():
    wrapped_text = "Ask for an inter-\nlibrary loan (ILL)."
    assert extract_pairs(wrapped_text, "An interlibrary van calls.") == [("ILL", "interlibrary loan")]
    assert extract_pairs(wrapped_text, "An inter-library van calls.") == [("ILL", "inter-library loan")]


@pytest.mark.parametrize("leading_word_count", range(60, 110, 7))
def test_glossary_counts_overlapping_passages_once(leading_word_count):
    (entry,) = extract_from_texts(
        "word " * leading_word_count + "the Book Repair Unit, or BRU and " + "more " * 200
    ).entries
    assert (entry.long_form, entry.definition_count, entry.usage_count) == ("Book Repair Unit", 1, 1)
    [(passage, _, span)] = entry.examples
    assert passage.snippet[slice(*span)] == entry.long_form


def test_undefined_acronyms_exclude_headings_numerals_and_names():
    acronyms = extract_from_texts(
        "SUMMARY\nIn summary, send ISBNs to OCLC or to the Book Repair Unit (BRU). See part III, by McGill.",
        "Each ISBN is checked by the BRU.",
    ).undefined_acronyms
    assert [
        (acronym.short_form, acronym.usage_count, acronym.document_count, len(acronym.examples))
        for acronym in acronyms
    ] == [
        ("ISBN", 2, 2, 2),
        ("OCLC", 1, 1, 1),
    ]


def test_glossary_counts_usage_of_lowercase_short_form():
    (entry,) = extract_from_texts("Scan at 300 dots per inch (dpi), or 600 dpi.").entries
    assert entry.usage_count == 2


def test_glossary_is_identical_in_worker_processes(monkeypatch):
    texts = [f"On day {day} the Book Repair Unit (BRU) wrote to OCLC." for day in range(12)]
    inline_glossary = extract_from_texts(*texts)
    monkeypatch.setattr(glossary, "PASSAGE_BATCH_SIZE", 2)
    assert extract_from_texts(*texts) == inline_glossary
    assert inline_glossary.entries[0].document_count == 12


def test_glossary_stops_when_cancelled():
    progress = Progress()
    progress.request_cancellation()
    with pytest.raises(CancelledError):
        extract_glossary([SearchResult("", "text", "", "")], progress)


@pytest.mark.parametrize(
    "marked_text",
    [
        'The {Office of Fair Trading} ("{OFT}" or the "Office") agrees.',
        "We use {Dewey Decimal Classification}, commonly\nabbreviated as {DDC}, here.",
        "The {National Health Service}, {NHS} for short, is large.",
        "The {British Standards Institution} – known as {BSI} – met.",
        '"{ICO}" shall mean the {Information Commissioner\'s Office}.',
        "{CPD}, which stands for {continuing professional development}, counts.",
        "{NATO}, the {North Atlantic Treaty Organization}, met.",
        "The {DPO} is the {Data Protection Officer}.",
        "The {Food and Agriculture Organization of the United Nations} ({FAO}) reports.",
        "Claim under {Teachers’ Group Health Plan Dental Care Option} ({DTGHP}) today.",
        "La {Direction régionale des affaires culturelles}, ci-après dénommée « la {DRAC} », paie.",
        "Der {Öffentliche Personennahverkehr}, kurz {ÖPNV}, fährt.",
        "Los {Estados Unidos} ({EE. UU.}) firman.",
        "La {Administración de Alimentos y Medicamentos} ({FDA}, por sus siglas en inglés) aprobó.",
        "O {Instituto Brasileiro de Geografia e Estatística} – {IBGE} – divulgou.",
        "De {Koninklijke Bibliotheek} (hierna: {KB}) bewaart.",
        "Il {Servizio bibliotecario nazionale} (di seguito {SBN}) cresce.",
        "{Российская академия наук} (далее – {РАН}) решила.",
    ],
)
def test_glossary_recognizes_definition_patterns(marked_text):
    forms = sorted((part.partition("}")[0] for part in marked_text.split("{")[1:]), key=len)
    result = extract_from_texts(marked_text.replace("{", "").replace("}", ""))
    assert [[entry.short_form, entry.long_form] for entry in result.entries] == [forms]
    assert not result.undefined_acronyms


@pytest.mark.parametrize(
    "text",
    ["Bring your papers (P45) along.", "TIP: Try it properly.", 'Sam Hill, hereinafter "Tenant", pays.'],
)
def test_glossary_ignores_text_that_only_resembles_definition(text):
    assert extract_pairs(text) == []


def test_glossary_accepts_unaligned_row_among_other_entries():
    row = "CERN\tEuropean Organization for Nuclear Research"
    other_rows = "ILL\tInterlibrary loan\nDOI\tDigital Object Identifier\nOA\tOpen access\n"
    assert tuple(row.split("\t")) in extract_pairs(other_rows + row)
    assert extract_pairs(row) == []


def test_glossary_retains_full_organization_name_if_all_documents_agree():
    texts = "Ask the Ministry of Social Affairs (SA).", "The Ministry of Social Affairs (SA) pays."
    assert extract_pairs(*texts) == [("SA", "Ministry of Social Affairs")]
    assert extract_pairs(*texts, "She studies Social Affairs (SA).") == [("SA", "Social Affairs")]


def test_undefined_acronyms_exclude_postal_addresses_and_times():
    text = "Try PO Box 4, Elm Street NW, Salem, OR 97301 or SW1A 2AA by 5 PM. The PM read it, ISO 9001 too."
    assert [
        (acronym.short_form, acronym.usage_count) for acronym in extract_from_texts(text).undefined_acronyms
    ] == [
        ("ISO", 1),
        ("PM", 1),
    ]


@pytest.mark.parametrize(
    ("prefixes", "long_form", "bracket"),
    [
        (("昨年は", "本日は", "報告は"), "国立国会図書館", "（NDL）"),
        (("昨日", "今年", "目前"), "国家数字图书馆", "(NDL)"),
        (("We ask ", "They see ", "Visit "), "Kokkai Toshokan", "（NDL）"),
    ],
)
def test_glossary_takes_recurring_name_before_full_width_bracket(prefixes, long_form, bracket):
    [meaning] = extract_from_texts(*(f"{prefix}{long_form}{bracket}。" for prefix in prefixes)).entries
    passage, _, (start, end) = meaning.examples[0]
    assert (meaning.short_form, meaning.long_form, passage.snippet[start:end]) == (
        "NDL",
        long_form,
        long_form,
    )
