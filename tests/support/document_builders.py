"""Builders of small PDF, Word and MARC documents."""

import io
import zipfile

import pymarc


def build_pdf(*pages, title=""):
    """Return the bytes of a PDF. Each page is a list of lines, or of (x, y, size, text).

    A page with no lines looks like a scan.
    """
    page_references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{page_references}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in pages:
        positioned_lines = [
            (50, 700 - 14 * line_index, 12, line) if isinstance(line, str) else line
            for line_index, line in enumerate(lines)
        ]
        content = " ".join(
            f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET" for x, y, size, text in positioned_lines
        )
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F1 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    objects.append(f"<</Title({title})>>")
    body = "%PDF-1.4\n"
    xref_table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for index, pdf_object in enumerate(objects, 1):
        xref_table += f"{len(body):010} 00000 n \n"
        body += f"{index} 0 obj\n{pdf_object}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R/Info {len(objects)} 0 R>>\n"
    trailer += f"startxref\n{len(body)}\n%%EOF\n"
    return (body + xref_table + trailer).encode()


def build_docx(body, prologue="", parts=None):
    """Return the bytes of a Word file with the XML `body`. `parts` maps further member names to their XML."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'{prologue}<w:document xmlns:w="urn:w">{body}</w:document>')
        for name, xml in (parts or {}).items():
            archive.writestr(name, xml)
    return file.getvalue()


def build_docx_paragraph(text):
    """Return the Word XML of a paragraph with `text`."""
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def build_docx_table(rows):
    """Return the Word XML of a table with `rows` of cell texts."""
    row_xmls = ("".join(f"<w:tc>{build_docx_paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in row_xmls)}</w:tbl>"


def build_marc_record(name, acronym):
    """Return a MARC record with `name` as its 110 heading and `acronym` as a 410 cross-reference."""
    record = pymarc.Record(force_utf8=True)
    record.add_field(pymarc.Field("001", data="n123"))
    for tag, text in [("110", name), ("410", acronym)]:
        subfields = [pymarc.Subfield("a", text), pymarc.Subfield("0", "id-9")]
        record.add_field(pymarc.Field(tag, pymarc.Indicators("2", " "), subfields))
    return record
