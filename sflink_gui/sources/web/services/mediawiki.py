"""The base class of Wikipedia and Wikidata: MediaWiki's API errors, and Wikimedia's rate limits."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any, override
from urllib.parse import quote

from sflink_gui.domain.errors import SearchFailedError, SourceStoppedError
from sflink_gui.domain.search import ServiceSetting
from sflink_gui.sources.web.base import WebSource
from sflink_gui.sources.web.client import CallPolicy
from sflink_gui.sources.web.errors import RateLimitError, RetryableError
from sflink_gui.sources.web.messages import USER_AGENT
from sflink_gui.sources.web.url_policy import get_hostname

_WIKIMEDIA_HOST_PATTERN = re.compile(
    r"(.+\.)?(wik(ipedia|tionary|ibooks|idata|imedia|inews|iquote|isource|iversity|ivoyage)|mediawiki)\.org"
)
_COOLDOWN_SECONDS = 5.0  # required by Wikimedia's robot policy after a throttled or slow response
_ANONYMOUS_INTERVAL_SECONDS = 6.0  # ten calls a minute, for a client that gives no contact address
# What Wikimedia's edge servers accept as a contact in a User-Agent (operations-puppet, contact_info.lua).
_CONTACT_PATTERN = re.compile(
    r"[\w.+-]@[\w-]*[A-Za-z][\w-]*\.[A-Za-z]{2}"
    r"|https?://[\w/.%-]"
    r"|\[\[[Uu]ser:[\w .()-]+\]\]"
    r"|\([A-Za-z0-9]+:[A-Za-z0-9-]+; [Uu]ser:[\w .()-]+\)"
)
_MAX_USER_AGENT_CHARACTERS = 512  # they do not look for a contact in a longer one
_THROTTLING_ERROR_CODES = ("maxlag", "ratelimited", "cirrussearch-too-busy-error")
_TRANSIENT_ERROR_PREFIXES = ("cirrussearch-backend-error", "internal_api_error", "readonly")
_ACCESS_DENIED_ERROR_CODES = ("readapidenied", "search-text-disabled")

CONTACT_SETTING = ServiceSetting(
    "contact",
    "Your e-mail or web address",
    hint="Wikimedia allows six times the speed for an e-mail address, a web address with its "
    "https://, or User:YourWikiName",
)


class MediaWikiSource(WebSource):
    """A service that uses MediaWiki's Action API."""

    @property
    @override
    def policy(self) -> CallPolicy:
        """The call policy. Wikimedia's sites share one rate limit, which is lower without a contact."""
        policy = replace(super().policy, throttle_cooldown_seconds=_COOLDOWN_SECONDS)
        if not is_wikimedia_url(self.url):
            return policy
        interval_seconds = policy.min_interval_seconds
        if not self._has_contact:
            interval_seconds = max(interval_seconds, _ANONYMOUS_INTERVAL_SECONDS)
        return replace(
            policy,
            rate_limit_key="wikimedia",
            min_interval_seconds=interval_seconds,
            slow_response_cooldown_seconds=_COOLDOWN_SECONDS,
        )

    @property
    @override
    def user_agent(self) -> str:
        """The User-Agent, with the percent-encoded "contact" setting in parentheses if there is one."""
        contact = re.sub(r"(?i)^user: ?(.+)", r"[[User:\1]]", self.settings["contact"])
        contact = quote(contact, safe="@:/+~=?&#%;[]() ")
        return f"{USER_AGENT} ({contact})" if contact else USER_AGENT

    @cached_property
    def _has_contact(self) -> bool:
        """Whether Wikimedia will recognize a contact address in `user_agent`."""
        return len(self.user_agent) <= _MAX_USER_AGENT_CHARACTERS and bool(
            _CONTACT_PATTERN.search(self.user_agent)
        )

    @property
    @override
    def settings_warning(self) -> str:
        """Return a rate limit warning if a Wikimedia site lacks a valid contact, else an empty string."""
        if self._has_contact or not is_wikimedia_url(self.url):
            return ""
        return (
            "It allows only ten searches a minute until your contact is an e-mail address, "
            "a web address with its https://, or User:YourWikiName."
        )

    def raise_for_api_error(self, data: Any) -> None:
        """Raise the matching exception if `data` is an API error, which MediaWiki sends under HTTP 200."""
        if "error" in data:
            raise self._translate_api_error(data["error"]["code"], data["error"].get("info", "").rstrip("."))

    def _translate_api_error(self, code: str, message: str) -> Exception:
        """Return the exception for a MediaWiki error `code`: one that retries, stops the source or fails."""
        if code in _THROTTLING_ERROR_CODES:
            return RateLimitError(f"is too busy ({message})", _COOLDOWN_SECONDS)
        if code.startswith(_TRANSIENT_ERROR_PREFIXES):
            return RetryableError(f"is not working at the moment ({message})")
        if code in _ACCESS_DENIED_ERROR_CODES:
            return SourceStoppedError(f"{self.name} does not let visitors search it ({message}).")
        return SearchFailedError(f"{self.name} refused this search ({message}).")


def is_wikimedia_url(url: str) -> bool:
    """Return whether `url` is on a site of the Wikimedia Foundation, such as Wikipedia or Wikidata."""
    return bool(_WIKIMEDIA_HOST_PATTERN.fullmatch(get_hostname(url)))
