"""Validation of URLs, and classification of hosts as public or private."""

import ipaddress
import socket
from enum import Enum
from urllib.parse import urljoin, urlsplit

from sflink_gui.sources.web.errors import BlockedAddressError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_NAT64_NETWORK = ipaddress.IPv6Network("64:ff9b::/96")


class NetworkScope(Enum):
    """The IP addresses that a request may connect to."""

    PUBLIC = "public"
    PRIVATE_NETWORK = "own network"  # includes public addresses
    UNRESTRICTED = "anywhere"  # only for a URL that the user entered


def get_origin(url: str) -> str:
    """Return the normalized "scheme://host[:port]" of `url`, or "" unless it is unambiguous HTTP(S)."""
    try:
        parts = urlsplit(url)
        host = parts.hostname
        port = parts.port
    except ValueError:
        return ""
    # URL parsers disagree on where the host ends around these characters.
    is_ambiguous = any(character in "@\\%" or character.isspace() for character in parts.netloc)
    if parts.scheme not in _DEFAULT_PORTS or not host or is_ambiguous or not url.isprintable():
        return ""
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


def get_hostname(url: str) -> str:
    """Return the lowercase host of `url` without its port, or "" if it has none."""
    return urlsplit(url).hostname or ""


def resolve_redirect_url(url: str, location: str) -> str:
    """Return the Location header `location` resolved against `url`, or "" if it is malformed."""
    try:
        return urljoin(url, location)
    except ValueError:
        return ""


def resolve_host(host: str, network_scope: NetworkScope) -> list[str]:
    """Return the IP addresses of `host`.

    Raise BlockedAddressError if any is outside `network_scope`, and OSError if the DNS lookup fails.
    """
    ip_addresses = _lookup_ip_addresses(host)
    if not all(_is_in_scope(ip_address, network_scope) for ip_address in ip_addresses):
        raise BlockedAddressError
    return ip_addresses


def is_private_host(host: str) -> bool:
    """Return whether `host` resolves, and only to addresses that are not public."""
    try:
        return not any(
            _is_in_scope(ip_address, NetworkScope.PUBLIC) for ip_address in _lookup_ip_addresses(host)
        )
    except OSError:
        return False


def _lookup_ip_addresses(host: str) -> list[str]:
    """Return the IPv4 and IPv6 addresses that DNS gives for `host`."""
    address_infos = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(socket_address[0]) for *_, socket_address in address_infos]


def _is_in_scope(ip_address: str, network_scope: NetworkScope) -> bool:
    """Return whether `network_scope` permits `ip_address`. IPv4 embedded in IPv6 is treated as IPv4."""
    address = ipaddress.ip_address(ip_address)
    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64_NETWORK:
            address = ipaddress.IPv4Address(address.packed[-4:])
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    if network_scope is NetworkScope.PUBLIC:
        is_site_local = isinstance(address, ipaddress.IPv6Address) and address.is_site_local
        return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)
    # No library serves documents on a link-local address, but cloud machines serve credentials there.
    return network_scope is NetworkScope.UNRESTRICTED or not (address.is_link_local or address.is_multicast)
