"""Storage of keys in the keyring and the environment."""

import sys
from contextlib import closing
from uuid import uuid4

import keyring
import pytest

from sflink_gui.domain.errors import SourceStoppedError, UserError
from sflink_gui.sources.web import credentials
from sflink_gui.sources.web.credentials import delete_key, has_key, store_key
from sflink_gui.sources.web.factory import create_service, open_service
from tests.support.mock_services import SERVICE_HANDLERS
from tests.support.source_queries import FAKE_API_KEY, search_source


def create_serpapi_service(url):
    return create_service("serpapi", url, {})


def test_stored_key_is_scoped_to_origin(memory_keyring):
    service = create_serpapi_service("https://Search.example.org:443/a")
    store_key(service, f" {FAKE_API_KEY}\n")
    assert list(memory_keyring.values()) == [FAKE_API_KEY]
    assert has_key(create_serpapi_service("https://search.example.org/b"))
    other_urls = [
        "http://search.example.org",
        "https://search.example.org:8443",
        "https://search.example.org.test",
        "",
    ]
    assert not any(has_key(create_serpapi_service(url)) for url in other_urls)
    delete_key(service)
    delete_key(service)
    assert not has_key(service)


def test_environment_key_is_not_sent_to_another_origin(start_server, monkeypatch):
    monkeypatch.setenv("SFLINK_SERPAPI_KEY", FAKE_API_KEY)
    monkeypatch.setenv("SFLINK_SOLR_KEY", FAKE_API_KEY)
    other_server = start_server(SERVICE_HANDLERS["solr"])
    assert has_key(create_serpapi_service(""))
    with pytest.raises(SourceStoppedError, match="SFLINK_SERPAPI_KEY_URL"):
        search_source(open_service(create_serpapi_service(other_server.url)), "ILL")
    with closing(open_service(create_service("solr", f"{other_server.url}/books", {}))) as solr:
        assert search_source(solr, "ILL")
    assert not any(
        "Authorization" in request.headers or "api_key" in request.params for request in other_server.requests
    )


@pytest.mark.parametrize(
    ("key", "message"), [(FAKE_API_KEY, "SFLINK_SERPAPI_KEY"), (" ", "empty"), ("a\nb", "line break")]
)
def test_store_key_reports_cause_of_failure(key, message):
    with pytest.raises(UserError, match=message):
        store_key(create_serpapi_service(""), key)


@pytest.fixture
def credential_manager(monkeypatch):
    """The Windows Credential Manager, under a service name that leaves the user's keys untouched."""
    from keyring.backends.Windows import WinVaultKeyring

    monkeypatch.setattr(credentials, "_KEYRING_SERVICE_NAME", f"sflink test {uuid4()}")
    monkeypatch.setattr(keyring.core, "_keyring_backend", WinVaultKeyring())


@pytest.mark.skipif(sys.platform != "win32", reason="other systems have other keyrings")
def test_credential_manager_stores_key_per_origin(credential_manager):
    first_service, second_service = (
        create_service("solr", f"https://{host}.test/a", {"user": "zoë"}) for host in "ab"
    )
    try:
        for service, key in (
            (first_service, "old"),
            (first_service, "clé secrète"),
            (second_service, "пароль"),
        ):
            store_key(service, key)
        with pytest.raises(UserError, match="1,280 characters"):
            store_key(first_service, "k" * 1281)
        assert (credentials.find_key(first_service), credentials.find_key(second_service)) == (
            "clé secrète",
            "пароль",
        )
        delete_key(second_service)
        assert (has_key(first_service), has_key(second_service)) == (True, False)
    finally:
        delete_key(first_service)
        delete_key(second_service)
    assert not has_key(first_service)
