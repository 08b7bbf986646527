"""A small sheet for the tests of editing and querying rows."""

ROWS = [
    ["DOI", "Digital Object Identifier", "10"],
    ["ILL", "Interlibrary Loan", "9"],
    ["IL", " interlibrary  loan", ""],
    ["ÖNB", "Österreichische Nationalbibliothek", "100"],
    ["RDA", "Research Data Alliance", ""],
    ["RDA", "Resource Description and Access", ""],
]
SHEET_ID = 1


def get_row_ids(project):
    """Return the ids of the sheet's data rows, in order."""
    return project.sheets.get_data_row_ids(SHEET_ID)
