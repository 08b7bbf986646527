"""Keys and passwords, which are stored in the system keyring or the environment and sent to one origin only.

A project contains its services' URLs, and may come from anyone. So a key is stored under the scheme, host and
port that it was entered for. A key in SFLINK_<KIND>_KEY is for the service's default URL, unless
SFLINK_<KIND>_KEY_URL names another.
"""

__lazy_modules__ = ["keyring"]

import os
import sys
from contextlib import suppress

import keyring

from sflink_gui.domain.errors import SourceStoppedError, UserError
from sflink_gui.domain.search import ServiceConfig
from sflink_gui.sources.web.registry import SOURCE_CLASSES
from sflink_gui.sources.web.url_policy import get_origin

_KEYRING_SERVICE_NAME = "sflink"
_MAX_WINDOWS_KEY_CHARACTERS = 1280  # a Windows credential holds 2,560 bytes of UTF-16


def store_key(service: ServiceConfig, key: str) -> None:
    """Save `key` in the system keyring for the service's kind and origin.

    Raise UserError if the service takes no key, the key is invalid, or the keyring fails.
    """
    kind = SOURCE_CLASSES[service.kind].KIND
    if not kind.key_label:
        raise UserError(f"{kind.title} takes no key.")
    if not key.strip():
        raise UserError(f"The key for {kind.title} is empty.")
    key = _validate_key(service, key)
    if sys.platform == "win32" and len(key) > _MAX_WINDOWS_KEY_CHARACTERS:
        raise UserError(
            f"Windows keeps no key of more than {_MAX_WINDOWS_KEY_CHARACTERS:,} characters. "
            f"{_format_environment_hint(service)}"
        )
    with suppress(Exception):  # each keyring backend raises its own exception types
        keyring.set_password(_KEYRING_SERVICE_NAME, _build_keyring_username(service), key)
        return
    raise UserError(
        "This computer's keyring is missing or locked, so the key was not saved. "
        f"{_format_environment_hint(service)}"
    )


def has_key(service: ServiceConfig) -> bool:
    """Return whether the environment or the keyring has a key for the service's origin."""
    return bool(_read_key(service))


def delete_key(service: ServiceConfig) -> None:
    """Remove the service's key from the keyring, or raise UserError. A key in the environment remains."""
    with suppress(Exception):
        keyring.delete_password(_KEYRING_SERVICE_NAME, _build_keyring_username(service))
    if _read_keyring_key(service):
        raise UserError(f"This computer's keyring would not remove the key for {get_origin(service.url)}.")


def find_key(service: ServiceConfig, unsaved_key: str = "") -> str:
    """Return the service's key from the environment or the keyring, or "" if it has none and needs none.

    `unsaved_key` takes precedence over both, unless it is blank.

    Raise SourceStoppedError if a required key is missing, or if the key is invalid.
    """
    key = unsaved_key.strip() or _read_key(service)
    kind = SOURCE_CLASSES[service.kind].KIND
    if not key and (kind.is_key_required or service.settings.get("user")):
        secret_noun = "key" if kind.is_key_required else "password"
        raise SourceStoppedError(
            f"{kind.title} needs a {secret_noun}, and none is saved for {get_origin(service.url)}. "
            f"{_format_environment_hint(service)}"
        )
    return _validate_key(service, key)


def _read_key(service: ServiceConfig) -> str:
    """Return the environment's key if it is for the service's origin, else the keyring's, else ""."""
    kind = SOURCE_CLASSES[service.kind].KIND
    if not kind.key_label:
        return ""
    variable_name = _build_variable_name(service)
    key_origin = get_origin(os.environ.get(f"{variable_name}_URL", "").strip() or kind.default_url)
    key = os.environ.get(variable_name, "").strip()
    if key and key_origin and key_origin == get_origin(service.url):
        return key
    return _read_keyring_key(service)


def _read_keyring_key(service: ServiceConfig) -> str:
    """Return the service's key from the keyring, or "" if there is none or the keyring is unavailable."""
    with suppress(Exception):
        return keyring.get_password(_KEYRING_SERVICE_NAME, _build_keyring_username(service)) or ""
    return ""


def _validate_key(service: ServiceConfig, key: str) -> str:
    """Return `key` stripped of whitespace. Raise SourceStoppedError if it cannot be sent in a header."""
    key = key.strip()
    # A password is Base64-encoded, and so may be non-ASCII. A token is sent verbatim.
    if not key.isprintable() or not (key.isascii() or service.settings.get("user")):
        raise SourceStoppedError(
            f"The key for {SOURCE_CLASSES[service.kind].KIND.title} holds a line break or another character "
            "that no key has. Copy it again."
        )
    return key


def _build_keyring_username(service: ServiceConfig) -> str:
    """Return "<kind> <origin>", the name under which the keyring stores the service's key."""
    return f"{service.kind} {get_origin(service.url)}"


def _build_variable_name(service: ServiceConfig) -> str:
    """Return the name of the environment variable for the service's key, such as SFLINK_SOLR_KEY."""
    return f"SFLINK_{service.kind.upper()}_KEY"


def _format_environment_hint(service: ServiceConfig) -> str:
    """Return a sentence that tells the user which environment variables can supply the service's key."""
    variable_name = _build_variable_name(service)
    hint = f"It can be given in the environment variable {variable_name}"
    origin = get_origin(service.url)
    if origin == get_origin(SOURCE_CLASSES[service.kind].KIND.default_url):
        return f"{hint}."
    return f"{hint}; if you trust this address with it, also set {variable_name}_URL to {origin}."
