"""Tests of learning how a list abbreviates."""

from tests.support.default_linker import link_forms


def test_abbreviation_model_learns_to_skip_word_that_list_always_omits():
    topics = ["Data Mining", "Rare Books", "Map Reading", "Oral History", "Web Archives", "Folk Song"]
    short_forms = ["".join(word[0] for word in topic.split()) for topic in topics]
    long_forms = [f"Annual Workshop on {topic}" for topic in [*topics, "Paper Care"]] + ["Zinc Paper Care"]
    assert link_forms([*short_forms, "PC"], long_forms)["PC"][0].long_form == "Annual Workshop on Paper Care"
