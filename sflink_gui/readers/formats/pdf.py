"""PDF files, read one page at a time. Use this only in a worker: PDFium may crash, and is not thread-safe.

`pdf_lines` extracts the lines of a page, and `pdf_rows` reconstructs the rows of a list from them.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any, BinaryIO, NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.formats.pdf_lines import PdfLine, extract_page_lines
from sflink_gui.readers.formats.pdf_rows import iter_row_blocks
from sflink_gui.readers.sections import sanitize_metadata_title
from sflink_gui.runtime.files import PDF_MAGIC_BYTES

MAX_PAGE_CHARACTERS = 1_000_000  # a dense newspaper page has 50,000
RUNNING_HEAD_WINDOW_RADIUS = 2  # in pages, because left and right pages have different running heads
MAX_SENTENCE_FRAGMENT_LENGTH = 400  # on each side of a page break

_PAGE_NUMBER_PATTERN = re.compile(
    r"[-–— \[(]*(?:[a-z]{1,6}\.? )?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|/|de|von|af) ?\d+)?[-–— \])]*",
    re.IGNORECASE,
)
_SENTENCE_END_PATTERN = re.compile(r"[.!?:][\"”’)]?(?:\s+|\Z)|\n\n")


class _Page(NamedTuple):
    """The lines of a page, classified."""

    number: int  # 1-based
    body_lines: list[PdfLine]
    footnote_lines: list[PdfLine]  # in small type, below the body
    margin_texts: list[str]  # running heads and page numbers


def is_pdf(prefix: bytes) -> bool:
    """Return whether `prefix` starts with the PDF signature, after any whitespace."""
    return prefix.lstrip().startswith(PDF_MAGIC_BYTES)


def read_pdf_sections(_file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Yield a section for each page of the PDF at `path`, and one for each sentence that spans two pages.

    A running head is included only once. Raises UserError at the end if most pages have no text.
    """
    url = path.as_uri()
    seen_running_heads: set[str] = set()  # without their digits
    empty_page_count = 0
    # A page is pending until the next one shows whether its last sentence continues.
    pending_page = None
    pending_text = ""
    with _open_document(path) as document:
        title = sanitize_metadata_title(document.get_metadata_value("Title")) or path.stem

        def build_page_section(page: _Page, body_text: str) -> DocumentSection:
            """Return a page's section: its new running heads, then `body_text`, then its footnotes."""
            running_heads = [
                text
                for text in page.margin_texts
                if not _PAGE_NUMBER_PATTERN.fullmatch(text)
                and re.sub(r"\d+", "", text) not in seen_running_heads
            ]
            seen_running_heads.update(re.sub(r"\d+", "", text) for text in running_heads)
            paragraphs = filter(None, [*running_heads, body_text, _join_lines(page.footnote_lines)])
            location = f"{path.name}, page {page.number}"
            return DocumentSection(title, "\n\n".join(paragraphs), f"{url}#page={page.number}", location)

        try:
            for page in _iter_pages(document, has_columns=False):
                empty_page_count += not (page.body_lines or page.margin_texts)
                previous_text, sentence, pending_text = _extract_spanning_sentence(
                    pending_text, _join_lines(page.body_lines)
                )
                if pending_page:
                    yield build_page_section(pending_page, previous_text)
                    if sentence:
                        location = f"{path.name}, pages {pending_page.number}–{page.number}"
                        yield DocumentSection(title, sentence, f"{url}#page={pending_page.number}", location)
                pending_page = page
        except UserError:
            if pending_page:
                yield build_page_section(pending_page, pending_text)
            raise
        if pending_page:
            yield build_page_section(pending_page, pending_text)
        _check_text_layer(empty_page_count, len(document))


def read_pdf_blocks(data: bytes) -> Iterator[Block]:
    """Yield the rows of a list in a PDF, with tabs between columns, and its margin texts as NON_CONTENT.

    Raises UserError at the end if most pages have no text.
    """
    empty_page_count = 0
    with _open_document(data) as document:
        for page in _iter_pages(document, has_columns=True):
            empty_page_count += not (page.body_lines or page.margin_texts)
            yield from iter_row_blocks([*page.body_lines, *page.footnote_lines], page.number)
            for text in page.margin_texts:
                yield Block(BlockType.NON_CONTENT, (text,), page_number=page.number)
        _check_text_layer(empty_page_count, len(document))


def _check_text_layer(empty_page_count: int, page_count: int) -> None:
    """Raise a UserError that recommends OCR if more than half of the pages have no text."""
    if empty_page_count > page_count / 2:
        is_entirely_empty = empty_page_count == page_count
        subject = "It has" if is_entirely_empty else f"{empty_page_count:,} of its {page_count:,} pages have"
        raise UserError(f"{subject} no text, so it was probably scanned. Run text recognition (OCR) on it.")


@contextmanager
def _open_document(source: Path | bytes) -> Iterator[Any]:
    """Yield a pypdfium2 document. PDFium errors, including those in the `with` block, become UserError."""
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(source)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UserError("It is protected by a password.") from error
        # A path was selected by its suffix, so it may not be a PDF. Bytes were selected by their signature.
        is_path = isinstance(source, Path)
        raise UserError("It is damaged, or not a PDF file." if is_path else "It is damaged.") from error


