"""Validation of a user's service configuration, and creation of the source that searches it."""

import re
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import SearchSource, ServiceConfig, ServiceKind
from sflink_gui.sources.web.base import WebSource
from sflink_gui.sources.web.credentials import find_key
from sflink_gui.sources.web.registry import SOURCE_CLASSES
from sflink_gui.sources.web.url_policy import get_origin

SERVICE_KINDS: dict[str, ServiceKind] = {
    kind: source_class.KIND for kind, source_class in SOURCE_CLASSES.items()
}

_SECRET_NAME_PATTERN = re.compile(r"key|token|secret|passw|pwd|auth", re.I)
_SECRET_MESSAGE_TEMPLATE = (
    "A key or password cannot go in {}, which is saved in the project. Enter it as the service's key."
)
_RANGES_BY_SETTING = {"rate": (0.001, 100_000), "timeout": (0.1, 600)}
_MAX_LENGTHS_BY_SETTING = {"topic": 60}
_DEFAULT_MAX_SETTING_LENGTH = 500


def create_service(kind: str, url: str, settings: Mapping[str, str]) -> ServiceConfig:
    """Return a validated configuration, with the endpoint URL resolved and default settings filled in.

    An empty `url` selects the service's default. Raise UserError for invalid input.
    """
    source_class = SOURCE_CLASSES.get(kind.strip().lower())
    if source_class is None:
        raise UserError(f"There is no service called “{kind}”. Choose from: {', '.join(SOURCE_CLASSES)}.")
    user_settings = {
        name.strip().lower().replace("-", "_"): " ".join(value.split()) for name, value in settings.items()
    }
    full_settings = _complete_settings(source_class.KIND, user_settings)
    url = _validate_url(source_class.KIND, url.strip())
    endpoint = source_class.resolve_endpoint(url, full_settings, user_settings)
    return ServiceConfig(source_class.KIND.kind, endpoint, full_settings)


def open_service(service: ServiceConfig) -> SearchSource:
    """Return a source for `service`, without sending a request. Raise UserError if `service` is invalid."""
    return _create_source(service, is_connection_test=False)


def check_service(service: ServiceConfig, progress: Progress, unsaved_key: str = "") -> str:
    """Run a test search, and return a sentence saying that it worked. Otherwise raise UserError.

    Unless it is blank, `unsaved_key` is sent instead of the service's saved key. It is not stored.
    """
    with closing(_create_source(service, is_connection_test=True, unsaved_key=unsaved_key)) as source:
        return source.check_connection(progress)


def get_settings_warning(service: ServiceConfig) -> str:
    """Return a sentence on how the settings restrict the service, or "". No request is sent."""
    return _create_source(service, is_connection_test=False).settings_warning


def _create_source(service: ServiceConfig, is_connection_test: bool, unsaved_key: str = "") -> WebSource:
    """Validate `service` again, since a project may come from anyone, and instantiate its source class."""
    service = create_service(service.kind, service.url, service.settings)
    return SOURCE_CLASSES[service.kind](service, partial(find_key, service, unsaved_key), is_connection_test)


def _complete_settings(kind: ServiceKind, user_settings: Mapping[str, str]) -> dict[str, str]:
    """Return `user_settings` merged over the defaults of `kind`.

    Raise UserError for a setting that is unknown, too long, out of range, or apparently a secret.
    """
    defaults = {setting.name: setting.default for setting in kind.settings}
    for name, value in user_settings.items():
        if (name not in defaults and _SECRET_NAME_PATTERN.search(name)) or (name == "user" and ":" in value):
            raise UserError(_SECRET_MESSAGE_TEMPLATE.format("the settings"))
        if name not in defaults:
            raise UserError(f"{kind.title} has no setting “{name}”. Its settings are: {', '.join(defaults)}.")
        max_length = _MAX_LENGTHS_BY_SETTING.get(name, _DEFAULT_MAX_SETTING_LENGTH)
        if len(value) > max_length:
            raise UserError(f"The setting “{name}” can have at most {max_length} characters.")
    settings = defaults | dict(user_settings)
    for name, (minimum, maximum) in _RANGES_BY_SETTING.items():
        number = (settings[name] or defaults[name]).replace(",", ".")
        if not (re.fullmatch(r"\d*\.?\d+", number) and minimum <= float(number) <= maximum):
            raise UserError(f"The setting “{name}” must be a number from {minimum} to {maximum}.")
        settings[name] = number
    return settings


def _validate_url(kind: ServiceKind, url: str) -> str:
    """Return `url`, or the default of `kind`, as a normalized origin and path. Raise UserError if invalid.

    No error message quotes the URL, since it may contain a secret.
    """
    url = url or kind.default_url
    if not url:
        raise UserError(f"{kind.title} needs the address of your server.")
    if re.match(r"[^/]*//[^/]*@", url) or _SECRET_NAME_PATTERN.search(url.partition("?")[2]):
        raise UserError(_SECRET_MESSAGE_TEMPLATE.format("the address"))
    # Solr's admin UI shows a core as /solr/#/books/query.
    url = re.sub(r"/solr/#/([^/?]+).*", r"/solr/\1", url)
    if not get_origin(url):
        raise UserError(f"The address of {kind.title} must start with http:// or https://.")
    parts = urlsplit(url)
    if parts.query and not parts.path.endswith(".php"):
        raise UserError(f"Give the address of {kind.title} without the question mark and what follows it.")
    return get_origin(url) + parts.path.rstrip("/")
