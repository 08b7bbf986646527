"""Filling and searching a local index."""

import json

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, Query


def write_jsonl_texts(path, *texts):
    """Write `texts` to `path` as JSON Lines documents."""
    path.write_text("".join(f"{json.dumps({'text': text})}\n" for text in texts), encoding="utf-8")


def update_index(index, *paths):
    """Index the documents under `paths`, and return the report."""
    return index.update(paths, Progress())


def search_snippets(index, *phrases, **options):
    """Return the snippets that `index` finds. A phrase in upper case is a short form."""
    query = Query(tuple(Phrase(text, is_short_form=text.isupper()) for text in phrases), **options)
    return [result.snippet for result in index.search_batch([query], Progress())[0]]


def get_indexed_snippets(index):
    """Return the text of every passage in `index`."""
    return [passage.snippet for passage in index.iter_passages()]
