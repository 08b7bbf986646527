"""Validation of service configurations, and the cache keys of the resulting sources."""

import subprocess
import sys

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import ServiceConfig
from sflink_gui.sources.web.factory import SERVICE_KINDS, create_service, open_service


@pytest.mark.parametrize(
    ("kind", "url", "settings", "endpoint"),
    [
        ("wikipedia", "", {}, "https://en.wikipedia.org/w/api.php"),
        ("Wikipedia", "", {"language": " FR "}, "https://fr.wikipedia.org/w/api.php"),
        ("wikipedia", "https://da.m.wikipedia.org/wiki/Forside", {}, "https://da.wikipedia.org/w/api.php"),
        ("wikipedia", "https://en.wiktionary.org", {}, "https://en.wiktionary.org/w/api.php"),
        ("wikipedia", "http://a.test/staff/index.php?title=Home", {}, "http://a.test/staff/api.php"),
        ("wikipedia", "http://a.test/wiki/Home", {}, "http://a.test/w/api.php"),
        ("wikipedia", "http://a.test/wiki/", {}, "http://a.test/wiki/api.php"),
        ("searxng", "HTTPS://A.test/", {"rate": "0,5"}, "https://a.test/search"),
        ("solr", "http://a.test:8983/solr/#/books/query", {}, "http://a.test:8983/solr/books/select"),
        ("solr", "http://a.test:8983", {"core": "books"}, "http://a.test:8983/solr/books/select"),
        ("opensearch", "http://a.test/books/_search", {}, "http://a.test/books/_msearch"),
        ("opensearch", "http://[::1]:9200", {"index": "a,b*"}, "http://[::1]:9200/a,b*/_msearch"),
    ],
)
def test_create_service_resolves_endpoint_idempotently(kind, url, settings, endpoint):
    service = create_service(kind, url, settings)
    assert service.url == endpoint
    assert set(service.settings) == {setting.name for setting in SERVICE_KINDS[service.kind].settings}
    assert create_service(service.kind, service.url, service.settings) == service


@pytest.mark.parametrize(
    ("kind", "url", "settings", "message"),
    [
        ("bing", "", {}, "Choose from: wikipedia"),
        ("ror", "", {"colour": "red"}, "no setting “colour”"),
        ("ror", "", {"rate": "0"}, "must be a number"),
        ("ror", "", {"rate": "nan"}, "must be a number"),
        ("wikipedia", "", {"language": "a.test/"}, "not a language code"),
        ("wikipedia", "", {"topic": "word " * 30}, "at most 60"),
        ("searxng", "", {}, "needs the address"),
        ("searxng", "ftp://a.test", {}, "http://"),
        ("searxng", "http://a.test:port", {}, "http://"),
        ("searxng", "http://a.test/?x=hunter2", {}, "question mark"),
        ("solr", "http://a.test:8983/solr", {}, "name of a core"),
        ("solr", "http://a.test/solr/b", {"text_field": "a^2"}, "not the name of a field"),
        ("opensearch", "http://a.test", {}, "name of an index"),
        ("solr", "http://me:hunter2@a.test/solr/b", {}, "saved in the project"),
        ("solr", "http://a.test/solr/b", {"user": "me:hunter2"}, "saved in the project"),
        ("serpapi", "https://a.test/?api_key=hunter2", {}, "saved in the project"),
        ("serpapi", "", {"api_key": "hunter2"}, "saved in the project"),
    ],
)
def test_create_service_rejects_invalid_input_without_quoting_secret(kind, url, settings, message):
    with pytest.raises(UserError, match=message) as error_info:
        create_service(kind, url, settings)
    assert "hunter2" not in str(error_info.value)


def test_open_service_validates_configuration():
    with pytest.raises(UserError, match="http://"):
        open_service(ServiceConfig("ror", "file:///etc/hosts"))


def test_cache_key_depends_only_on_result_affecting_settings():
    def get_cache_key(url="", **settings):
        return open_service(create_service("wikipedia", url, settings)).cache_key

    assert get_cache_key() == get_cache_key(rate="2", contact="a@example.org", timeout="9")
    assert (
        len(
            {
                get_cache_key(),
                get_cache_key(language="fr"),
                get_cache_key(topic="law"),
                get_cache_key("http://a.test"),
            }
        )
        == 4
    )


@pytest.mark.parametrize(
    ("kind", "settings", "is_reused"),
    [
        ("ror", "{}", False),
        ("openalex", '{"topic": ""}', False),
        ("serpapi", '{"country": "", "language": "", "topic": ""}', False),
        ("searxng", '{"language": "", "topic": ""}', False),
        ("europepmc", '{"topic": ""}', True),
    ],
)
def test_cache_version_invalidates_searches_from_first_release(kind, settings, is_reused):
    released_key = f'["{kind}", "http://a.test/search", {settings}]'
    source = open_service(create_service(kind, "http://a.test/search", {}))
    assert source.cache_key.startswith(released_key[:-1])
    assert (source.cache_key == released_key) == is_reused


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Python 3.14 ignores __lazy_modules__")
def test_importing_factory_loads_no_heavy_library():
    code = (
        "import sys, sflink_gui.sources.web.factory, sflink_gui.sources.web.pages;"
        "print(*{'requests', 'keyring', 'ssl', 'chardet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
