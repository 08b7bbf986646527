"""Selects the relevant part of a search result's text, because a snippet can be an entire page."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sflink_gui.text.spans import Span

MAX_UNTRUNCATED_LENGTH = 420
CONTEXT_LENGTH = 130
MAX_WORD_BOUNDARY_OFFSET = 25  # how many characters a cut may move to fall between words


class ExcerptSegment(NamedTuple):
    """A run of an excerpt's text, and whether it is part of a mention of either form."""

    text: str
    is_short_form: bool = False
    is_long_form: bool = False


def build_excerpt(
    text: str, short_form_spans: Sequence[Span] = (), long_form_spans: Sequence[Span] = ()
) -> list[ExcerptSegment]:
    """Split `text` into segments at the boundaries of the spans, marking those inside a span.

    Text longer than MAX_UNTRUNCATED_LENGTH is cut to the context of the closest short form and long form
    mentions, with an ellipsis segment for each omission.
    """
    segments: list[ExcerptSegment] = []
    previous_stop = 0
    for start, stop in _select_windows(text, short_form_spans, long_form_spans):
        if start > previous_stop:
            segments.append(ExcerptSegment(" … " if segments else "… "))
        segments += _iter_segments(text, start, stop, short_form_spans, long_form_spans)
        previous_stop = stop
    return [*segments, ExcerptSegment(" …")] if previous_stop < len(text) else segments


def clip_spans(spans: Sequence[Span], start: int, stop: int) -> list[Span]:
    """Return the parts of `spans` that lie in [start, stop), with offsets relative to `start`."""
    return [
        (max(span_start, start) - start, min(span_stop, stop) - start)
        for span_start, span_stop in spans
        if span_start < stop and span_stop > start
    ]


def _select_windows(
    text: str, short_form_spans: Sequence[Span], long_form_spans: Sequence[Span]
) -> list[Span]:
    """Return the one or two ranges of `text` to display, in order and without overlap.

    Short text is one range. Otherwise each of the closest mentions, or else the start of `text`, is extended
    by CONTEXT_LENGTH on both sides and cut at a nearby space.
    """
    if len(text) <= MAX_UNTRUNCATED_LENGTH:
        return [(0, len(text))]
    anchors = _find_closest_spans(sorted(short_form_spans), sorted(long_form_spans)) or [(0, CONTEXT_LENGTH)]
    windows: list[Span] = []
    for anchor_start, anchor_stop in anchors:
        start = max(anchor_start - CONTEXT_LENGTH, 0)
        stop = min(anchor_stop + CONTEXT_LENGTH, len(text))
        if start:
            start = text.find(" ", start, start + MAX_WORD_BOUNDARY_OFFSET) + 1 or start
        if stop < len(text):
            space_index = text.rfind(" ", stop - MAX_WORD_BOUNDARY_OFFSET, stop)
            if space_index > 0:
                stop = space_index
        if windows and start <= windows[-1][1]:
            start, previous_stop = windows.pop()
            stop = max(stop, previous_stop)
        windows.append((start, stop))
    return windows


def _find_closest_spans(short_form_spans: list[Span], long_form_spans: list[Span]) -> list[Span]:
    """Return the short form span and long form span with the smallest gap between them, in text order.

    Both lists must be sorted. If either is empty, return only the first span of the other, if it has any.
    """
    if not short_form_spans or not long_form_spans:
        return (short_form_spans or long_form_spans)[:1]
    adjacent_pairs = []
    for short_form_span in short_form_spans:
        index = bisect(long_form_spans, short_form_span)
        for long_form_span in long_form_spans[max(index - 1, 0) : index + 1]:
            adjacent_pairs.append(sorted([short_form_span, long_form_span]))
    return min(adjacent_pairs, key=lambda pair: pair[1][0] - pair[0][1])


def _iter_segments(
    text: str, start: int, stop: int, short_form_spans: Sequence[Span], long_form_spans: Sequence[Span]
) -> Iterator[ExcerptSegment]:
    """Yield `text[start:stop]` split at every span boundary, marking the forms that cover each segment."""
    window_text = text[start:stop]
    short_form_spans = clip_spans(short_form_spans, start, stop)
    long_form_spans = clip_spans(long_form_spans, start, stop)
    boundaries = {0, len(window_text)}.union(*short_form_spans, *long_form_spans)
    for left, right in pairwise(sorted(boundaries)):
        yield ExcerptSegment(
            window_text[left:right],
            is_short_form=any(span_start <= left < span_stop for span_start, span_stop in short_form_spans),
            is_long_form=any(span_start <= left < span_stop for span_start, span_stop in long_form_spans),
        )
