"""Fixtures for tests of web services, and the guard that confines every test to loopback."""

import ipaddress
import os
import socket

import keyring
import pytest
from keyring.backend import KeyringBackend

from sflink_gui.sources.web.factory import create_service, open_service
from sflink_gui.sources.web.rate_limit import get_rate_limiter
from tests.support.loopback_server import LoopbackServer
from tests.support.mock_services import MOCK_DOCUMENTS
from tests.support.real_servers import POPULATE_FUNCTIONS, SOLR_FIELDS
from tests.support.source_queries import FAKE_API_KEY


@pytest.fixture(autouse=True)
def fake_dns(monkeypatch):
    """A dict of IP addresses by host name that replaces DNS. A connection beyond loopback fails the test."""
    addresses_by_host = {"localhost": ["127.0.0.1"]}
    blocked_addresses = []
    real_connect = socket.socket.connect

    def resolve_host(host, port, *arguments, **options):
        try:
            addresses = addresses_by_host.get(host) or [str(ipaddress.ip_address(host))]
        except ValueError:
            raise socket.gaierror(socket.EAI_NONAME, "not known") from None
        families = [socket.AF_INET6 if ":" in address else socket.AF_INET for address in addresses]
        return [
            (family, socket.SOCK_STREAM, 6, "", (address, port))
            for family, address in zip(families, addresses, strict=True)
        ]

    def connect_to_loopback(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6) and address[0] != "127.0.0.1":
            blocked_addresses.append(address)
            raise ConnectionRefusedError
        real_connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    monkeypatch.setattr(socket.socket, "connect", connect_to_loopback)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or (name.startswith("SFLINK_") and "_KEY" in name):
            monkeypatch.delenv(name)
    get_rate_limiter.cache_clear()
    yield addresses_by_host
    assert not blocked_addresses


@pytest.fixture
def start_server():
    """A function that starts a LoopbackServer for a handler. The servers are stopped after the test."""
    servers = []

    def start_loopback_server(handler, tls=None):
        servers.append(LoopbackServer(handler, tls))
        return servers[-1]

    yield start_loopback_server
    for server in servers:
        server.stop()


@pytest.fixture
def open_web_source(monkeypatch):
    """A function that opens a service at a URL, with a high rate limit and FAKE_API_KEY."""
    sources = []

    def open_source(kind, url, **settings):
        monkeypatch.setenv(f"SFLINK_{kind.upper()}_KEY", FAKE_API_KEY)
        monkeypatch.setenv(f"SFLINK_{kind.upper()}_KEY_URL", url)
        sources.append(open_service(create_service(kind, url, {"rate": "1000", **settings})))
        return sources[-1]

    yield open_source
    for source in sources:
        source.close()


@pytest.fixture
def start_mock_service(start_server, open_web_source):
    """A function that returns a source, and the loopback server that mocks its service."""

    def start_service(kind, handler, **settings):
        server = start_server(handler)
        return open_web_source(kind, f"{server.url}/books", **settings), server

    return start_service


@pytest.fixture
def no_backoff(monkeypatch):
    """Disable backoff, so that retries take no time. The value is the list of delays that were requested."""
    requested_delays = []
    monkeypatch.setattr("sflink_gui.sources.web.client._MAX_BACKOFF_SECONDS", 0.0)
    monkeypatch.setattr(
        "sflink_gui.sources.web.rate_limit.RateLimiter.defer_requests",
        lambda _, delay, *cause: requested_delays.append(delay),
    )
    return requested_delays


@pytest.fixture
def memory_keyring():
    """An in-memory keyring, as a dict of passwords by (service, user)."""

    class MemoryKeyring(KeyringBackend):
        priority = 0

        def get_password(self, service, user):
            return passwords.get((service, user))

        def set_password(self, service, user, password):
            passwords[service, user] = password

        def delete_password(self, service, user):
            del passwords[service, user]

    passwords = {}
    original_keyring = keyring.get_keyring()
    keyring.set_keyring(MemoryKeyring())
    yield passwords
    keyring.set_keyring(original_keyring)


@pytest.fixture(scope="session", params=POPULATE_FUNCTIONS)
def real_service(request):
    """A service on a real server that has the mock services' documents."""
    kind = request.param
    return create_service(
        kind,
        POPULATE_FUNCTIONS[kind](MOCK_DOCUMENTS),
        {"rate": "1000", **(SOLR_FIELDS if kind == "solr" else {})},
    )
