"""Exceptions, classified by who can act on them. Any other exception is a bug."""


class UserError(Exception):
    """An error that the user can correct. The message is a plain sentence that names the cause."""


class SearchFailedError(UserError):
    """One search returned no usable response. Its queue item is flagged, and the run continues."""


class SourceStoppedError(UserError):
    """No further search of a source can succeed: an invalid key, an exhausted quota or an incorrect URL."""


class CancelledError(Exception):
    """The user cancelled the job. This is a normal outcome, and is never displayed as an error."""
