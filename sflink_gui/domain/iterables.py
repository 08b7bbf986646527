"""Batching, interleaving and grouping of sequences."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sflink_gui.domain.progress import Progress

# Small enough that the window can repaint between batches.
PROGRESS_BATCH_SIZE = 2_000


def iter_batches[Item](items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Return an iterator over consecutive slices of `items`, each of at most `size` items."""
    return (items[start : start + size] for start in range(0, len(items), size))


def iter_batches_with_progress[Item](
    items: Sequence[Item], stage: str, progress: Progress
) -> Iterator[Sequence[Item]]:
    """Yield slices of PROGRESS_BATCH_SIZE items, reporting `stage` before each, which raises if cancelled."""
    for batch_index, batch in enumerate(iter_batches(items, PROGRESS_BATCH_SIZE)):
        progress.report_stage(stage, batch_index * PROGRESS_BATCH_SIZE, len(items))
        yield batch


def iter_round_robin[Item](sources: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """Yield one item from each of `sources` in rotation, lazily, until all are exhausted."""
    iterators = deque(map(iter, sources))
    while iterators:
        iterator = iterators.popleft()
        for item in islice(iterator, 1):
            iterators.append(iterator)
            yield item


def group_consecutive_numbers(numbers: Iterable[int]) -> list[list[int]]:
    """Return distinct `numbers` as sorted, half-open [start, stop] ranges of consecutive values."""
    if isinstance(numbers, range):
        return [[numbers.start, numbers.stop]]
    ranges: list[list[int]] = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number:
            ranges[-1][1] += 1
        else:
            ranges.append([number, number + 1])
    return ranges
