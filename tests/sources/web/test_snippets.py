"""Ordering of results and extraction of snippets, tested through a service. The responses are synthetic."""

from tests.support.loopback_server import make_sequence_handler
from tests.support.source_queries import search_source


def test_results_matching_short_form_case_come_first(start_mock_service):
    hits = [{"title": f"Song {number}", "snippet": "who gave it to us"} for number in range(20)]
    source, _ = start_mock_service(
        "wikipedia", make_sequence_handler({"query": {"search": [*hits, {"title": "WHO"}]}})
    )
    results = search_source(source, "WHO")
    assert (len(results), results[0].title) == (10, "WHO")


def test_frequent_phrase_does_not_displace_rare_phrase(start_mock_service):
    hits = [{"title": f"ILL {number}"} for number in range(20)] + [{"title": "DOI"}]
    source, _ = start_mock_service("wikipedia", make_sequence_handler({"query": {"search": hits}}))
    assert [result.title for result in search_source(source, "ILL", "DOI", limit=3)] == [
        "ILL 0",
        "DOI",
        "ILL 1",
    ]


def test_abstract_is_reduced_to_fragments_around_phrases(start_mock_service):
    filler = "word " * 200
    article = {
        "source": "MED",
        "id": "1",
        "abstractText": f"{filler}H<sub>2</sub>S gas {filler}an ILL {filler}",
    }
    source, _ = start_mock_service(
        "europepmc", make_sequence_handler({"hitCount": 1, "resultList": {"result": [article]}})
    )
    first_fragment, second_fragment = search_source(source, "H2S", "ILL")[0].snippet.split(" … ")
    assert (
        "word H2S gas" in first_fragment
        and "an ILL word" in second_fragment
        and len(first_fragment + second_fragment) < 900
    )
