"""A document reader for a worker process. Its imports finish before the timeout for a file starts."""

import os

from sflink_gui.sources.local.indexer import _iter_passage_batches


def read_batches_or_crash_on_pdf(path, progress):
    """Yield the passage batches of `path`, or abort the process if it is a PDF."""
    yield from os.abort() if path.endswith(".pdf") else _iter_passage_batches(path, progress)
