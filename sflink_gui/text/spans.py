"""The type of a character range in a text."""

type Span = tuple[int, int]  # start and exclusive end, in code points
