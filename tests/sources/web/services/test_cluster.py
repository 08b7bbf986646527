"""Field settings and phrase variants, against the real Solr and OpenSearch of `.ci/servers`."""

import pytest

from sflink_gui.domain.errors import SourceStoppedError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.sources.web.factory import check_service, create_service
from tests.support.real_servers import POPULATE_FUNCTIONS, SOLR_FIELDS
from tests.support.source_queries import get_sorted_titles, search_source

real_clusters = pytest.mark.parametrize("real_service", ["solr", "opensearch"], indirect=True)


@pytest.mark.parametrize("kind", ["solr", "opensearch"])
def test_search_matches_dotted_and_plural_variants(kind, open_web_source):
    url = POPULATE_FUNCTIONS[kind](
        [{"title": text, "text": text, "url": ""} for text in ("the G.P.O. said", "two GPOs")]
    )
    source = open_web_source(kind, url, **(SOLR_FIELDS if kind == "solr" else {}))
    assert get_sorted_titles(search_source(source, "GPO")) == ["the G.P.O. said", "two GPOs"]


@real_clusters
@pytest.mark.parametrize("setting", ["text_field", "title_field", "url_field"])
@pytest.mark.parametrize("field_name", ["misspelt", "misspelt_t"])
def test_check_service_names_unknown_field(real_service, setting, field_name):
    with pytest.raises(UserError, match=field_name):
        check_service(
            create_service(
                real_service.kind, real_service.url, {**real_service.settings, setting: field_name}
            ),
            Progress(),
        )


@real_clusters
def test_search_stops_source_for_unknown_text_field_or_index(real_service, open_web_source):
    settings = {**real_service.settings, "text_field": "misspelt_t"}
    with pytest.raises(SourceStoppedError, match="misspelt_t"):
        search_source(open_web_source(real_service.kind, real_service.url, **settings), "ILL")
    unknown_index_url = real_service.url.replace("/test", "/none")
    with pytest.raises(SourceStoppedError, match="Check the address"):
        search_source(open_web_source(real_service.kind, unknown_index_url, **real_service.settings), "ILL")


@real_clusters
def test_title_and_url_fields_are_optional(real_service, open_web_source):
    source = open_web_source(
        real_service.kind,
        real_service.url,
        **{**real_service.settings, "title_field": "", "url_field": ""},
    )
    assert [(result.title, result.url) for result in search_source(source, "ILL")] == [("", "")] * 2
