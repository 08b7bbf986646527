"""A journal list for JabRef: a full title and its abbreviation on each line, with no header."""

from itertools import chain
from typing import BinaryIO

from sflink_gui.domain.exports import ExportData
from sflink_gui.domain.iterables import iter_batches_with_progress
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.meanings import EXPORT_PROGRESS_STAGE
from sflink_gui.exporters.output import write_utf8
from sflink_gui.text.cleaning import normalize_for_search


def write_jabref(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write one CSV line of long form and short form for each distinct pair, sorted by long form."""
    keyed_pairs = sorted(
        {(normalize_for_search(link.long_form), link.long_form, link.short_form) for link in export.links}
    )
    batches = iter_batches_with_progress(keyed_pairs, EXPORT_PROGRESS_STAGE, progress)
    for _, long_form, short_form in chain.from_iterable(batches):
        write_utf8(stream, f"{_quote_field(long_form)},{_quote_field(short_form)}\n")


def _quote_field(text: str) -> str:
    """Return `text` as a quoted CSV field. Backslashes are doubled, since JabRef reads them as escapes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '""') + '"'
