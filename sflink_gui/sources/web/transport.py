"""Sending of one HTTP request, with limits on size and time. This is the only module that uses `requests`."""

import logging
import os
import socket
import ssl
import threading
from typing import Any, override

import requests
import truststore
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, NameResolutionError, NewConnectionError
from urllib3.util.connection import create_connection

from sflink_gui.domain.errors import SourceStoppedError
from sflink_gui.domain.progress import Progress
from sflink_gui.sources.web import threads
from sflink_gui.sources.web.errors import HostUnreachableError, RetryableError
from sflink_gui.sources.web.messages import USER_AGENT, HttpRequest, HttpResponse
from sflink_gui.sources.web.url_policy import NetworkScope, get_hostname, get_origin, resolve_host

_CONNECT_TIMEOUT_SECONDS = 6.0
_CHUNK_BYTES = 1 << 16
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


def _is_from_other_thread(record: logging.LogRecord) -> bool:
    """Return whether `record` was logged outside this package's request threads."""
    return record.threadName != threads.THREAD_NAME


# urllib3 logs full URLs, and SerpApi takes its key in the URL.
for _module in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_module}").addFilter(_is_from_other_thread)


class HttpTransport:
    """A connection pool that, unlike a requests Session, ignores redirects, cookies and .netrc."""

    def __init__(self, network_scope: NetworkScope = NetworkScope.UNRESTRICTED) -> None:
        """Create a pooling adapter whose direct connections are restricted to `network_scope`."""
        self._network_scope = network_scope
        self._adapter = _ScopedAdapter(network_scope)

    def send_request(
        self, request: HttpRequest, progress: Progress, timeout_seconds: float, max_bytes: int
    ) -> HttpResponse:
        """Send `request` once, cancellably, and return the response with up to `max_bytes` of its body.

        Raise RetryableError, BlockedAddressError, SourceStoppedError or CancelledError. None of them quotes
        the request, which may contain a key.
        """
        abort_event = threading.Event()
        future = threads.start_daemon_task(
            lambda: self._send_blocking(request, timeout_seconds, max_bytes, abort_event)
        )
        try:
            return threads.wait_for_result(future, progress, timeout_seconds)
        except (OSError, HTTPError, ValueError) as error:
            translated_error = _translate_network_error(error, get_origin(request.url))
        finally:
            abort_event.set()
        raise translated_error  # outside the except clause, so that the original is not its __context__

    def close(self) -> None:
        """Close the pooled connections."""
        self._adapter.close()

    def _send_blocking(
        self, request: HttpRequest, timeout_seconds: float, max_bytes: int, abort_event: threading.Event
    ) -> HttpResponse:
        """Send `request`, and read the body until it ends, exceeds `max_bytes`, or `abort_event` is set."""
        prepared = requests.Request(
            "GET" if request.body is None else "POST",
            request.url,
            headers={"User-Agent": USER_AGENT, "Accept-Encoding": "gzip", **request.headers},
            params=dict(request.params),
            data=request.body,
        ).prepare()
        url = prepared.url or ""
        proxies = requests.utils.get_environ_proxies(url)
        if self._network_scope is not NetworkScope.UNRESTRICTED and requests.utils.select_proxy(url, proxies):
            # The proxy makes the connection, so the address must be validated beforehand.
            resolve_host(get_hostname(url), self._network_scope)
        timeouts = (min(_CONNECT_TIMEOUT_SECONDS, timeout_seconds), timeout_seconds)
        with self._adapter.send(
            prepared, stream=True, timeout=timeouts, verify=_get_ca_bundle(url), proxies=proxies
        ) as response:
            body = bytearray()
            while len(body) <= max_bytes and not abort_event.is_set():
                chunk = response.raw.read1(_CHUNK_BYTES, decode_content=True)
                if not chunk:
                    break
                body += chunk
            headers = {name.lower(): value for name, value in response.headers.items()}
            return HttpResponse(response.status_code, headers, bytes(body[:max_bytes]), len(body) > max_bytes)


