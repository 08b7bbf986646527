"""Ranking a class's attributes from a search log."""

from collections import Counter

import pytest

from sflink_gui.domain.attributes import SimilarityMeasure
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.mining.attributes import rank_attributes

# The steps of Figure 2 in Paşca (2007), on a made-up log about museums.
MUSEUMS = ["Prado", "Louvre", "Tate Modern", "Uffizi", "Hermitage"]
LOG = [
    "opening hours prado",
    "louvre opening hours",
    "prado museum late summer opening hours today",
    "tate modern gallery opening hours change",
    "uffizi address",
    "what is the street address for the louvre museum",
    "tate modern new address map",
    "floor plan for the uffizi museum",
    "floor plan for hermitage rooms",
    "hermitage floor plan",
    "painting louvre",
    "painting prado ceilings by numbers",
    "weather in madrid",
]
SEEDS = ["opening hours", "address"]


def rank_log(log=LOG, instances=MUSEUMS, seeds=SEEDS, measure=SimilarityMeasure.JENSEN_SHANNON):
    return rank_attributes(Counter(log), instances, seeds, measure, Progress())


def index_by_text(ranking):
    return {attribute.text: attribute for attribute in ranking.attributes}


def test_rank_attributes_extracts_context_templates():
    attributes_by_text = index_by_text(rank_log())
    templates = {
        text: {occurrence.template[:3] for occurrence in attributes_by_text[text].occurrences}
        for text in attributes_by_text
    }
    assert templates["opening hours"] == {
        ("", "", ""),
        ("", "museum late summer", "today"),
        ("", "gallery", "change"),
    }
    assert templates["address"] == {
        ("", "", ""),
        ("what is the street", "for the", "museum"),
        ("", "new", "map"),
    }
    assert templates["floor plan"] == {("", "for the", "museum"), ("", "for", "rooms"), ("", "", "")}
    assert templates["painting"] == {("", "", ""), ("", "", "ceilings by numbers")}


@pytest.mark.parametrize("measure", SimilarityMeasure)
def test_rank_attributes_ranks_attribute_above_cooccurring_phrase(measure):
    attributes_by_text = index_by_text(rank_log(measure=measure))
    assert attributes_by_text["floor plan"].score > attributes_by_text["painting"].score
    assert "weather" not in attributes_by_text


def test_context_template_reproduces_its_query():
    for attribute in rank_log().attributes:
        for occurrence in attribute.occurrences:
            assert occurrence.template.format_text(occurrence.instance, attribute.text) == occurrence.query


def test_rank_attributes_weights_templates_by_search_count():
    log = ["prado address"] * 9 + ["address of louvre", "prado shop", "history of louvre"]
    attributes_by_text = index_by_text(rank_log(log, seeds=["address"]))
    assert attributes_by_text["shop"].score > attributes_by_text["history"].score
    assert (attributes_by_text["address"].search_count, attributes_by_text["address"].instance_count) == (
        10,
        2,
    )


def test_rank_attributes_discounts_single_instance_phrase():
    log = [
        f"{museum} {attribute_text}" for museum in MUSEUMS for attribute_text in ("address", "tickets")
    ] + ["prado aardvark"] * 50
    assert list(index_by_text(rank_log(log))) == ["address", "tickets", "aardvark"]


def test_rank_attributes_ignores_case_and_punctuation():
    noisy_log = [query.title().replace(" ", ",  ", 1) + "?" for query in LOG]
    noisy_attributes = rank_log(noisy_log, seeds=["Opening-Hours", " ADDRESS"]).attributes
    clean_attributes = rank_log().attributes
    assert [(attribute.text, attribute.score) for attribute in noisy_attributes] == [
        (attribute.text, attribute.score) for attribute in clean_attributes
    ]


def test_rank_attributes_retains_accents():
    attributes_by_text = index_by_text(
        rank_log(["louvre adresse", "prado telephone", "Louvre Téléphone"], seeds=["adresse"])
    )
    assert {
        text: (attribute.search_count, attribute.is_seed) for text, attribute in attributes_by_text.items()
    } == {
        "adresse": (1, True),
        "téléphone": (2, False),
    }


def test_rank_attributes_reports_missing_seed():
    assert rank_log(seeds=["address", "weather"]).missing_seeds == ["weather"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seeds": ["weather"]}, "No seed occurs.*“weather”"),
        ({"seeds": [" ", "?"]}, "at least one seed"),
        ({"instances": ["Rijksmuseum", "IS"]}, "names any of these instances"),
    ],
)
def test_rank_attributes_rejects_unusable_seeds_or_instances(arguments, message):
    with pytest.raises(UserError, match=message):
        rank_log(**arguments)
