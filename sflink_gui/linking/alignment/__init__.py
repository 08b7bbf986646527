"""Scoring of pairs by spelling: blocking, letter alignment, and a model of how a list abbreviates.

The data is held in flat numpy arrays. Names follow one convention: `short_index` and `long_index` are
positions in the lists of forms, and parallel arrays of them identify pairs.
"""
