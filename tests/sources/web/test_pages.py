"""Download of full pages. Every address here is fictitious: connections are diverted to a loopback server."""

import itertools
import socket
import threading

import pytest

from sflink_gui.domain.errors import CancelledError, SearchFailedError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import PartialResults
from sflink_gui.sources.web import pages, transport
from sflink_gui.sources.web.pages import FullPageSource
from tests.support.loopback_server import DROP_CONNECTION, NEVER_RESPOND, MockResponse, make_sequence_handler
from tests.support.source_queries import search_source

PUBLIC_ADDRESS = "93.184.216.34"
PAGE_HTML = (
    "<head><title>T</title></head><script>x</script><p>ILL is <b>interlibrary</b> loan.</p><p>More.</p>"
)
PAGE_TEXT = "ILL is interlibrary loan.\nMore."
SNIPPET = "ILL snippet"
PRIVATE_ADDRESSES = [
    "127.0.0.1",
    "10.1.2.3",
    "192.168.0.9",
    "169.254.7.7",
    "100.64.0.1",
    "0.0.0.0",
    "::1",
    "fd00::1",
]
IPV6_EMBEDDED_PRIVATE_ADDRESSES = ["::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::1"]


def make_redirect(url):
    return MockResponse("", 302, {"Location": url})


@pytest.fixture
def site_server(start_server, fake_dns, monkeypatch):
    """One server for all sites, with `responses` by path, which records the `connected_addresses`."""
    server = start_server(lambda request: server.responses.get(request.path, MockResponse("", 404)))
    server.responses = {"/page": PAGE_HTML}
    server.connected_addresses = []

    def connect_to_loopback(address, timeout):
        server.connected_addresses.append(address[0])
        return socket.create_connection(server.server_address, timeout)

    monkeypatch.setattr(transport, "create_connection", connect_to_loopback)
    monkeypatch.setattr(pages, "MIN_PAGE_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(pages, "_THROTTLE_COOLDOWN_SECONDS", 0.05)
    fake_dns["site.test"] = [PUBLIC_ADDRESS]
    fake_dns["other.test"] = [PUBLIC_ADDRESS]
    return server


@pytest.fixture
def fetch_snippets(start_mock_service, site_server):
    """A function that returns FullPageSource's snippets when a public service links to the given URLs."""

    def search_urls(*urls, progress=None):
        results = [{"title": "T", "content": SNIPPET, "url": url} for url in urls]
        source, _ = start_mock_service("searxng", make_sequence_handler({"results": results}))
        return [result.snippet for result in search_source(FullPageSource(source), "ILL", progress=progress)]

    return search_urls


def get_requested_paths(site_server):
    return [request.path for request in site_server.requests]


def test_page_text_replaces_snippet(fetch_snippets, site_server):
    site_server.responses["/old"] = make_redirect("http://other.test/page")
    assert fetch_snippets("http://site.test/page", "http://site.test/old", "ftp://site.test/") == [
        PAGE_TEXT,
        PAGE_TEXT,
        SNIPPET,
    ]


def test_parser_timeout_retains_snippet(fetch_snippets, site_server, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_TIMEOUT_SECONDS", 1)
    site_server.responses["/deep"] = MockResponse("<div>" * 390_000 + "ILL")
    site_server.responses["/long"] = MockResponse("<p></p>" * 6_000 + "ILL")
    assert fetch_snippets("http://site.test/deep", "http://site.test/long") == [SNIPPET, "ILL"]


def test_page_with_few_control_characters_is_read(fetch_snippets, site_server):
    text = "ILL is the interlibrary loan of a bibliothèque"
    site_server.responses["/page"] = MockResponse(
        f"\0{text}".encode(), 200, {"Content-Type": "text/plain; charset=utf-8"}
    )
    assert fetch_snippets("http://site.test/page") == [text]


def test_full_page_source_has_distinct_cache_key_and_propagates_failures(start_mock_service):
    source, _ = start_mock_service("wikipedia", make_sequence_handler(MockResponse("", 400)))
    page_source = FullPageSource(source)
    # The second key is that of release 0.1.0, which misread some pages.
    assert page_source.cache_key not in (source.cache_key, f"{source.cache_key} pages")
    assert page_source.limits.max_results == 10
    assert isinstance(search_source(page_source, "ILL"), SearchFailedError)


def test_page_is_fetched_once_per_job_after_crawl_delay(start_mock_service, site_server):
    site_server.responses["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.2"
    source, _ = start_mock_service(
        "searxng", make_sequence_handler({"results": [{"url": "http://site.test/page"}]})
    )
    page_source = FullPageSource(source)
    progress = Progress()
    assert search_source(page_source, "ILL", progress=progress) == search_source(
        page_source, "loan", progress=progress
    )
    assert (
        get_requested_paths(site_server) == ["/robots.txt", "/page"]
        and site_server.request_intervals_seconds[0] >= 0.2
    )


@pytest.mark.parametrize(
    "response",
    [
        MockResponse("ILL", 404),
        MockResponse("ILL", 500),
        MockResponse("ILL", 429, {"Retry-After": 3600}),
        MockResponse("%PDF ILL", headers={"Content-Type": "application/pdf"}),
        bytes(range(256)),
        MockResponse(bytes(range(256)), headers={"Content-Type": "text/html; charset=utf-8"}),
        make_redirect("/page"),
        make_redirect("file:///etc/hosts"),
        make_redirect("http://[broken"),
        DROP_CONNECTION,
        NEVER_RESPOND,
    ],
)
def test_unavailable_page_retains_snippet(fetch_snippets, site_server, monkeypatch, response):
    monkeypatch.setattr(pages, "PAGE_TIMEOUT_SECONDS", 0.5)
    site_server.responses["/page"] = response
    assert fetch_snippets("http://site.test/page", "http://unknown.test/") == [SNIPPET, SNIPPET]


@pytest.mark.parametrize("path", ["/page", "/robots.txt"])
@pytest.mark.parametrize(
    ("response", "is_transient"),
    [(MockResponse("", 503), True), (DROP_CONNECTION, True), (MockResponse("", 404), False)],
)
def test_transient_failure_gives_partial_results_and_is_not_cached(
    start_mock_service, site_server, path, response, is_transient
):
    source, _ = start_mock_service(
        "searxng", make_sequence_handler({"results": [{"url": "http://site.test/page"}]})
    )
    page_source = FullPageSource(source)
    progress = Progress()
    site_server.responses[path] = response
    assert isinstance(search_source(page_source, "ILL", progress=progress), PartialResults) == is_transient
    site_server.responses = {"/page": PAGE_HTML}
    retried_results = search_source(page_source, "ILL", progress=progress)
    assert not isinstance(retried_results, PartialResults) and (
        retried_results[0].snippet == PAGE_TEXT or not is_transient
    )


@pytest.mark.parametrize(
    ("response", "request_count"),
    [(MockResponse("", 500), 4), (DROP_CONNECTION, 4), (MockResponse("", 429, {"Retry-After": 11}), 1)],
)
def test_site_is_skipped_after_repeated_failures_or_long_retry_after(
    fetch_snippets, site_server, response, request_count
):
    urls = [f"http://site.test/{number}" for number in range(6)]
    site_server.responses |= {f"/{number}": response for number in range(6)}
    assert fetch_snippets(*urls, "http://other.test/page") == [SNIPPET] * 6 + [PAGE_TEXT]
    assert sum(path[1:].isdigit() for path in get_requested_paths(site_server)) == request_count


def test_page_is_retried_after_retry_after(fetch_snippets, site_server):
    site_server.handler = make_sequence_handler(
        MockResponse("", 404), MockResponse("", 429, {"Retry-After": 0.3}), PAGE_HTML
    )
    assert (
        fetch_snippets("http://site.test/page") == [PAGE_TEXT]
        and site_server.request_intervals_seconds[1] >= 0.3
    )


def test_endless_page_is_truncated_and_appended_to_snippet(fetch_snippets, site_server):
    site_server.responses["/page"] = itertools.repeat(b"<p>" + b"word " * 9000)
    (text,) = fetch_snippets("http://site.test/page")
    assert text.startswith(f"{SNIPPET}\nword word") and len(text) < pages.MAX_PAGE_CHARACTERS + 20


@pytest.mark.parametrize("content_type", ["text/html", "text/html; charset=windows-1252"])
def test_page_in_legacy_encoding_is_decoded(fetch_snippets, site_server, content_type):
    body = '<meta charset="windows-1252"><p>ILL: prêt entre bibliothèques'.encode("cp1252")
    site_server.responses["/page"] = MockResponse(body, headers={"Content-Type": content_type})
    assert fetch_snippets("http://site.test/page") == ["ILL: prêt entre bibliothèques"]


@pytest.mark.parametrize("media_type", ["text/html", "text/plain"])
@pytest.mark.parametrize(
    ("text", "encoding", "charset"),
    [
        ("Łódź, Śląsk", "iso8859-2", "ISO-8859-2"),
        ("ГОСТ", "iso8859-5", '"iso-8859-5"'),
        ("École", "mac-roman", "x-mac-roman"),
        ("РАН", "cp866", "IBM866"),
        ("€ œ", "iso8859-15", "iso-8859-15"),
        ("l’œuvre – é", "cp1252", "iso-8859-1"),
        *[("Łódź", bom_encoding, "iso-8859-2") for bom_encoding in ("utf-8-sig", "utf-16")],
        *[("Łódź", "utf-8", unknown_charset) for unknown_charset in ("", "none", "hex", "punycode", "é")],
    ],
)
def test_header_charset_applies_unless_bom_overrides_it(
    fetch_snippets, site_server, media_type, text, encoding, charset
):
    site_server.responses["/page"] = MockResponse(
        f"ILL {text}".encode(encoding), 200, {"Content-Type": f"{media_type}; Charset={charset}"}
    )
    assert fetch_snippets("http://site.test/page") == [f"ILL {text}"]


@pytest.mark.parametrize(("header", "meta"), [("; charset=iso-8859-2", "iso-8859-5"), ("", "iso-8859-2")])
def test_meta_charset_applies_if_header_has_none(fetch_snippets, site_server, header, meta):
    body = f'<meta charset="{meta}"><p>ILL Łódź'.encode("iso8859-2")
    site_server.responses["/page"] = MockResponse(body, headers={"Content-Type": f"text/html{header}"})
    assert fetch_snippets("http://site.test/page") == ["ILL Łódź"]


@pytest.mark.parametrize(
    "robots",
    [
        "User-agent: *\nDisallow: /p*e$",
        "User-agent: sflink\nDisallow: /pa",
        MockResponse("", 503),
        DROP_CONNECTION,
    ],
)
def test_robots_txt_is_obeyed_after_redirect(fetch_snippets, site_server, robots):
    site_server.responses |= {"/robots.txt": robots, "/old": make_redirect("http://other.test/page")}
    assert fetch_snippets("http://site.test/page", "http://site.test/old") == [SNIPPET, SNIPPET]
    assert "/page" not in get_requested_paths(site_server)


@pytest.mark.parametrize("address", PRIVATE_ADDRESSES + IPV6_EMBEDDED_PRIVATE_ADDRESSES)
def test_public_service_cannot_link_to_private_address(fetch_snippets, site_server, fake_dns, address):
    direct_url = f"http://[{address}]/page" if ":" in address else f"http://{address}/page"
    fake_dns["inside.test"] = [PUBLIC_ADDRESS, address]
    site_server.responses |= {"/a": make_redirect(direct_url), "/b": make_redirect("http://inside.test/page")}
    assert (
        fetch_snippets(direct_url, "http://inside.test/page", "http://site.test/a", "http://site.test/b")
        == [SNIPPET] * 4
    )
    assert set(site_server.connected_addresses) == {PUBLIC_ADDRESS} and "/page" not in get_requested_paths(
        site_server
    )


def test_dns_rebinding_to_private_address_is_blocked(fetch_snippets, site_server, fake_dns):
    def rebind_hostname(request):
        fake_dns["site.test"] = ["10.1.2.3"]
        return MockResponse("", 404)

    site_server.handler = rebind_hostname
    assert fetch_snippets("http://site.test/page") == [SNIPPET]
    assert site_server.connected_addresses == [PUBLIC_ADDRESS]


def test_private_address_is_not_requested_through_proxy(fetch_snippets, site_server, fake_dns, monkeypatch):
    fake_dns["inside.test"] = ["10.1.2.3"]
    monkeypatch.setenv("http_proxy", site_server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert fetch_snippets("http://site.test/page", "http://inside.test/page") == [PAGE_TEXT, SNIPPET]
    assert {request.headers["Host"] for request in site_server.requests} == {"site.test"}


@pytest.mark.parametrize(
    ("cluster_address", "expected"), [("10.0.0.5", PAGE_TEXT), (PUBLIC_ADDRESS, SNIPPET)]
)
def test_only_private_cluster_may_link_to_private_address(
    start_mock_service, site_server, fake_dns, cluster_address, expected
):
    documents = [
        {"id": host, "text": "x", "url": f"http://{host}/page"} for host in ("10.1.2.3", "169.254.7.7")
    ]
    highlights = {document["id"]: {"text": [SNIPPET]} for document in documents}
    source, _ = start_mock_service(
        "solr", make_sequence_handler({"response": {"docs": documents}, "highlighting": highlights})
    )
    # This connection stays open, so the next DNS lookup only classifies the cluster as private or public.
    search_source(source, "ILL")
    fake_dns["127.0.0.1"] = [cluster_address]
    site_server.server_address = ("localhost", site_server.server_port)
    assert [result.snippet for result in search_source(FullPageSource(source), "ILL")] == [expected, SNIPPET]
    assert "169.254.7.7" not in site_server.connected_addresses
    assert not any("Authorization" in request.headers for request in site_server.requests)


def test_cancel_interrupts_stalled_download(fetch_snippets, site_server):
    progress = Progress()

    def cancel_without_responding(request):
        threading.Timer(0.05, progress.request_cancellation).start()
        return NEVER_RESPOND

    site_server.handler = cancel_without_responding
    with pytest.raises(CancelledError):
        fetch_snippets("http://site.test/page", progress=progress)
    assert len(site_server.requests) == 1


@pytest.mark.parametrize("real_service", ["wikipedia"], indirect=True)
def test_full_page_source_downloads_pages_of_real_private_wiki(real_service, open_web_source):
    source = open_web_source(real_service.kind, real_service.url)
    (result,) = search_source(source, "ILL", "front desk", should_match_all=True)
    (page_result,) = search_source(FullPageSource(source), "ILL", "front desk", should_match_all=True)
    assert result.snippet in page_result.snippet
    assert len(page_result.snippet) > len(result.snippet)
