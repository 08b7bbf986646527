"""Tests of learning which segments abbreviate which words."""

from tests.support.default_linker import link_forms


def test_lexicon_learns_segment_that_does_not_align_with_its_word():
    topics = ["Mining", "Books", "Reading", "History", "Archives", "Songs", "Theatre", "Pottery", "Castles"]
    short_forms = [f"{topic[:4]}. {segment}" for topic in topics for segment in ("Xy.", "Qz.")]
    long_forms = [f"{topic} {word}" for topic in topics[:-1] for word in ("Newsletter", "Handbook")]
    imported_pairs = set(zip(short_forms, long_forms, strict=False))
    ranking = link_forms(
        short_forms, [*long_forms, "Castles Newsletter", "Castles Handbook"], imported_pairs=imported_pairs
    )
    assert ranking["Cast. Xy."][0].long_form == "Castles Newsletter"
    assert ranking["Cast. Qz."][0].long_form == "Castles Handbook"