def _iter_pages(document: Any, has_columns: bool) -> Iterator[_Page]:
    """Yield each page with its lines classified, using a sliding window of pages to detect running heads.

    `has_columns` is passed to `extract_page_lines`. Raises UserError at a page over MAX_PAGE_CHARACTERS.
    """
    radius = RUNNING_HEAD_WINDOW_RADIUS
    window = deque[list[PdfLine]]([[]] * radius, maxlen=2 * radius + 1)
    oversized_page_number = None
    for index in range(len(document) + radius):
        lines = []
        if index < len(document) and not oversized_page_number:
            with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
                if text_page.count_chars() > MAX_PAGE_CHARACTERS:
                    oversized_page_number = index + 1
                else:
                    _, page_bottom, _, page_top = page.get_bbox()
                    lines = extract_page_lines(text_page, page_bottom, page_top, has_columns)
        window.append(lines)
        if index >= radius:
            page_number = index - radius + 1  # of the page at the centre of the window
            if page_number == oversized_page_number:
                raise UserError(f"Page {page_number:,} has more than {MAX_PAGE_CHARACTERS:,} characters.")
            yield _classify_page_lines(page_number, list(window))


def _iter_running_head_keys(lines: Iterable[PdfLine], page_number: int) -> Iterator[tuple[str, int]]:
    """Yield (text, rounded baseline) keys for each margin line, which are equal for the same running head.

    A line has one key as it is, and one for each number in it, made relative to `page_number`.
    """
    for line in lines:
        if line.is_in_margin:
            text = line.text
            position = round(line.baseline / 4)
            yield text, position
            for match in re.finditer(r"\b\d{1,4}\b", text[:200]):
                yield f"{text[: match.start()]}\0{int(match[0]) - page_number}{text[match.end() :]}", position


def _classify_page_lines(page_number: int, window: list[list[PdfLine]]) -> _Page:
    """Split the lines of the centre page of `window` into body, footnotes and margin texts.

    A margin text is a page number on the first or last line, or a margin line that recurs within `window`.
    """
    lines = window[RUNNING_HEAD_WINDOW_RADIUS]
    neighbour_keys = {
        key
        for page_offset, neighbour_lines in enumerate(window, -RUNNING_HEAD_WINDOW_RADIUS)
        if page_offset
        for key in _iter_running_head_keys(neighbour_lines, page_number + page_offset)
    }
    baselines = [line.baseline for line in lines]
    outer_baselines = (min(baselines), max(baselines)) if lines else ()
    content_lines = []
    margin_texts = []
    for line in lines:
        is_margin_text = line.is_in_margin and (
            (line.baseline in outer_baselines and re.fullmatch(r"[-– ]*\d{1,4}[-– ]*", line.text))
            or not neighbour_keys.isdisjoint(_iter_running_head_keys([line], page_number))
        )
        if is_margin_text:
            margin_texts.append(line.text)
        else:
            content_lines.append(line)
    median_height = median_low([line.height for line in content_lines] or [0])
    body_end = len(content_lines)
    while body_end and content_lines[body_end - 1].height < 0.92 * median_height:
        body_end -= 1
    return _Page(page_number, content_lines[:body_end], content_lines[body_end:], margin_texts)


def _join_lines(lines: list[PdfLine]) -> str:
    """Join `lines` with newlines, and with a blank line where a wide gap or font change ends a paragraph."""
    gaps = [upper.baseline - lower.baseline for upper, lower in pairwise(lines)]
    median_gap = median_low([gap for gap in gaps if gap > 0] or [0])
    fragments = [line.text for line in lines[:1]]
    for (upper, lower), gap in zip(pairwise(lines), gaps, strict=True):
        is_separated = gap > 1.4 * median_gap or abs(upper.height - lower.height) > 0.2 * lower.height
        is_continuation = lower.text[0].islower() or lower.text[0] == "(" or upper.text[-1] == "-"
        fragments += ["\n\n" if is_separated and not is_continuation else "\n", lower.text]
    return "".join(fragments)


def _iter_sentence_ends(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """Yield the sentence ends in `text` from index `start`.

    Punctuation after an upper-case letter, as in an initial, ends a sentence only at a paragraph break.
    """
    for match in _SENTENCE_END_PATTERN.finditer(text, start):
        if "\n\n" in match[0] or not text[match.start() - 1 : match.start()].isupper():
            yield match


def _extract_spanning_sentence(text: str, next_text: str) -> tuple[str, str, str]:
    """Return (rest of `text`, sentence, rest of `next_text`) for the sentence that spans a page break.

    If there is none, the sentence is "" and both page texts are unchanged.
    """
    unchanged = (text, "", next_text)
    last_line = text.rpartition("\n")[2]
    is_last_line_full = last_line.count(" ") >= 4 and len(last_line) >= 30
    is_continuation = next_text[:1].islower() or next_text.startswith("(") or last_line.endswith(("-", ","))
    if not (text and next_text and (is_last_line_full or is_continuation)):
        return unchanged
    search_start = max(len(text) - MAX_SENTENCE_FRAGMENT_LENGTH, 0)
    if sentence_ends := list(_iter_sentence_ends(text, search_start)):
        start = sentence_ends[-1].end()
    elif len(text) <= MAX_SENTENCE_FRAGMENT_LENGTH:
        start = 0
    else:
        start = len(text) - len(last_line)
    if start == len(text):
        return unchanged
    end_match = next(_iter_sentence_ends(next_text[: MAX_SENTENCE_FRAGMENT_LENGTH + 1]), None)
    if not end_match and not is_continuation:  # The lines are probably the rows of a table.
        return unchanged
    end = end_match.end() if end_match else len(next_text.partition("\n")[0])
    return text[:start].rstrip(), f"{text[start:]}\n{next_text[:end].rstrip()}", next_text[end:].lstrip()
