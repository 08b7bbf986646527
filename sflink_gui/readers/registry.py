"""The registry of file formats: how each is recognized, and how it is read as a document and as a list.

To add a format, write a module in `formats` and add an entry to FILE_FORMATS.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import DocumentSection
from sflink_gui.readers import limits
from sflink_gui.readers.authority_records import AuthorityRecord
from sflink_gui.readers.blocks import Block
from sflink_gui.readers.detection.line_parser import normalize_glossary_lines
from sflink_gui.readers.detection.separator import has_delimited_header
from sflink_gui.readers.formats import (
    docx,
    html,
    json_lines,
    json_yaml,
    latex,
    marc,
    markdown,
    pdf,
    plain_text,
    skos,
    solr,
    sssom,
)
from sflink_gui.readers.typography import normalize_typography

# A document reader yields every section that it can, and then raises UserError if any part was unreadable.
type DocumentReader = Callable[[BinaryIO, Path], Iterator[DocumentSection]]

# The length of the file prefix that format detection examines, in bytes or characters.
DETECTION_PREFIX_LENGTH = 100_000

HTML_FORMAT_NAME = "a web page"
MARKDOWN_FORMAT_NAME = "Markdown"

# Users expect these to be read, so a directory scan reports them as unreadable instead of skipping them.
_UNSUPPORTED_DOCUMENT_SUFFIXES = (".doc", ".odt", ".rtf", ".pages", ".epub", ".ppt", ".pptx")


@dataclass(frozen=True, slots=True)
class FileFormat:
    """A registry entry: a format's suffixes, detectors and readers.

    A document's format is selected by suffix. A list's format is detected mainly from its content, because
    suffixes are often wrong.
    """

    name: str  # completes the error message "list.pdf is ..."
    import_suffixes: tuple[str, ...] = ()  # offered when the user imports a list

    # Reading as a document.
    document_readers: Mapping[tuple[str, ...], DocumentReader] = field(default_factory=dict)  # by suffixes

    # Detecting a list, in order of precedence.
    matches_bytes: Callable[[bytes], object] | None = None  # takes the undecoded file
    identifying_suffixes: tuple[str, ...] = ()
    matches_text: Callable[[str], object] | None = None  # takes the decoded prefix
    # Takes the file name and the decoded prefix. Not called if the text has a delimited header.
    resembles_text: Callable[[str, str], object] | None = None

    # Reading as a list. At most one is set; a spreadsheet has none, and is read as a Grid.
    parse_text: Callable[[str, Progress], Iterable[Block]] | None = None
    parse_bytes: Callable[[bytes], Iterable[Block]] | None = None
    read_records: Callable[[BinaryIO], Iterable[AuthorityRecord]] | None = None

    may_crash: bool = False  # its parser can crash the process, so even a small file is read in a worker

    @property
    def is_spreadsheet(self) -> bool:
        """Whether the format has no list parser, so that a list in it is read as a Grid."""
        return not (self.parse_text or self.parse_bytes or self.read_records)


def _read_xml_sections(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Read an XML document as XHTML if it starts like a web page, and otherwise as MARCXML."""
    is_html = html.is_html_document(file.read(2_000).decode(errors="replace"))
    file.seek(0)
    return html.read_html_sections(file, path) if is_html else marc.read_marcxml_sections(file, path)


