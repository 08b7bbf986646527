"""Spreadsheet cell references in A1 notation."""


def format_cell_reference(row_number: int, column_index: int) -> str:
    """Return the A1 reference of a cell, such as "B3", from a 1-based row and a 0-based column."""
    return f"{format_column_letters(column_index)}{row_number}"


def format_column_letters(column_index: int) -> str:
    """Return the spreadsheet name of a 0-based column: "A" for 0, "AA" for 26."""
    letters = ""
    quotient = column_index + 1
    while quotient:
        quotient, remainder = divmod(quotient - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return letters
