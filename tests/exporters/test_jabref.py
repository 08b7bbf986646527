"""The JabRef journal list."""

import csv
import io

from tests.support.export_builders import build_export, make_link, write_export_file


def test_jabref_list_puts_title_first_and_escapes_backslashes(tmp_path):
    links = [
        make_link("Z. Phys.", 'Zeitschrift "für", Physik'),
        make_link("A&A", "Astronomy \\& Astrophysics"),
    ]
    text = write_export_file(tmp_path, "jabref", build_export(links)).read_text("utf-8")
    assert list(csv.reader(io.StringIO(text), escapechar="\\")) == [
        [link.long_form, link.short_form] for link in links[::-1]
    ]