# This order determines that of the suffix lists below. If two detectors of one kind match, the earlier
# entry wins.
FILE_FORMATS = (
    FileFormat("CSV", import_suffixes=(".csv", ".tsv", ".tab")),
    FileFormat(
        "JSON",
        import_suffixes=(".json",),
        identifying_suffixes=(".json",),
        matches_text=json_yaml.is_json,
        parse_text=lambda text, _: json_yaml.parse_json_blocks(text),
    ),
    FileFormat(
        "YAML",
        import_suffixes=(".yaml", ".yml"),
        identifying_suffixes=(".yaml", ".yml"),
        resembles_text=lambda _, prefix: json_yaml.is_yaml_record_list(prefix),
        parse_text=lambda text, _: json_yaml.parse_yaml_blocks(text),
        may_crash=True,
    ),
    FileFormat(
        "a Word document",
        import_suffixes=(".docx",),
        document_readers={(".docx",): docx.read_docx_sections},
        matches_bytes=docx.is_docx,
        parse_bytes=lambda data: docx.read_docx_blocks(io.BytesIO(data)),
    ),
    FileFormat(
        "a PDF",
        import_suffixes=(".pdf",),
        document_readers={(".pdf",): pdf.read_pdf_sections},
        matches_bytes=lambda data: pdf.is_pdf(data[:DETECTION_PREFIX_LENGTH]),
        parse_bytes=pdf.read_pdf_blocks,
        may_crash=True,
    ),
    FileFormat(
        HTML_FORMAT_NAME,
        import_suffixes=(".html", ".htm", ".xhtml"),
        document_readers={(".html", ".htm", ".xhtml"): html.read_html_sections},
        identifying_suffixes=(".html", ".htm", ".xhtml"),
        matches_text=html.is_html_fragment,
        parse_text=lambda text, _: html.parse_html(text, is_list=True).blocks,
    ),
    FileFormat(
        MARKDOWN_FORMAT_NAME,
        import_suffixes=(".md",),
        document_readers={(".md", ".markdown"): markdown.read_markdown_sections},
        identifying_suffixes=(".md", ".markdown", ".mdx", ".rmd", ".qmd"),
        resembles_text=lambda _, prefix: markdown.contains_markdown_table(prefix),
        parse_text=lambda text, _: markdown.parse_markdown_blocks(text),
    ),
    FileFormat(
        "plain text",
        import_suffixes=(".txt",),
        document_readers={(".txt", ".text"): plain_text.read_plain_text_sections},
    ),
    FileFormat("a workbook", import_suffixes=(".xlsx", ".xlsm", ".xls", ".ods")),
    FileFormat(  # A list in JSON Lines is detected and parsed as JSON.
        "JSON Lines",
        document_readers={
            (".jsonl", ".ndjson"): json_lines.read_json_lines_sections,
            (".jsonl.gz", ".ndjson.gz"): json_lines.read_gzip_json_lines_sections,
        },
    ),
    FileFormat(
        "SSSOM",
        resembles_text=lambda _, prefix: sssom.is_sssom(prefix),
        parse_text=lambda text, _: sssom.parse_sssom_blocks(text),
    ),
    FileFormat(
        "LaTeX",
        import_suffixes=(".tex",),
        identifying_suffixes=(".tex",),
        resembles_text=lambda _, prefix: latex.is_latex(prefix),
        parse_text=latex.parse_latex_blocks,
    ),
    FileFormat(
        "synonyms",
        resembles_text=solr.is_solr_synonyms,
        parse_text=lambda text, _: solr.parse_solr_synonym_blocks(text),
    ),
    FileFormat(
        "MARC",
        import_suffixes=(".mrc", ".mrk", ".xml", ".marcxml"),
        document_readers={
            (".mrc", ".marc"): marc.read_binary_marc_sections,
            (".mrk",): marc.read_mnemonic_marc_sections,
            (".xml", ".marcxml"): _read_xml_sections,
        },
        matches_bytes=lambda data: marc.detect_marc_reader(data[:DETECTION_PREFIX_LENGTH]),
        read_records=marc.read_marc_authority_records,
    ),
    FileFormat(
        "SKOS",
        import_suffixes=(".ttl", ".nt", ".rdf", ".jsonld"),
        matches_bytes=lambda data: skos.detect_rdf_syntax(data[:DETECTION_PREFIX_LENGTH]),
        read_records=partial(skos.read_skos_authority_records, max_buffered_subjects=10 * limits.MAX_ROWS),
        may_crash=True,
    ),
)
FORMATS_BY_NAME = {file_format.name: file_format for file_format in FILE_FORMATS}