def _get_ca_bundle(url: str) -> str | bool:
    """Return requests' `verify` argument: the path of a CA bundle that the environment names, or True.

    The bundle is trusted in addition to the system's. Raise SourceStoppedError if it is unreadable.
    """
    variable_name = next((name for name in _CERTIFICATE_VARIABLES if os.environ.get(name)), None)
    if variable_name is None or not url.startswith("https:"):
        return True
    path = os.environ[variable_name]
    if not os.access(path, os.R_OK):
        raise SourceStoppedError(f"The certificate file that {variable_name} names cannot be read: {path}")
    return path


def _translate_network_error(error: BaseException, origin: str) -> Exception:
    """Return an exception that explains `error` to the user, naming `origin` but not the request.

    It is a SourceStoppedError for an untrusted certificate, a HostUnreachableError if no connection was made,
    and otherwise a RetryableError.
    """
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)

    def has_cause(*error_types: type[BaseException]) -> bool:
        """Return whether any of the error's causes is an instance of one of `error_types`."""
        return any(isinstance(cause, error_types) for cause in causes)

    if has_cause(ssl.SSLCertVerificationError):
        return SourceStoppedError(
            f"The security certificate of {origin} is not trusted. If your institution has its own "
            "certificate, install it on this computer or name its file in REQUESTS_CA_BUNDLE."
        )
    if has_cause(requests.exceptions.ProxyError, requests.exceptions.InvalidSchema):
        return HostUnreachableError(
            "could not be reached through this computer's proxy; check the proxy settings"
        )
    if has_cause(socket.gaierror, ValueError) and not has_cause(urllib3.exceptions.ProtocolError):
        return HostUnreachableError(
            f"was not found at {origin}; check the address and your internet connection"
        )
    if has_cause(requests.ConnectTimeout, NewConnectionError):
        return HostUnreachableError(
            f"could not be reached at {origin}; check the address and your connection"
        )
    if has_cause(requests.exceptions.SSLError) and not has_cause(ssl.SSLEOFError):
        return HostUnreachableError(
            f"made no secure connection at {origin}; check whether it uses http or https"
        )
    if has_cause(TimeoutError):
        return RetryableError("did not answer in time")
    return RetryableError("broke off its reply")


class _ScopedAdapter(HTTPAdapter):
    """An adapter that trusts the system's certificates, and connects directly only within a NetworkScope."""

    def __init__(self, network_scope: NetworkScope) -> None:
        """Use the system's trust store, and address-checking pools if `network_scope` is restricted."""
        super().__init__()
        self._ssl_context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if network_scope is not NetworkScope.UNRESTRICTED:
            self.poolmanager.pool_classes_by_scheme = {
                "http": _create_scoped_pool_class(urllib3.HTTPConnectionPool, HTTPConnection, network_scope),
                "https": _create_scoped_pool_class(
                    urllib3.HTTPSConnectionPool, HTTPSConnection, network_scope
                ),
            }

    @override
    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        """Add the system trust store's SSL context to the arguments of an HTTPS pool."""
        host_params, pool_kwargs = super().build_connection_pool_key_attributes(*args, **kwargs)
        if host_params["scheme"] == "https":
            return host_params, {**pool_kwargs, "ssl_context": self._ssl_context}
        return host_params, pool_kwargs


def _create_scoped_pool_class(pool_class: type, connection_class: type, network_scope: NetworkScope) -> Any:
    """Return a `pool_class` subclass whose connections raise BlockedAddressError outside the scope."""

    def open_socket(self: HTTPConnection) -> socket.socket:
        """Resolve the host once within `network_scope`, and connect to the first reachable address."""
        # Connect to the very addresses that were validated: a second DNS lookup could return others.
        try:
            ip_addresses = resolve_host(self.host, network_scope)
        except socket.gaierror as error:
            raise NameResolutionError(self.host, self, error) from error
        for ip_address in ip_addresses:
            try:
                return create_connection((ip_address, self.port), self.timeout)
            except OSError:
                continue
        raise NewConnectionError(self, "no address answered")

    scoped_connection_class = type(connection_class.__name__, (connection_class,), {"_new_conn": open_socket})
    return type(pool_class.__name__, (pool_class,), {"ConnectionCls": scoped_connection_class})
