"""Tests of finding and verifying definitions in a passage."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sflink_gui.extraction.definitions import find_definitions, has_credible_definition, is_definition
from sflink_gui.extraction.mentions import MentionFinder


def is_pair_defined(text, short_form="ILL", long_form="interlibrary loan"):
    """Return whether `text`, which mentions both forms, defines the pair."""
    mentions = MentionFinder([short_form], [long_form]).find_mentions(text)
    return has_credible_definition(
        text, mentions.short_form_spans[short_form], mentions.long_form_spans[long_form]
    )


@pytest.mark.parametrize(
    "text",
    [
        "interlibrary loan (ILL)",
        "interlibrary loan [ILL]",
        "ILL (interlibrary loan)",
        "ILL is slow, but interlibrary loans (I.L.L.) are free",
        "“interlibrary loan” (hereafter “ILL”)",
        "interlibrary loan (ILL; see below)",
        "interlibrary loan (ILL 2019)",
        "Interlibrary Loan. (NASDAQ: ILL)",
        "interlibrary loan (ILL.O)",
        "Interlibrary Loan Inc.'s <ILL> shares",
        "interlibrary loan (French: prêt entre bibliothèques, ILL)",
        "interlibrary loan, or ILL, is free",
        "interlibrary loan - ILL",
        "ILL stands for interlibrary loan",
        "ILL står for interlibrary loan",
        "ILL'19: the Interlibrary Loan",
        "ILL = interlibrary loan",
        "Fernleihe (interlibrary loan, ILL)",
        "interlibrary loan, hereafter ILL, is free",
        "Abbreviations: ILL, interlibrary loan; OPAC, catalogue",
        "| ILL | interlibrary loan |",
        "Terms\nILL\ninterlibrary loan\nOPAC",
        "Interlibrary loan\nILL",
    ],
)
def test_has_credible_definition_accepts_definition_patterns(text):
    assert is_pair_defined(text)


@pytest.mark.parametrize(
    "text",
    [
        "interlibrary loan and ILL",
        "interlibrary loan (ILL staff only)",
        "ILL (interlibrary loan fees apply)",
        "(ILL), interlibrary loan",
        "We offer ILL, interlibrary loan; and more",
        "We count ILL interlibrary loan",
        "interlibrary loan desk (ILL)",
        "interlibrary loan (see OCLC, ILL)",
        "IL: interlibrary loan - ILL: something else",
    ],
)
def test_has_credible_definition_rejects_mere_adjacency(text):
    assert not is_pair_defined(text)


@pytest.mark.parametrize(
    ("text", "short_form", "long_form"),
    [
        ("国立国会図書館（NDL）は", "NDL", "国立国会図書館"),
        ("Extensible Markup Language (XML)", "XML", "Extensible Markup Language"),
        ("World Wide Web Consortium (W3C)", "W3C", "World Wide Web Consortium"),
        ("Apple Inc. (NASDAQ:AAPL) rose", "AAPL", "Apple Inc."),
    ],
)
def test_has_credible_definition_does_not_require_alignment(text, short_form, long_form):
    assert is_pair_defined(text, short_form, long_form)


@pytest.mark.parametrize(
    ("prefix", "long_form", "suffix", "short_form"),
    [
        ("at the ", "Arts and Sciences Library", " (ASL)", "ASL"),
        ("ILL (", "interlibrary loan", ")", "ILL"),
        ("ask for an ", "interlibrary loan", " [ILL]", "ILL"),
        ("beads of ", "poly(methyl methacrylate)", " (PMMA)", "PMMA"),
        ("in the ", "Extensible Markup Language", " (XML)", "XML"),
        ("by the ", "World Wide Web Consortium", " (W3C)", "W3C"),
        ("😀 the ", "Government Printing Office", " (G.P.O.)", "G.P.O."),
        ("after ", "in vitro fertilisation", " (IVF)", "IVF"),
        ("our ", "research and development", " (R&D)", "R&D"),
        ("selon l'", "Organisation des Nations unies", " (ONU)", "ONU"),
        ("die ", "Österreichische Nationalbibliothek", " (ÖNB)", "ÖNB"),
        ("at the ", "Technical University of Denmark", " (DTU)", "DTU"),
        ("the 4th ", "International Workshop on Web and Databases", " (WebDB 2001)", "WebDB"),
        ("shares of ", "International Business Machines", " (NYSE: IBM)", "IBM"),
        ("the ", "Joint Storage Facility", " (the “JSF”)", "JSF"),
        ("The ", "Book Repair Unit", " (hereinafter referred to as BRU)", "BRU"),
        ("le ", "Fonds de solidarité pour le logement", " (ci-après dénommé « FSL »)", "FSL"),
        ("el ", "Instituto Nacional de Estadística", " (en adelante, INE)", "INE"),
        ("under the ", "Public Records Act 1998", ' ("PRA 1998")', "PRA 1998"),
        ("says the ", "World Health Organization", " (WHO, 2004)", "WHO"),
        ("the ", "American Library Association", "’s (ALA’s) code", "ALA"),
        ("die Fernleihe (", "interlibrary loan", ", ILL)", "ILL"),
        ("an ", "online public access catalog", ", or OPAC, lists them", "OPAC"),
        ("Note. HS = ", "Host State", ". See Table 4", "HS"),
        ("*[ILL]: ", "interlibrary loan", "\n", "ILL"),
        ("| OPAC | ", "online public access catalog", " |", "OPAC"),
        ("OPAC\t", "online public access catalog", "\tsince 1985", "OPAC"),
        ("", "River Valley Library System", "\nRVLS", "RVLS"),
        ("scanned at 300 ", "dots per inch", " (dpi)", "dpi"),
        ("loss of ", "connexin 32", " (Cx32)", "Cx32"),
        ("made by ", "polymerase II", " (Pol II)", "Pol II"),
        ("against ", "2,4-dinitrophenol", " (DNP)", "DNP"),
        ("the ", "cell adhesion molecule L1", " (L1CAM)", "L1CAM"),
        ("из ", "Российской государственной библиотеки", " (РГБ)", "РГБ"),
        ("本学では", "Online Public Access Catalog", "（OPAC）を使う", "OPAC"),
        ("図書館のOPAC（", "Online Public Access Catalog", "）を使う", "OPAC"),
        ("联机目录（", "Online Public Access Catalog", "，OPAC）是", "OPAC"),
        ("an ", "interlibrary loan", "\u3000［ILL］", "ILL"),
        ("MARC stands for ", "machine-readable cataloging", " and is old.", "MARC"),
    ],
)
def test_find_definitions_returns_complete_long_form(prefix, long_form, suffix, short_form):
    text = prefix + long_form + suffix
    (definition,) = find_definitions(text)
    assert (definition.short_form, definition.long_form) == (short_form, long_form)
    assert (text[slice(*definition.short_span)], text[slice(*definition.long_span)]) == (
        short_form,
        long_form,
    )


@pytest.mark.parametrize(
    ("text", "short_form", "long_form"),
    [
        ("two academic research\nlibraries (ARLs)", "ARL", "academic research libraries"),
        ("principal component analyses (PCAs)", "PCA", "principal component analyses"),
        ("an interli-\nbrary loan (ILL)", "ILL", "interlibrary loan"),
        ("by demand-\ndriven acquisition (DDA)", "DDA", "demand-driven acquisition"),
        ("for short- and long-term care (SLTC)", "SLTC", "short- and long-term care"),
    ],
)
def test_find_definitions_joins_wrapped_lines_and_preserves_inflection(text, short_form, long_form):
    assert [(definition.short_form, definition.long_form) for definition in find_definitions(text)] == [
        (short_form, long_form)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Abbreviations: ILL, interlibrary loan; BRU, Book Repair Unit.",
        "ILL = interlibrary loan BRU = Book Repair Unit",
        "ILL: interlibrary loan, BRU: Book Repair Unit",
        "ILL - interlibrary loan\nBRU - Book Repair Unit",
        "Terms\nILL interlibrary loan\nBRU Book Repair Unit",
        "Terms\nILL\ninterlibrary loan\nBRU\nBook Repair Unit\n",
        "interlibrary loan\tILL\nBook Repair Unit\tBRU",
    ],
)
def test_find_definitions_returns_every_glossary_entry_consistently_with_is_definition(text):
    definitions = find_definitions(text)
    assert [(definition.short_form, definition.long_form) for definition in definitions] == [
        ("ILL", "interlibrary loan"),
        ("BRU", "Book Repair Unit"),
    ]
    assert all(is_definition(text, definition.short_span, definition.long_span) for definition in definitions)


def test_find_definitions_gives_initials_more_confidence_than_inner_letters():
    by_initials, by_inner_letters = find_definitions(
        "the Book Repair Unit (BRU) and an electroencephalogram (EEG)"
    )
    assert 1 >= by_initials.confidence > by_inner_letters.confidence > 0.5


@pytest.mark.parametrize(
    "text",
    [
        "main hall (Miller, 2004)",
        "RESULTS: Readers used the library less than students did.",
        "several formats (PDF, HTML, XML)",
        "a survey of readers (n = 40)",
        "the reading room (UK)",
        "It is a. Book shelf (see above)",
        "Request for Comments [RFC2119]",
        "(ABC)",
    ],
)
def test_find_definitions_ignores_other_brackets(text):
    assert find_definitions(text) == []


@given(
    st.lists(
        st.sampled_from([*"()[] .-&3é\n=:,|\t\u0301", "AB", "A3", "a", "bee", "ant ", " stands for "])
    ).map("".join)
)
def test_find_definitions_returns_disjoint_spans_within_text(text):
    for definition in find_definitions(f"{text} ant bee (AB)"):
        first, second = sorted([definition.short_span, definition.long_span])
        assert 0 <= first[0] < first[1] <= second[0] < second[1] <= len(text) + 13


def test_find_definitions_handles_many_empty_rows_quickly():
    text = "We offer interlibrary loan (ILL).\n" + ("\t" * 20 + "\n") * 1_000
    assert [(definition.short_form, definition.long_form) for definition in find_definitions(text)] == [
        ("ILL", "interlibrary loan")
    ]
