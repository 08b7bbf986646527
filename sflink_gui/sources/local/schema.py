"""The fields of the index, and the conversion of passages to and from index documents."""

import re
from collections.abc import Iterator
from hashlib import blake2b
from itertools import filterfalse
from typing import NamedTuple

import tantivy

from sflink_gui.domain.search import DocumentSection, SearchResult
from sflink_gui.sources.local.passages import split_into_passages
from sflink_gui.text.normalization import fold_text

LOCAL_SOURCE_NAME = "Your documents"
# Increment this when folding, passage splitting, a reader or the fields change. Older indexes are rebuilt.
INDEX_FORMAT_VERSION = 5

WORDS_FIELD = "words"  # the folded words, in lower case
CASED_FIELD = "cased"  # the folded words that are not lowercase, in their original case
PROMINENT_FIELD = "prominent"  # the words of the title, and those in or just before brackets
ORDER_FIELD = "order"  # a hash of the text, and in the low LOCATION_HASH_BITS one of the title and location
OWNER_FIELD = "owner"  # the `owner_id` of the file's manifest entry
NUMBER_FIELD = "number"  # the passage's index in its file
STORED_FIELD = "stored"  # title, snippet, URL and location, joined by _STORED_SEPARATOR
LOCATION_HASH_BITS = 16
MAX_TITLE_CHARACTERS = 300

_TEXT_HASH_BYTES = 6
# Matches parentheses that contain something like an acronym, or that follow one.
_ACRONYM_BRACKET_PATTERN = re.compile(r"\((?:(?=[^()]{0,10}[A-Z])[^()]{2,20}|(?<=[A-Z] \()[^()]{2,100})\)")
_CHARACTERS_BEFORE_BRACKET = 24
_STORED_SEPARATOR = "\0"


class PassageFields(NamedTuple):
    """The values of a passage's index fields."""

    lowercase_words: str
    cased_words: str
    prominent_words: str
    order_key: int
    stored_bytes: bytes


def build_schema() -> tantivy.Schema:
    """Return the tantivy schema of the passage index."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field(WORDS_FIELD, tokenizer_name="whitespace")
    builder.add_text_field(CASED_FIELD, tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field(PROMINENT_FIELD, tokenizer_name="whitespace", index_option="basic")
    builder.add_text_field(OWNER_FIELD, tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field(ORDER_FIELD, fast=True)
    builder.add_unsigned_field(NUMBER_FIELD, fast=True)
    builder.add_bytes_field(STORED_FIELD, stored=True)
    return builder.build()


def iter_passage_fields(section: DocumentSection) -> Iterator[PassageFields]:
    """Split `section` into passages, and yield the index fields of each.

    The title's words are indexed with the first passage only. An overlong title is truncated, and its full
    text is prepended to the section's text.
    """
    title = " ".join(section.title.split())
    text = section.text
    if len(title) > MAX_TITLE_CHARACTERS:
        text = f"{title}\n\n{text}"
        title = f"{title[:MAX_TITLE_CHARACTERS].rsplit(' ', 1)[0]}…"
    location_hash = _hash_text(f"{title} {section.location}", LOCATION_HASH_BITS // 8)
    for index, snippet in enumerate(split_into_passages(text)):
        stored_values = (title, snippet, section.url, section.location)
        stored_text = _STORED_SEPARATOR.join(
            [value.replace(_STORED_SEPARATOR, " ") for value in stored_values]
        )
        prominent_texts = [
            snippet[max(bracket.start() - _CHARACTERS_BEFORE_BRACKET, 0) : bracket.end()]
            for bracket in _ACRONYM_BRACKET_PATTERN.finditer(snippet)
        ]
        words = fold_text(snippet if index else f"{title}\n{snippet}")
        prominent_words = fold_text(" ".join(prominent_texts if index else [*prominent_texts, title]))
        yield PassageFields(
            lowercase_words=words.lower(),
            cased_words=" ".join(filterfalse(str.islower, words.split())),
            prominent_words=f"{prominent_words} {prominent_words.lower()}",
            order_key=_hash_text(snippet, _TEXT_HASH_BYTES) << LOCATION_HASH_BITS | location_hash,
            stored_bytes=stored_text.encode(errors="replace"),
        )


def to_index_document(fields: PassageFields, owner_id: str, passage_index: int) -> tantivy.Document:
    """Return the tantivy document for passage number `passage_index` of the file `owner_id`."""
    document = tantivy.Document()
    document.add_text(WORDS_FIELD, fields.lowercase_words)
    document.add_text(CASED_FIELD, fields.cased_words)
    document.add_text(PROMINENT_FIELD, fields.prominent_words)
    document.add_text(OWNER_FIELD, owner_id)
    document.add_unsigned(ORDER_FIELD, fields.order_key)
    document.add_unsigned(NUMBER_FIELD, passage_index)
    document.add_bytes(STORED_FIELD, fields.stored_bytes)
    return document


def _hash_text(text: str, size_bytes: int) -> int:
    """Return a BLAKE2b hash of `text` as an unsigned integer of `size_bytes` bytes."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=size_bytes).digest())


def to_search_result(document: tantivy.Document) -> SearchResult:
    """Decode the stored field of a passage's index document into a search result."""
    title, snippet, url, location = document[STORED_FIELD][0].decode().split(_STORED_SEPARATOR)
    return SearchResult(title, snippet, url, LOCAL_SOURCE_NAME, location)
