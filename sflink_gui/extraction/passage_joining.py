"""Rejoining overlapping passages into the texts that they were cut from."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sflink_gui.domain.search import SearchResult

MAX_JOINED_PASSAGES = 40
MIN_OVERLAP_CHARACTERS = 60  # a shorter overlap may be a coincidence
MAX_OVERLAP_CHARACTERS = 250

_PAGE_FRAGMENT_PATTERN = re.compile(r"#page=\d+$")


class PassageGroup(NamedTuple):
    """Consecutive passages that overlap, and are read as one text."""

    document_index: int
    passages: list[SearchResult]
    start_offsets: list[int]  # of each passage in the joined text


def iter_joined_texts(passages: Iterable[SearchResult]) -> Iterator[tuple[str, PassageGroup]]:
    """Yield (text, its passages), joining the passages that overlap and skipping exact duplicates.

    Passages overlap where a text had no clean boundary to cut at, and would otherwise be counted twice.
    Each record or line of a file counts as a document, but the pages of one file are one document.
    """
    text = ""
    group = PassageGroup(-1, [], [])
    previous_url: str | None = None
    previous_location = ""
    snippet_hashes: set[int] = set()
    for passage in passages:
        snippet = passage.snippet
        snippet_hash = hash(snippet)
        if snippet_hash in snippet_hashes:
            continue
        snippet_hashes.add(snippet_hash)
        document_index = group.document_index
        if passage.url != previous_url or passage.place != previous_location:
            if not _is_page_of_same_file(passage.url, previous_url):
                document_index += 1
            previous_url = passage.url
            previous_location = passage.place
        elif len(group.passages) < MAX_JOINED_PASSAGES and (
            overlap_length := _measure_overlap(group.passages[-1].snippet, snippet)
        ):
            group.passages.append(passage)
            group.start_offsets.append(len(text) - overlap_length)
            text += snippet[overlap_length:]
            continue
        if group.passages:
            yield text, group
        text = snippet
        group = PassageGroup(document_index, [passage], [0])
    if group.passages:
        yield text, group


def _is_page_of_same_file(url: str, previous_url: str | None) -> bool:
    """Return whether `url` ends in "#page=N", and `previous_url` is a fragment of the same file."""
    fragment = _PAGE_FRAGMENT_PATTERN.search(url)
    return bool(fragment and previous_url and previous_url.startswith(url[: fragment.start() + 1]))


def _measure_overlap(first: str, second: str) -> int:
    """Return how many characters end `first` and begin `second`, or 0 if under MIN_OVERLAP_CHARACTERS."""
    if len(second) < MIN_OVERLAP_CHARACTERS:
        return 0
    prefix = second[:MIN_OVERLAP_CHARACTERS]
    offset = max(len(first) - MAX_OVERLAP_CHARACTERS, 0)
    while (offset := first.find(prefix, offset + 1)) > 0:
        if second.startswith(first[offset:]):
            return len(first) - offset
    return 0
