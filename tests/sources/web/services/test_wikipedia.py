"""The Wikipedia source, against synthetic responses and the real MediaWiki of `.ci/servers`."""

import pytest

from tests.support.loopback_server import make_sequence_handler
from tests.support.real_servers import POPULATE_FUNCTIONS
from tests.support.source_queries import search_source


def test_search_without_cirrus_extracts_snippet_from_wikitext_in_single_request(start_mock_service):
    page = {"title": "Paris", "revisions": [{"slots": {"main": {"*": "The [[ÉNS]] is here."}}}]}
    payload = {"search": [{"title": "Paris", "snippet": ""}], "pages": {"1": page}}
    source, server = start_mock_service("wikipedia", make_sequence_handler({"query": payload}))
    assert source.limits.max_phrases == 1
    assert [result.snippet for result in search_source(source, "ÉNS")] == ["The ÉNS is here."]
    assert len(server.requests) == 1


def test_result_includes_redirect_and_decodes_entities_once(start_mock_service):
    hit = {"title": "C++ / Å?", "snippet": "&amp;lt; &lt;em&gt;", "redirecttitle": "CPP"}
    source, server = start_mock_service("wikipedia", make_sequence_handler({"query": {"search": [hit]}}))
    (result,) = search_source(source, "CPP")
    assert result.snippet == "&lt; <em> … Redirected from CPP"
    assert result.url == f"{server.url}/wiki/C%2B%2B_/_%C3%85%3F"


@pytest.mark.parametrize("form", ["ÉNS", "normale"])
def test_real_wiki_snippet_has_no_wikitext_and_matches_accents(open_web_source, form):
    page = {"title": "Schools", "text": "The '''[[Paris|École]] [[normale]]''' (''ÉNS'') trains teachers."}
    (result,) = search_source(open_web_source("wikipedia", POPULATE_FUNCTIONS["wikipedia"]([page])), form)
    assert result.snippet == "The École normale (ÉNS) trains teachers."
