"""Incremental deallocation of large containers."""


class IncrementalDeallocDict[Key, Value](dict[Key, Value]):
    """A dict that frees its items one at a time, so that other threads can run in between.

    Freeing the evidence for 50,000 rows at once holds the GIL for half a second.
    """

    def __del__(self) -> None:
        """Pop the items one at a time, so that the GIL can be released between deallocations."""
        while self:
            self.popitem()
