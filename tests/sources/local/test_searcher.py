"""Searches of the local index: matching, ordering and deduplication."""

from contextlib import closing

import pytest

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query
from sflink_gui.sources.local import searcher
from sflink_gui.sources.local.index import LocalIndex
from sflink_gui.text.normalization import fold_text
from tests.support.document_builders import build_pdf
from tests.support.index_helpers import get_indexed_snippets, search_snippets, update_index, write_jsonl_texts
from tests.support.mention_cases import LONG_FORM_MENTION_CASES, SHORT_FORM_MENTION_CASES

DEFINITION = "The interlibrary loan (ILL) desk is open."


@pytest.mark.parametrize(
    ("cases", "is_short_form"), [(SHORT_FORM_MENTION_CASES, True), (LONG_FORM_MENTION_CASES, False)]
)
def test_search_returns_exactly_passages_that_mention_form(
    local_index, documents_directory, cases, is_short_form
):
    write_jsonl_texts(documents_directory / "a.jsonl", *(text for _, text, _ in cases))
    update_index(local_index, documents_directory)
    queries = [Query((Phrase(form, is_short_form),), 100) for form, _, _ in cases]
    outcomes = local_index.search_batch(queries, Progress())
    for line_number, (case, results) in enumerate(zip(cases, outcomes, strict=True), 1):
        _, text, is_mention = case
        if is_mention:  # The result may be a duplicate of `text` from another line.
            assert fold_text(text).lower() in {fold_text(result.snippet).lower() for result in results}, case
        else:
            assert f"a.jsonl, line {line_number}" not in {result.place for result in results}, case


def test_false_hits_do_not_displace_true_mentions(local_index, documents_directory):
    write_jsonl_texts(
        documents_directory / "a.jsonl",
        *(f"who uses C++, I O {number}" for number in range(300)),
        "WHO",
        "in C",
        "I/O",
    )
    update_index(local_index, documents_directory)
    assert [search_snippets(local_index, form) for form in ("WHO", "C", "I/O")] == [
        ["WHO"],
        ["in C"],
        ["I/O"],
    ]


def test_search_ranks_definitions_first_and_respects_limit(local_index, documents_directory):
    definition = "interlibrary loan (ILL)"
    mentions = [f"ILL {number} interlibrary loan" for number in range(150)]
    write_jsonl_texts(documents_directory / "a.jsonl", *mentions, definition)
    update_index(local_index, documents_directory)
    assert search_snippets(local_index, "ILL")[0] == definition
    assert search_snippets(local_index, "interlibrary loan")[0] == definition
    counts = [len(set(search_snippets(local_index, "ILL", limit=limit))) for limit in (1, 10, 100, 500)]
    assert counts == [1, 10, 100, 100]


def test_search_matches_any_or_all_phrases(local_index, documents_directory):
    write_jsonl_texts(
        documents_directory / "a.jsonl", *(f"ILL {number}" for number in range(50)), "a DOI", "DOI and ILL"
    )
    update_index(local_index, documents_directory)
    snippets = search_snippets(local_index, "ILL", "DOI")
    assert len(set(snippets)) == 10
    assert {"a DOI", "DOI and ILL"} <= set(snippets)
    assert search_snippets(local_index, "ILL", "DOI", should_match_all=True) == ["DOI and ILL"]
    assert (
        search_snippets(local_index)
        == search_snippets(local_index, "?")
        == search_snippets(local_index, "ILL", "?", should_match_all=True)
        == []
    )


def test_result_includes_file_name_and_page(local_index, documents_directory):
    (documents_directory / "policy.PDF").write_bytes(build_pdf(["Cover"], ["ILL is free."]))
    update_index(local_index, documents_directory / "policy.PDF", documents_directory)
    ((result,),) = local_index.search_batch([Query((Phrase("ILL", is_short_form=True),))], Progress())
    assert (result.source, result.place) == ("Your documents", "policy.PDF, page 2")
    assert result.url == f"{(documents_directory / 'policy.PDF').as_uri()}#page=2"


def test_title_matches_only_first_passage_of_document(local_index, documents_directory):
    (documents_directory / "ILL rules.txt").write_text(
        " ".join(f"Rule {number} applies to loans." for number in range(300))
    )
    assert update_index(local_index, documents_directory).passage_count > 10
    assert len(search_snippets(local_index, "ILL")) == 1


def test_iter_passages_preserves_order_and_replaces_unstorable_characters(
    local_index, documents_directory, monkeypatch
):
    monkeypatch.setattr(searcher, "_PAGE_SIZE", 2)
    write_jsonl_texts(documents_directory / "b.jsonl", "four")
    write_jsonl_texts(documents_directory / "a.jsonl", "one", "t\0wo", "three \ud83d")
    update_index(local_index, documents_directory)
    assert get_indexed_snippets(local_index) == ["one", "t wo", "three ?", "four"]


def test_results_are_independent_of_directory_and_duplicate_files(tmp_path):
    texts = [f"Note {number} on the interlibrary loan{' (ILL)' * (number % 7 == 0)}." for number in range(40)]
    results_per_index = []
    for name, copy_count in ("here", 1), ("there", 30):
        directory = tmp_path / name
        directory.mkdir()
        for copy_index in range(copy_count):
            write_jsonl_texts(directory / f"{name} {copy_index}.jsonl", *texts)
        with closing(LocalIndex(tmp_path / f"index {name}")) as index:
            update_index(index, directory)
            results_per_index.append(
                [search_snippets(index, "interlibrary loan", limit=limit) for limit in (3, 10, 100)]
            )
    assert results_per_index[0] == results_per_index[1]
    assert [len(set(snippets)) for snippets in results_per_index[0]] == [3, 10, 40]


def collect_result_counts(index):
    """Return the set of result counts of four searches for ILL and its long form, and of their union."""
    snippet_lists = [
        search_snippets(index, "ILL"),
        search_snippets(index, "interlibrary loan"),
        search_snippets(index, "ILL", "interlibrary loan"),
        search_snippets(index, "ILL", "interlibrary loan", should_match_all=True),
    ]
    return {*map(len, snippet_lists), len(set().union(*snippet_lists))}


@pytest.mark.parametrize(
    "template",
    [
        f"Version {{number}}\n\n{DEFINITION}",
        f"Version {{number}}\n{DEFINITION}",
        f"This is version {{number}} of the rules. {DEFINITION} It closes at {{number}}.",
        f"Version {{number}} of the ILL rules\n\n{DEFINITION}",
        f"{{marks}} Loans\n\n{DEFINITION}",
        "The interlibrary{wrap}loan (ILL) desk is open.",
    ],
)
def test_duplicate_sentences_count_once_regardless_of_context(local_index, documents_directory, template):
    for number in range(1, 6):
        (documents_directory / f"{number}.txt").write_text(
            template.format(number=number, marks="#" * number, wrap=" \n"[number % 2])
        )
    update_index(local_index, documents_directory)
    assert collect_result_counts(local_index) == {1}


@pytest.mark.parametrize(
    "template",
    [
        "The interlibrary loan (ILL) desk opens at {number}.",
        "In the year 202{number}, as the report of the committee says, the\n"
        "Interlibrary Loan (ILL) desk opened.",
        "Branch {number} has an\ninterlibrary loan (ILL) desk.",
        "ILL\n\nIt is the interlibrary loan of branch {number}.",
    ],
)
def test_sentences_differing_by_number_are_not_duplicates(local_index, documents_directory, template):
    for number in range(5):
        (documents_directory / f"{number}.txt").write_text(template.format(number=number))
    update_index(local_index, documents_directory)
    assert collect_result_counts(local_index) == {5}
