"""Grouping of links by meaning, and the URI and language that a meaning has in every export format."""

import re
from collections.abc import Iterator, Sequence

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.exports import ExportData, ExportedLink
from sflink_gui.domain.formatting import format_quoted
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress

EXPORT_PROGRESS_STAGE = "Exporting"

_URI_PATTERN = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20\x7f<>"{}|^`\\]+')
_LANGUAGE_TAG_PATTERN = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*")


def validate_language_tag(text: str) -> str:
    """Return `text` stripped of whitespace. Raise UserError unless it is empty or a tag such as pt-BR."""
    language = text.strip()
    if language and not _LANGUAGE_TAG_PATTERN.fullmatch(language):
        raise UserError(f"{format_quoted(language)} is not a language code. Use one such as en, fr or pt-BR.")
    return language


def get_meaning_language(link: ExportedLink, default_language: str) -> str:
    """Return the language tag of the link's meaning, or `default_language` if it has no valid one."""
    language = link.metadata.language
    return language if language and _LANGUAGE_TAG_PATTERN.fullmatch(language) else default_language


def get_distinct_variants(links: Sequence[ExportedLink]) -> list[str]:
    """Return the variant names of the meaning that `links` share.

    A variant is omitted if, ignoring case, it repeats the long form, a short form or an earlier variant.
    """
    forms = (links[0].long_form, *(link.short_form for link in links))
    variants_by_key = {form.casefold(): "" for form in forms}  # "" reserves the key, and is filtered out
    for variant in links[0].metadata.variants:
        variants_by_key.setdefault(variant.casefold(), variant)
    return list(filter(None, variants_by_key.values()))


def validate_uri(text: str, option_label: str) -> str:
    """Return `text` if it is an absolute URI. Otherwise raise a UserError that names `option_label`."""
    if not _URI_PATTERN.fullmatch(text):
        raise UserError(
            f"The {option_label} {format_quoted(text)} must be a full address without spaces, "
            "such as https://example.org/."
        )
    return text


def build_base_uri(export: ExportData) -> str:
    """Return the option `base_uri`, validated and ending in a delimiter, or else a URN of the project id."""
    base_uri = export.options.base_uri.strip()
    if not base_uri:
        return f"urn:uuid:{export.project_id}#"
    return validate_uri(base_uri, "base address") + ("" if base_uri.endswith(("/", "#", ":", "=")) else "/")


def build_meaning_uri_prefix(export: ExportData) -> str:
    """Return the prefix that, followed by a meaning's UUID, is the URI of that meaning."""
    return build_base_uri(export) + "meaning-"


def batch_links_by_meaning(export: ExportData, progress: Progress) -> Iterator[Sequence[list[ExportedLink]]]:
    """Return batches of meanings, where a meaning is the list of its links, in order of first appearance."""
    links_by_meaning_uuid: dict[str, list[ExportedLink]] = {}
    for batch in iter_batches_with_progress(export.links, "Grouping by meaning", progress):
        for link in batch:
            links_by_meaning_uuid.setdefault(link.meaning_uuid, []).append(link)
    return iter_batches_with_progress(list(links_by_meaning_uuid.values()), EXPORT_PROGRESS_STAGE, progress)
