"""The alphabetical order and grouping that the HTML and DOCX glossaries share, and their preview."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import BinaryIO, NamedTuple

from sflink_gui.domain.exports import ExportData, ExportedLink
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.delimited import write_delimited_rows
from sflink_gui.exporters.meanings import EXPORT_PROGRESS_STAGE, validate_language_tag
from sflink_gui.text.cleaning import normalize_for_search

GLOSSARY_HEADERS = ("Abbreviation", "Stands for")
NON_ALPHABETIC_HEADING = "#"  # for short forms that begin with a digit or an ideograph
_FIRST_IDEOGRAPH = "\u2e80"  # From this code point on, nearly every short form would get its own heading.


class GlossaryMeaning(NamedTuple):
    """One long form of a glossary entry."""

    long_form: str
    details: Sequence[str]  # "header: cell" for each non-empty extra column that is exported


class GlossaryExportEntry(NamedTuple):
    """A short form with all of its meanings."""

    short_form: str
    meanings: Sequence[GlossaryMeaning]


class _SortKey(NamedTuple):
    """A link's position in the glossary, most significant field first."""

    heading: str
    normalized_short_form: str  # letters and digits only
    short_form: str
    normalized_long_form: str


def group_entries_by_initial(
    export: ExportData, progress: Progress
) -> Iterator[tuple[str, list[GlossaryExportEntry]]]:
    """Yield (heading, entries) for each initial letter of the short forms, in alphabetical order.

    Punctuation is ignored, so .NET is filed under N.
    """
    batches = iter_batches_with_progress(export.links, EXPORT_PROGRESS_STAGE, progress)
    keyed_links = [(_build_sort_key(link), link) for link in chain.from_iterable(batches)]
    keyed_links.sort(key=itemgetter(0))
    for heading, section in groupby(keyed_links, lambda keyed_link: keyed_link[0].heading):
        progress.raise_if_cancelled()
        links_by_short_form = groupby((link for _, link in section), lambda link: link.short_form)
        entries = [
            GlossaryExportEntry(short_form, [_build_meaning(export, link) for link in links])
            for short_form, links in links_by_short_form
        ]
        yield heading, entries


def _build_sort_key(link: ExportedLink) -> _SortKey:
    """Return the key that orders `link` by heading, then by short form, then by long form."""
    alphanumerics = "".join(filter(str.isalnum, normalize_for_search(link.short_form)))
    initial = alphanumerics[:1]
    heading = initial.upper() if initial.isalpha() and initial < _FIRST_IDEOGRAPH else NON_ALPHABETIC_HEADING
    return _SortKey(heading, alphanumerics, link.short_form, normalize_for_search(link.long_form))


def _build_meaning(export: ExportData, link: ExportedLink) -> GlossaryMeaning:
    """Return the link's long form, with its non-empty extra cells if the option `with_columns` is set."""
    cells = zip(export.extra_headers, link.extra_cells, strict=True) if export.options.with_columns else ()
    return GlossaryMeaning(link.long_form, [f"{header}: {cell}" for header, cell in cells if cell])


def write_glossary_preview(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write the content of the HTML or DOCX glossary as tab-separated text, for a preview."""
    validate_language_tag(export.options.language)
    rows = (
        (short_form, " · ".join([long_form, *details]))
        for _, entries in group_entries_by_initial(export, progress)
        for short_form, meanings in entries
        for long_form, details in meanings
    )
    write_delimited_rows(stream, [GLOSSARY_HEADERS, *rows], "\t")
