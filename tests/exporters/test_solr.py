"""The synonyms file, by itself and in real search engines with the settings of docs/exports.md."""

import re
import sys

import pytest
import requests

from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.registry import preview_export
from tests.support.export_builders import build_export, make_link, write_export_file
from tests.support.export_samples import SAMPLE_LINKS
from tests.support.list_files import SAMPLE_PAIRS
from tests.support.real_servers import create_solr_core, populate_opensearch, post_request

SAFE_PAIRS = [
    *SAMPLE_PAIRS,
    ("#OA", "open => access"),
    ("TP", "title\\page"),
    ("R&D", "research and development"),
    ("U.S.", "United States"),
    ("Am. Lit.", "American Literature"),
    ("CaMK", "Ca2+/calmodulin-dependent kinase"),
    ("東大", "東京大学"),
]
# Short form, long form, and part of the expected reason for excluding them.
UNSAFE_PAIRS = [
    ("%", "percent", "no word"),
    ("amp", "&", "no word"),
    ("½", "one half", "no word"),
    ("C#", "C Sharp", "signs"),
    ("C++", "C Plus Plus", "signs"),
    ("CO₂", "carbon dioxide", "signs"),
    ("CD4-", "lacking the marker", "signs"),
    ("CPP", "C++", "signs"),
    ("STL", "C++ Standard Library", "signs"),
    ("K", "potassium", "on its own"),
    ("911", "emergency line", "number"),
    ("IT", "information technology", "ordinary"),
    ("OF", "Old French", "ordinary"),
    ("WHO", "World Health Organization", "ordinary"),
    ("AIDS", "acquired immunodeficiency syndrome", "ordinary"),
    ("No.", "numero", "ordinary"),
    (".NET", "Microsoft framework", "ordinary"),
    ("TO-DO", "task list", "ordinary"),
]
ORDINARY_TEXTS = [
    "who is it",
    "history of finding aids",
    "vitamin c",
    "vitamin k",
    "c standard library",
    "co op",
    "cd4 cells",
    "porsche 911",
    "no net to do",
    "Another Firm Inc.",
]
EXPORT = build_export(
    make_link(short_form, long_form) for short_form, long_form, *_ in [*SAFE_PAIRS, *UNSAFE_PAIRS]
)


def get_excluded_short_forms(pairs, **options):
    """Return the short forms of the `pairs` that a synonyms export excludes."""
    export = build_export((make_link(*pair) for pair in pairs), **options)
    return [pair.short_form for pair in preview_export("solr", export, Progress()).excluded_pairs]


def test_synonyms_file_has_line_per_meaning(tmp_path):
    export = build_export([*SAMPLE_LINKS[1:4], make_link("#OA", "a => b, c\\d")])
    assert write_export_file(tmp_path, "solr", export).read_bytes().decode().split("\n") == [
        "ALA, A.L.A., American Library Association",
        "ALA, alanine",
        r"\#OA, a \=> b\, c\\d",
        "",
    ]


def test_unsafe_pairs_are_excluded_with_reasons(tmp_path):
    excluded_pairs = preview_export("solr", EXPORT, Progress()).excluded_pairs
    assert [(pair.short_form, pair.long_form) for pair in excluded_pairs] == [
        (short_form, long_form) for short_form, long_form, _ in UNSAFE_PAIRS
    ]
    pairs_with_wrong_reason = [
        pair
        for pair, (*_, expected_reason) in zip(excluded_pairs, UNSAFE_PAIRS, strict=True)
        if expected_reason not in pair.reason
    ]
    assert pairs_with_wrong_reason == []
    assert len(write_export_file(tmp_path, "solr", EXPORT).read_bytes().splitlines()) == len(SAFE_PAIRS)


def test_meaning_retains_its_safe_short_forms(tmp_path):
    export = build_export(
        make_link(short_form, "World Health Organization") for short_form in ("WHO", "W.H.O.")
    )
    assert write_export_file(tmp_path, "solr", export).read_text() == "W.H.O., World Health Organization\n"


def test_keep_option_forces_form_unless_file_would_not_load():
    assert get_excluded_short_forms(
        [("WHO", "World Health Organization"), ("%", "percent")], keep=("WHO", "%")
    ) == ["%"]


def test_rare_words_are_excluded_but_known_acronyms_are_not():
    words = ["MUMPS", "CITE", "APPS", "GEODE", "ELK"]
    acronyms = ["NASA", "UNESCO", "DNA", "ISBN", "DOI"]
    assert get_excluded_short_forms((short_form, "some name") for short_form in [*words, *acronyms]) == words


