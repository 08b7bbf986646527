"""CSV sheets for the tests of reimport and export."""

import csv
from pathlib import Path

VERSIONED_LIST_DIRECTORY = Path(__file__).parents[3] / "shared" / "data" / "kept-list"
HEADER_ROW = ["Code", "Name", "Desk"]
ILL_ROW = ["ILL", "interlibary loan", "Loans"]
OPAC_ROW = ["OPAC", "online public access catalog", ""]
RDA_ROW = ["RDA", "Research Data Alliance", "Data"]


def write_csv_rows(rows, name="list.csv", separator=",", encoding="utf-8"):
    """Write `rows` as CSV to the file `name`, and return `name`."""
    with Path(name).open("w", newline="", encoding=encoding) as stream:
        csv.writer(stream, delimiter=separator).writerows(rows)
    return name


def read_csv_rows(name, separator=","):
    """Return the rows of the UTF-8 CSV file `name`."""
    with Path(name).open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.reader(stream, delimiter=separator))