def _collect_import_suffixes(predicate: Callable[[FileFormat], bool]) -> tuple[str, ...]:
    """Return the import suffixes of the formats that satisfy `predicate`, in registry order."""
    return tuple(
        suffix for file_format in filter(predicate, FILE_FORMATS) for suffix in file_format.import_suffixes
    )


SPREADSHEET_SUFFIXES = _collect_import_suffixes(lambda file_format: file_format.is_spreadsheet)
# A file with one of these suffixes is treated as a list by default, and not as a document.
LIST_SUFFIXES = SPREADSHEET_SUFFIXES + _collect_import_suffixes(
    lambda file_format: not file_format.is_spreadsheet and not file_format.document_readers
)
IMPORTABLE_SUFFIXES = LIST_SUFFIXES + _collect_import_suffixes(
    lambda file_format: not file_format.is_spreadsheet and bool(file_format.document_readers)
)
DOCUMENT_SUFFIXES = tuple(
    suffix for file_format in FILE_FORMATS for suffixes in file_format.document_readers for suffix in suffixes
)
_WORKER_DOCUMENT_SUFFIXES = tuple(
    suffix
    for file_format in FILE_FORMATS
    if file_format.may_crash
    for suffixes in file_format.document_readers
    for suffix in suffixes
)


# Lists.


def detect_binary_format(data: bytes) -> FileFormat | None:
    """Return the format of `data` among those whose parsers take undecoded bytes, or None."""
    for file_format in FILE_FORMATS:
        if file_format.matches_bytes and file_format.matches_bytes(data):
            return file_format
    return None


def find_format_by_suffix(file_name: str) -> FileFormat | None:
    """Return the format whose `identifying_suffixes` include the suffix of `file_name`, or None."""
    suffix = Path(file_name).suffix.lower()
    for file_format in FILE_FORMATS:
        if suffix in file_format.identifying_suffixes:
            return file_format
    return None


def detect_text_format(file_name: str, prefix: str) -> FileFormat | None:
    """Return the markup format of a list that starts with `prefix`; None for delimited or plain text."""
    if html.is_html_document(prefix):
        return FORMATS_BY_NAME[HTML_FORMAT_NAME]
    if file_format := find_format_by_suffix(file_name):
        return file_format
    for file_format in FILE_FORMATS:
        if file_format.matches_text and file_format.matches_text(prefix):
            return file_format
    if has_delimited_header(prefix.splitlines()[:5]):
        return None
    for file_format in FILE_FORMATS:
        if file_format.resembles_text and file_format.resembles_text(file_name, prefix):
            return file_format
    return None


# Documents.


def has_document_suffix(file_name: str) -> bool:
    """Return whether `file_name` has a document suffix, even an unsupported one such as .doc."""
    return file_name.lower().endswith(DOCUMENT_SUFFIXES + _UNSUPPORTED_DOCUMENT_SUFFIXES)


def must_read_in_worker(file_name: str) -> bool:
    """Return whether a document with this suffix needs a worker process, however small it is."""
    return file_name.lower().endswith(_WORKER_DOCUMENT_SUFFIXES)


def read_document(file: BinaryIO, path: Path) -> Iterator[DocumentSection]:
    """Return the normalized sections of `file`, read in the format that the suffix of `path` selects.

    Raises UserError at once for an unsupported suffix, and after the readable sections for a damaged file.
    """
    file_name = path.name.lower()
    for file_format in FILE_FORMATS:
        for suffixes, read_sections in file_format.document_readers.items():
            if file_name.endswith(suffixes):
                return map(_normalize_section, read_sections(file, path))
    raise UserError("This kind of file cannot be read. Save it as PDF, DOCX, HTML or plain text.")


def _normalize_section(section: DocumentSection) -> DocumentSection:
    """Return `section` with its typography normalized and its glossary lines made tab-separated."""
    title = normalize_typography(section.title)
    text = normalize_glossary_lines(normalize_typography(section.text))
    if title == section.title and text == section.text:
        return section
    return replace(section, title=title, text=text)
