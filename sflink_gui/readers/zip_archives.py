"""Size checks and streaming for the zip container of an ODS or XLSX workbook."""

from collections.abc import Iterator
from zipfile import ZipFile

from sflink_gui.domain.errors import UserError
from sflink_gui.readers import limits

ZIP_MAGIC_BYTES = b"PK\x03\x04"
COMPOUND_FILE_MAGIC_BYTES = b"\xd0\xcf\x11\xe0"  # the container of XLS, and of an encrypted XLSX

# Real worksheets have a compression ratio of about 10, or about 50 as ODS.
MAX_COMPRESSION_RATIO = 200
RATIO_CHECK_THRESHOLD_BYTES = 20 * limits.BYTES_PER_MEGABYTE
CHUNK_BYTES = 1 << 18


def build_password_protected_error(file_name: str) -> UserError:
    """Return the error for an encrypted workbook."""
    return UserError(f"{file_name} is protected by a password. Save a copy without one, and import that.")


def check_uncompressed_size(file_name: str, archive: ZipFile, compressed_bytes: int) -> None:
    """Raise LimitExceededError if the declared size of the members of `archive` is too large.

    The limit is MAX_UNCOMPRESSED_BYTES. Above RATIO_CHECK_THRESHOLD_BYTES, MAX_COMPRESSION_RATIO applies too.
    """
    uncompressed_bytes = sum(member.file_size for member in archive.infolist())
    max_bytes_by_ratio = max(RATIO_CHECK_THRESHOLD_BYTES, MAX_COMPRESSION_RATIO * compressed_bytes)
    if uncompressed_bytes > min(limits.MAX_UNCOMPRESSED_BYTES, max_bytes_by_ratio):
        raise limits.LimitExceededError(
            f"{file_name} would unpack to {uncompressed_bytes // limits.BYTES_PER_MEGABYTE:,} MB. "
            f"The limit is {limits.MAX_UNCOMPRESSED_BYTES // limits.BYTES_PER_MEGABYTE:,} MB, "
            f"and {MAX_COMPRESSION_RATIO} times its own size. "
            "Copy the list into a new workbook, or save it as CSV."
        )


def iter_member_chunks(archive: ZipFile, member_name: str) -> Iterator[bytes]:
    """Yield the uncompressed content of a member, in chunks of CHUNK_BYTES.

    A member that is longer than its declared size fails its checksum, so it cannot evade the size check.
    """
    with archive.open(member_name) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk
