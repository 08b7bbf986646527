"""Formatting of numbers, durations and lists for messages to the user."""

from collections.abc import Iterable, Sequence

from sflink_gui.domain.iterables import group_consecutive_numbers

MAX_FORMATTED_LIST_ITEMS = 12


def format_count(number: int, noun: str, plural: str = "") -> str:
    """Return `number` followed by the singular or plural noun: "1,200 rows".

    `plural` defaults to noun + "s".
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_duration(seconds: float) -> str:
    """Return a duration rounded to seconds, minutes or hours, for an estimate: "3 minutes"."""
    if seconds < 90:
        return format_count(max(round(seconds), 1), "second")
    if seconds < 90 * 60:
        return format_count(round(seconds / 60), "minute")
    return format_count(round(seconds / 3600), "hour")


def format_row_ranges(row_numbers: Iterable[int], max_ranges: int = 20) -> str:
    """Return row numbers as ranges, such as "2-5, 9". Ranges beyond `max_ranges` become " and more"."""
    ranges = [
        f"{start}-{stop - 1}" if stop - start > 1 else str(start)
        for start, stop in group_consecutive_numbers(row_numbers)
    ]
    return ", ".join(ranges[:max_ranges]) + (" and more" if len(ranges) > max_ranges else "")


def format_list(names: Sequence[str]) -> str:
    """Return `names` as "a, b and c". Those beyond MAX_FORMATTED_LIST_ITEMS are only counted."""
    if len(names) > MAX_FORMATTED_LIST_ITEMS:
        omitted_count = len(names) - MAX_FORMATTED_LIST_ITEMS
        return f"{', '.join(names[:MAX_FORMATTED_LIST_ITEMS])} and {omitted_count:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def format_quoted(text: str) -> str:
    """Return `text` in typographic quotes, truncated with an ellipsis to 60 characters."""
    return f"“{text}”" if len(text) <= 60 else f"“{text[:59]}…”"


def format_row_numbers(numbers: Sequence[int]) -> str:
    """Return row numbers with their noun: "row 4" or "rows 2-5, 9"."""
    return f"row{'s' * (len(numbers) > 1)} {format_row_ranges(numbers)}"
