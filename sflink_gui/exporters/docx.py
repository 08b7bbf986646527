"""The glossary as a table in a Word document."""

from collections.abc import Iterator
from html import escape
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sflink_gui.domain.exports import ExportData
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.glossary import GLOSSARY_HEADERS, group_entries_by_initial
from sflink_gui.exporters.meanings import validate_language_tag
from sflink_gui.exporters.output import sanitize_xml_text

_COLUMN_WIDTHS_TWIPS = (2000, 7000)  # a twip is 1/20 point; the sum fits both A4 and Letter

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS_URL = "http://schemas.openxmlformats.org"
_WORD_XMLNS = f'xmlns:w="{_SCHEMAS_URL}/wordprocessingml/2006/main"'
_MEDIA_TYPE_PREFIX = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_CONTENT_TYPES_XML = f"""<Types xmlns="{_SCHEMAS_URL}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/word/document.xml" ContentType="{_MEDIA_TYPE_PREFIX}.document.main+xml"/>
<Override PartName="/word/styles.xml" ContentType="{_MEDIA_TYPE_PREFIX}.styles+xml"/>
</Types>"""
_RELATIONSHIPS_TEMPLATE = f"""<Relationships xmlns="{_SCHEMAS_URL}/package/2006/relationships">
<Relationship Id="rId1" Type="{_SCHEMAS_URL}/officeDocument/2006/relationships/{{}}" Target="{{}}"/>
</Relationships>"""
_STYLES_TEMPLATE = f"""<w:styles {_WORD_XMLNS}>
<w:docDefaults><w:rPrDefault><w:rPr>
<w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/><w:sz w:val="20"/>{{}}
</w:rPr></w:rPrDefault></w:docDefaults>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/>
<w:pPr><w:spacing w:before="30" w:after="30"/></w:pPr></w:style>
<w:style w:type="paragraph" w:styleId="Title"><w:name w:val="Title"/><w:basedOn w:val="Normal"/>
<w:pPr><w:spacing w:after="240"/></w:pPr><w:rPr><w:b/><w:sz w:val="36"/></w:rPr></w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Term"><w:name w:val="Term"/>
<w:basedOn w:val="Normal"/><w:rPr><w:b/></w:rPr></w:style>
<w:style w:type="paragraph" w:customStyle="1" w:styleId="Detail"><w:name w:val="Detail"/>
<w:basedOn w:val="Normal"/><w:rPr><w:color w:val="59636E"/><w:sz w:val="17"/></w:rPr></w:style>
</w:styles>"""
_BORDER = 'w:val="single" w:sz="4" w:space="0" w:color="BFC5CC"'
_TABLE_START_XML = f"""<w:tbl><w:tblPr><w:tblW w:w="{sum(_COLUMN_WIDTHS_TWIPS)}" w:type="dxa"/>
<w:tblBorders><w:bottom {_BORDER}/><w:insideH {_BORDER}/></w:tblBorders><w:tblLayout w:type="fixed"/>
<w:tblCellMar><w:left w:w="80" w:type="dxa"/><w:right w:w="80" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblGrid>{"".join(f'<w:gridCol w:w="{width}"/>' for width in _COLUMN_WIDTHS_TWIPS)}</w:tblGrid>"""


def write_docx_glossary(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write a DOCX file with the export's title and an alphabetical table of short and long forms."""
    language = validate_language_tag(export.options.language)
    fragments_by_part = {
        "[Content_Types].xml": [_CONTENT_TYPES_XML],
        "_rels/.rels": [_RELATIONSHIPS_TEMPLATE.format("officeDocument", "word/document.xml")],
        "word/_rels/document.xml.rels": [_RELATIONSHIPS_TEMPLATE.format("styles", "styles.xml")],
        "word/styles.xml": [_STYLES_TEMPLATE.format(f'<w:lang w:val="{language}"/>' if language else "")],
        "word/document.xml": _iter_document_xml(export, progress),
    }
    with ZipFile(stream, "w") as archive:
        for part_name, fragments in fragments_by_part.items():
            # ZipInfo's default date is constant, so the same glossary gives the same bytes.
            archive.writestr(ZipInfo(part_name), "".join([_XML_DECLARATION, *fragments]), ZIP_DEFLATED)


def _iter_document_xml(export: ExportData, progress: Progress) -> Iterator[str]:
    """Yield the fragments of word/document.xml: the title, a header row, and one table row per link."""
    yield f"<w:document {_WORD_XMLNS}><w:body>{_format_paragraph(export.title, 'Title')}{_TABLE_START_XML}"
    yield _format_row(*(_format_paragraph(header, "Term") for header in GLOSSARY_HEADERS), is_header=True)
    for _, entries in group_entries_by_initial(export, progress):
        for short_form, meanings in entries:
            for long_form, details in meanings:
                details_xml = "".join(_format_paragraph(detail, "Detail") for detail in details)
                meaning_xml = _format_paragraph(long_form, "Normal") + details_xml
                yield _format_row(_format_paragraph(short_form, "Term"), meaning_xml)
    yield "</w:tbl><w:p/></w:body></w:document>"


def _format_row(*cells: str, is_header: bool = False) -> str:
    """Return a table row's XML, given the XML in its two cells. A header is shaded, and repeats per page."""
    shading = '<w:shd w:val="clear" w:color="auto" w:fill="E4E8EC"/>' if is_header else ""
    header_flag = "<w:tblHeader/>" if is_header else ""
    cells_xml = "".join(
        f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{shading}</w:tcPr>{cell}</w:tc>'
        for width, cell in zip(_COLUMN_WIDTHS_TWIPS, cells, strict=True)
    )
    return f"<w:tr><w:trPr><w:cantSplit/>{header_flag}</w:trPr>{cells_xml}</w:tr>\n"


def _format_paragraph(text: str, style_id: str) -> str:
    """Return the XML of a paragraph in the style `style_id`, with `text` escaped and on one line."""
    single_line = " ".join(sanitize_xml_text(text).split())
    run_xml = f"<w:r><w:t>{escape(single_line, quote=False)}</w:t></w:r>"
    return f'<w:p><w:pPr><w:pStyle w:val="{style_id}"/></w:pPr>{run_xml}</w:p>'
