"""Checks on the rows of a list (duplicates, misspellings, implausible pairs), and their fixes."""
