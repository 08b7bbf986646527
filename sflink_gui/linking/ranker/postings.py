"""An inverted index that finds the items sharing keys with each query, at a bounded cost per query."""

from collections.abc import Iterator, Sequence

import numpy as np

from sflink_gui.linking.arrays import (
    Array,
    argsort_within_groups,
    compute_offsets,
    expand_ranges,
    iter_slices,
)

POSTING_BATCH_SIZE = 150_000
ITEM_BATCH_SIZE = 10_000


class PostingsIndex:
    """An index of items by key. Items and keys are both consecutive integers from 0."""

    def __init__(self, keys_by_item: Sequence[Array], key_count: int) -> None:
        """Invert `keys_by_item` into a sorted list of items for each of the `key_count` keys."""
        self._item_count = max(len(keys_by_item), 1)
        packed_batches = [np.empty(0, np.int64)]
        self.posting_counts = np.zeros(key_count, np.int64)  # the number of items with each key
        for batch in iter_slices(len(keys_by_item), ITEM_BATCH_SIZE):
            keys = np.concatenate(keys_by_item[batch], dtype=np.int64)
            items = np.repeat(
                np.arange(batch.start, batch.stop), [len(item_keys) for item_keys in keys_by_item[batch]]
            )
            self.posting_counts += np.bincount(keys, minlength=key_count)
            packed_batches.append(keys * self._item_count + items)
        self._starts = compute_offsets(self.posting_counts)
        self._items = (np.sort(np.concatenate(packed_batches)) % self._item_count).astype(np.int32)

    def iter_shared_key_weights(
        self, queries: Sequence[Sequence[int]], key_weights: Array, max_postings: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield batches of parallel arrays: query index, item, and the total weight of their shared keys.

        A query is a sequence of keys. It reads its rarest keys first, up to `max_postings` postings.
        """
        for batch in iter_slices(len(queries), max(POSTING_BATCH_SIZE // max_postings, 1)):
            batch_queries = queries[batch]
            keys = np.array([key for query in batch_queries for key in query], np.int64)
            query_index = np.repeat(np.arange(len(batch_queries)), [len(query) for query in batch_queries])
            order, rank = argsort_within_groups(query_index, -self.posting_counts[keys])
            keys = keys[order]
            query_index = query_index[order]
            # The number of postings that the query reads before each key.
            preceding_counts = compute_offsets(self.posting_counts[keys])
            preceding_counts -= preceding_counts[np.arange(len(keys)) - rank]
            key_index, posting_index = expand_ranges(
                self._starts[keys], np.clip(max_postings - preceding_counts, 0, self.posting_counts[keys])
            )
            if not len(key_index):
                continue
            # Sorting integers that encode their key index is much faster than `argsort`.
            pair_keys = query_index[key_index] * self._item_count + self._items[posting_index]
            pair_keys, key_index = np.divmod(np.sort(pair_keys * len(keys) + key_index), len(keys))
            pair_starts = np.flatnonzero(np.diff(pair_keys, prepend=-1))
            query_offset, items = np.divmod(pair_keys[pair_starts], self._item_count)
            yield (
                query_offset + batch.start,
                items,
                np.add.reduceat(key_weights[keys[key_index]], pair_starts),
            )
