"""Interpretation of a site's robots.txt."""

from dataclasses import dataclass
from typing import Self

from protego import Protego

from sflink_gui.sources.web.messages import USER_AGENT_TOKEN, HttpResponse

_DISALLOW_ALL_RULES = "User-agent: *\nDisallow: /"


@dataclass(frozen=True, slots=True)
class RobotsPolicy:
    """What a site's robots.txt allows sflink's user agent, according to RFC 9309."""

    _rules: Protego

    @classmethod
    def from_response(cls, response: HttpResponse | None) -> Self:
        """Parse a response for robots.txt. A status other than 200 allows everything, and None nothing."""
        if response is None:
            return cls(Protego.parse(_DISALLOW_ALL_RULES))
        text = response.body.decode("utf-8-sig", "replace") if response.status == 200 else ""
        return cls(Protego.parse(text))

    def can_fetch(self, url: str) -> bool:
        """Return whether the rules allow sflink to fetch `url`."""
        return bool(self._rules.can_fetch(url, USER_AGENT_TOKEN))

    @property
    def crawl_delay_seconds(self) -> float:
        """The Crawl-delay that applies to sflink, or 0."""
        return self._rules.crawl_delay(USER_AGENT_TOKEN) or 0.0
