"""Timeouts, proxies and TLS, tested through a service on loopback."""

import ctypes
import ssl
import sys
import time

import pytest
import trustme

from sflink_gui.domain.errors import SourceStoppedError
from tests.support.loopback_server import NEVER_RESPOND, make_sequence_handler
from tests.support.source_queries import search_source

EMPTY_RESPONSE = {"results": []}


def iter_endless_slow_body():
    while True:
        yield b" "
        time.sleep(0.02)


@pytest.mark.parametrize("build_response", [lambda: NEVER_RESPOND, iter_endless_slow_body])
def test_stalled_response_times_out_and_is_retried(start_mock_service, build_response):
    source, server = start_mock_service(
        "openalex", make_sequence_handler(build_response(), EMPTY_RESPONSE), timeout="0.5"
    )
    assert search_source(source, "a") == [] and len(server.requests) >= 2


def test_environment_proxy_is_used_except_for_no_proxy_hosts(
    start_server, open_web_source, no_backoff, monkeypatch
):
    proxy = start_server(make_sequence_handler(EMPTY_RESPONSE))
    direct_server = start_server(make_sequence_handler(EMPTY_RESPONSE))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert search_source(open_web_source("searxng", "http://portal.invalid"), "a") == []
    assert search_source(open_web_source("searxng", direct_server.url), "a") == []
    assert [request.target.partition("?")[0] for request in proxy.requests] == [
        "http://portal.invalid/search"
    ]
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    with pytest.raises(SourceStoppedError, match="proxy settings"):
        search_source(open_web_source("searxng", "http://portal.invalid"), "a")


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_ca_bundle_from_environment_is_trusted(
    start_server, open_web_source, monkeypatch, tmp_path, variable
):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    certificate_authority = trustme.CA()
    ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate_authority.issue_cert("127.0.0.1").configure_cert(ssl_context)
    server = start_server(make_sequence_handler(EMPTY_RESPONSE), ssl_context)
    with pytest.raises(SourceStoppedError, match="is not trusted"):
        search_source(open_web_source("openalex", server.url), "a")
    monkeypatch.setenv(variable, str(tmp_path / "ours.pem"))
    with pytest.raises(SourceStoppedError, match=f"{variable} names cannot be read"):
        search_source(open_web_source("openalex", server.url), "a")
    certificate_authority.cert_pem.write_to_path(tmp_path / "ours.pem")
    if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
        pytest.skip("Wine lacks the form of CertCreateCertificateChainEngine that truststore calls")
    assert search_source(open_web_source("openalex", server.url), "a") == []
    with pytest.raises(SourceStoppedError, match="is not trusted"):
        search_source(open_web_source("openalex", server.url.replace("127.0.0.1", "localhost")), "a")


def test_https_to_http_server_reports_scheme_mismatch(start_server, open_web_source, no_backoff):
    server = start_server(make_sequence_handler(EMPTY_RESPONSE))
    source = open_web_source("openalex", server.url.replace("http", "https"))
    with pytest.raises(SourceStoppedError, match="http or https"):
        search_source(source, "a")
