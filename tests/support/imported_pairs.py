"""Running the default linker on a list that consists of imported pairs."""

from tests.support.default_linker import link_forms
from tests.support.fake_searchers import InMemorySearcher


def link_imported_pairs(imported_pairs, texts=(), **options):
    """Return the default linker's ranking of `imported_pairs`, with `texts` as the only evidence."""
    short_forms, long_forms = (list(dict.fromkeys(forms)) for forms in zip(*imported_pairs, strict=True))
    return link_forms(
        short_forms, long_forms, InMemorySearcher(texts), imported_pairs=set(imported_pairs), **options
    )
