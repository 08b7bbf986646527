"""A key or password in memory: how it is sent, and how it is redacted from text that a server echoes."""

from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import quote, quote_plus

_REDACTION_PLACEHOLDER = "[key]"
# A shorter password may be an ordinary word, which evidence can legitimately contain.
_MIN_REDACTED_EVIDENCE_LENGTH = 12


@dataclass(frozen=True, slots=True, repr=False)
class Credential:
    """An API key, or with `username` a password. An empty `key` means no authentication."""

    key: str = ""
    username: str = ""

    def build_authorization_header(self, scheme: str) -> dict[str, str]:
        """Return the Authorization header: Basic if there is a `username`, else `key` under `scheme`.

        The result is empty if there is no key.
        """
        if not self.key:
            return {}
        return {"Authorization": f"Basic {self._basic_token}" if self.username else f"{scheme} {self.key}"}

    def redact_message(self, text: str) -> str:
        """Return an error message with "[key]" in place of the key, in its plain and encoded forms."""
        return self._redact(text, min_length=1)

    def redact_evidence(self, text: str) -> str:
        """Return a result's text with "[key]" in place of the key, unless that is as short as a word."""
        return self._redact(text, min_length=_MIN_REDACTED_EVIDENCE_LENGTH)

    @property
    def _basic_token(self) -> str:
        """The Base64 of "username:key", as HTTP Basic authentication sends it."""
        return b64encode(f"{self.username}:{self.key}".encode()).decode()

    def _redact(self, text: str, min_length: int) -> str:
        """Replace each form of the key (Base64, URL-encoded, plain) of `min_length` or more characters."""
        if self.key:
            for encoded_key in (self._basic_token, quote(self.key, safe=""), quote_plus(self.key), self.key):
                if len(encoded_key) >= min_length:
                    text = text.replace(encoded_key, _REDACTION_PLACEHOLDER)
        return text