def test_language_option_adds_common_words():
    pairs = [("ABER", "Amt für Bildung, Erziehung und Recht"), ("UNESCO", "Organisation für Bildung")]
    assert [get_excluded_short_forms(pairs, language=tag) for tag in ("", "da", "de-AT")] == [
        [],
        [],
        ["ABER"],
    ]


def create_solr_search(synonyms, texts):
    """Index `texts` in a new Solr core that uses `synonyms`, and return a function that searches it."""
    core_url = create_solr_core({"acronyms.txt": synonyms})
    synonym_filter = {
        "name": "synonymGraph",
        "synonyms": "acronyms.txt",
        "ignoreCase": "true",
        "tokenizerFactory": "solr.StandardTokenizerFactory",
    }
    analyzer = {"tokenizer": {"name": "standard"}, "filters": [{"name": "lowercase"}]}
    field_type = {
        "name": "names",
        "class": "solr.TextField",
        "indexAnalyzer": analyzer,
        "queryAnalyzer": {**analyzer, "filters": [synonym_filter, *analyzer["filters"]]},
    }
    schema_changes = {"add-field-type": field_type, "add-field": {"name": "name", "type": "names"}}
    post_request(f"{core_url}/schema", json=schema_changes)
    documents = [{"id": str(index), "name": text} for index, text in enumerate(texts)]
    post_request(f"{core_url}/update?commit=true", json=documents)

    def search_texts(query):
        params = {
            "q": re.sub(r"([^\w ])", r"\\\1", query),
            "defType": "edismax",
            "qf": "name",
            "rows": len(texts),
        }
        hits = post_request(f"{core_url}/select", data=params)["response"]["docs"]
        return {texts[int(hit["id"])] for hit in hits}

    return search_texts


def create_opensearch_search(synonyms, texts):
    """Index `texts` in a new OpenSearch index with `synonyms`, and return a function that searches it."""
    index_url = populate_opensearch([{"text": text} for text in texts])
    analysis = {
        "filter": {"acronyms": {"type": "synonym_graph", "synonyms": synonyms.split("\n")[:-1]}},
        "analyzer": {"with_acronyms": {"tokenizer": "standard", "filter": ["lowercase", "acronyms"]}},
    }
    post_request(f"{index_url}/_close")
    response = requests.put(f"{index_url}/_settings", json={"analysis": analysis}, timeout=300)
    assert response.ok, response.text
    post_request(f"{index_url}/_open?wait_for_active_shards=1")

    def search_texts(query):
        match = {"query": query, "analyzer": "with_acronyms", "auto_generate_synonyms_phrase_query": False}
        data = post_request(
            f"{index_url}/_search", json={"query": {"match": {"text": match}}, "size": len(texts)}
        )
        return {hit["_source"]["text"] for hit in data["hits"]["hits"]}

    return search_texts


real_engines = pytest.mark.parametrize("create_search", [create_solr_search, create_opensearch_search])


@real_engines
def test_real_engine_finds_either_form_and_other_searches_are_unchanged(tmp_path, create_search):
    texts = [*ORDINARY_TEXTS, *(form for pair in [*SAFE_PAIRS, *UNSAFE_PAIRS] for form in pair[:2])]
    search = create_search(write_export_file(tmp_path, "solr", EXPORT).read_text(encoding="utf-8"), texts)
    baseline_search = create_search("zzq, zzr\n", texts)
    for short_form, long_form in SAFE_PAIRS:
        assert long_form in search(short_form)
        assert short_form in search(long_form)
    assert "Another Firm Inc." not in search("OCLC")
    for query in [*ORDINARY_TEXTS, *(form for pair in UNSAFE_PAIRS for form in pair[:2])]:
        assert search(query) == baseline_search(query), query


@real_engines
def test_real_engine_loads_synonyms_for_every_printable_character(tmp_path, create_search):
    characters = filter(str.isprintable, map(chr, range(sys.maxunicode + 1)))
    forms = [character * 2 for character in characters if not character.isspace()]
    export = build_export(make_link(form, f"entry {number}") for number, form in enumerate([*forms, "OPAC"]))
    synonyms = write_export_file(tmp_path, "solr", export).read_text(encoding="utf-8")
    search = create_search(synonyms, [f"entry {len(forms)}"])
    assert search("OPAC")
