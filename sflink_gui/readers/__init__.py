"""Readers that parse files and pasted text into lists of forms, document sections and search logs.

`registry` declares the file formats, `formats` has a parser for each, and `detection` infers a list's layout.
A list passes through `table_reader` (bytes to ParsedTable) and `list_parser` (ParsedTable to ParsedList).

An error message that starts with "It" is about one file, whose name the caller adds.
"""
