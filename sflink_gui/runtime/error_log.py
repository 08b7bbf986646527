"""The log file for unexpected exceptions."""

import platform
import traceback
from contextlib import suppress

from sflink_gui import __version__
from sflink_gui.domain.records import get_utc_timestamp
from sflink_gui.runtime.app_directories import get_log_path

MAX_LOG_BYTES = 1_000_000


def log_unexpected_error(error: BaseException) -> str:
    """Append the traceback of `error` and version details to the log, and return that text for the user.

    A log larger than MAX_LOG_BYTES is rotated first.
    """
    environment = f"sflink {__version__}, Python {platform.python_version()}, {platform.platform()}"
    details = f"{get_utc_timestamp()} {environment}\n{''.join(traceback.format_exception(error))}"
    # A failure to write the log must not mask `error`.
    with suppress(OSError):
        log_path = get_log_path()
        if log_path.exists() and log_path.stat().st_size > MAX_LOG_BYTES:
            log_path.replace(log_path.with_suffix(".old.log"))
        with log_path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(details + "\n")
    return details
