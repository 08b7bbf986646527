"""Heuristics that infer a list's layout: its separator, header, form columns and line style."""
