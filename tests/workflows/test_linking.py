"""Tests for linker runs: caching, failed searches, budgets, hit counts and authority records."""

import shutil
from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD, SearchDirection
from sflink_gui.domain.errors import CancelledError, SearchFailedError, SourceStoppedError, UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.domain.review import QueueFlags
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.domain.search import PartialResults, SearchLimits, SearchResult
from sflink_gui.workflows import consent, linking, ranking, services
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.documents import add_documents, remove_documents
from sflink_gui.workflows.project import Project
from sflink_gui.workflows.ranking import iter_ranked_pairs
from sflink_gui.workflows.searcher import SourceSet
from tests.support.loopback_server import MockResponse
from tests.support.mock_authorities import AUTHORITY_HANDLERS
from tests.support.projects import (
    DOCUMENT_TEXTS,
    LONG_FORMS,
    SHORT_FORMS,
    get_evidence,
    get_queue_item_id,
    get_queue_items,
    get_review_detail,
    import_rows,
    import_unpaired_lists,
    index_texts,
    link_project,
)

LOAN = "interlibrary loan"
FORM_COUNT = len(SHORT_FORMS) + len(LONG_FORMS)
document_words = st.sampled_from([*SHORT_FORMS[:4], *LONG_FORMS[:4], "(", ")", "and", "the"])


class FakeSource:
    """A search source over DOCUMENT_TEXTS that records each phrase in `searched_phrases`.

    `on_search(phrase, progress)` is called for each search. It may raise, or return a truthy outcome that
    replaces the results.
    """

    limits = SearchLimits()
    batch_size = 1

    def __init__(self, name="Fake", base_url="https://example.org", on_search=lambda phrase, progress: None):
        self.name = self.cache_key = name
        self.base_url = base_url
        self.on_search = on_search
        self.searched_phrases = []

    def search_batch(self, queries, progress):
        [phrase] = [query.phrases[0].text for query in queries]
        self.searched_phrases.append(phrase)
        matches = [(index, text) for index, text in enumerate(DOCUMENT_TEXTS) if phrase in text]
        results = [SearchResult("", text, f"{self.base_url}/{index}", self.name) for index, text in matches]
        return [self.on_search(phrase, progress) or results]


@pytest.fixture
def use_sources(monkeypatch):
    """A function that makes runs search only the given sources, and returns the first."""

    def use_sources(*sources):
        monkeypatch.setattr(linking, "open_sources", lambda *_: nullcontext(SourceSet(services=sources)))
        return sources[0]

    return use_sources


def get_ranking(project):
    """Return the project's ranked pairs as a list."""
    return list(iter_ranked_pairs(project))


def raise_quota_error(*_):
    """Raise the error with which a source stops for the rest of the run."""
    raise SourceStoppedError("The quota is spent.")


def test_second_run_makes_no_call_and_gives_same_ranking(ranked_project):
    first_ranking = get_ranking(ranked_project)
    second_run = link_project(ranked_project)
    assert (second_run.call_count, second_run.failed_search_count) == (0, 0)
    assert second_run.search_count > 0
    assert get_ranking(ranked_project) == first_ranking


def test_cancelled_run_resumes_from_cache(project_with_lists, use_sources):
    source = use_sources(
        FakeSource(on_search=lambda phrase, progress: phrase == "DOI" and progress.request_cancellation())
    )
    with pytest.raises(CancelledError):
        link_project(project_with_lists, "count")
    assert not project_with_lists.runs.get_latest_run().is_finished
    completed_count = len(source.searched_phrases)
    source.on_search = lambda *_: None
    assert link_project(project_with_lists, "count").call_count == FORM_COUNT - completed_count
    assert set(Counter(source.searched_phrases).values()) == {1}


def test_failed_unsearched_and_empty_searches_are_distinguished(project_with_lists, use_sources):
    source = use_sources(
        FakeSource(on_search=lambda phrase, _: phrase == "ILL" and SearchFailedError("It timed out."))
    )
    assert get_evidence(project_with_lists, "ZZQ", "").groups == []
    run = link_project(project_with_lists, "count")
    assert (run.failed_search_count, run.warnings) == (1, ["1 search failed: It timed out."])
    assert get_review_detail(project_with_lists, "ILL").queue_item.flags & QueueFlags.SEARCH_FAILED
    assert [group.error_message for group in get_evidence(project_with_lists, "ILL", "").groups] == [
        "It timed out."
    ]
    assert [
        (group.error_message, group.other_results)
        for group in get_evidence(project_with_lists, "ZZQ", "").groups
    ] == [("", [])]

    source.on_search = lambda *_: None
    source.searched_phrases = []
    link_project(project_with_lists, "count")
    assert source.searched_phrases == ["ILL"]
    assert project_with_lists.queue.count_items_by_flag()[QueueFlags.SEARCH_FAILED] == 0


def test_partial_results_count_and_are_requested_again(project_with_lists, use_sources):
    partial_results = PartialResults([SearchResult("", f"{LOAN} (ILL), from a snippet", "", "Fake")])
    source = use_sources(FakeSource(on_search=lambda phrase, _: phrase == "ILL" and partial_results))
    link_project(project_with_lists, "count-forward")
    assert [hit.result for hit in get_evidence(project_with_lists, "ILL", LOAN).hits] == partial_results
    source.searched_phrases = []
    link_project(project_with_lists, "count-forward")
    assert source.searched_phrases == ["ILL"]


def test_stopped_source_is_not_queried_again_and_run_retains_its_results(project_with_lists, use_sources):
    def stop_on_opac(phrase, _):
        if phrase == "OPAC":
            raise SourceStoppedError("The quota is spent.")

    source = use_sources(FakeSource(on_search=stop_on_opac))
    run = link_project(project_with_lists, "count-forward")
    assert source.searched_phrases[-1] == "OPAC"
    assert run.failed_search_count == len(SHORT_FORMS) - len(source.searched_phrases) + 1
    assert "The quota is spent." in run.warnings[0]
    assert get_review_detail(project_with_lists, "ILL").queue_item.long_form == LOAN


def test_same_page_or_passage_from_several_sources_counts_once(project_with_lists, use_sources):
    def build_search_hook(base_url, prefix):
        """Return an `on_search` hook that gives one result for "ILL", whose text starts with `prefix`."""
        return lambda phrase, _: (
            [SearchResult("", f"{prefix} {LOAN} (ILL)", f"{base_url}/0", prefix)] * (phrase == "ILL")
        )

    same_page = FakeSource("Two", on_search=build_search_hook("http://www.example.org", "Same page"))
    other_page = FakeSource("Four", on_search=build_search_hook("https://example.com", "Other page"))
    use_sources(FakeSource("One"), same_page, FakeSource("Mirror", "https://example.net"), other_page)
    link_project(project_with_lists, "count-forward")
    hit_counts = Counter(hit.result.source for hit in get_evidence(project_with_lists, "ILL", LOAN).hits)
    assert hit_counts == {"One": 2, "Other page": 1}


@pytest.mark.parametrize("method", ["combined", "count"])
def test_expired_results_are_retained_until_replaced(project_with_lists, use_sources, method):
    source = use_sources(FakeSource())
    search_count = link_project(project_with_lists, method).search_count
    before = get_ranking(project_with_lists)
    linking.expire_web_results(project_with_lists)
    source.on_search = raise_quota_error
    run = link_project(project_with_lists, method)
    assert run.failed_search_count == search_count
    assert run.warnings[-1] == f"The earlier results of {search_count} searches were kept."
    assert get_ranking(project_with_lists) == before

    source.on_search = lambda phrase, _: phrase == "ILL" and [SearchResult("", "ILL is closed.", "", "Fake")]
    assert link_project(project_with_lists, method).call_count >= FORM_COUNT
    assert not [
        hit
        for hit in get_evidence(project_with_lists, "ILL", LOAN).hits
        if hit.direction is SearchDirection.FORWARD
    ]


def test_results_under_other_cache_key_are_retained_while_searches_fail(project_with_lists, use_sources):
    source = use_sources(FakeSource())
    link_project(project_with_lists, "count")
    before = get_evidence(project_with_lists, "ILL", LOAN).hits
    source.cache_key = "other settings"
    source.on_search = raise_quota_error
    link_project(project_with_lists, "count")
    assert get_evidence(project_with_lists, "ILL", LOAN).hits == before
    assert get_review_detail(project_with_lists, "ILL").queue_item.flags & QueueFlags.SEARCH_FAILED


def test_failed_search_has_no_count(project_with_lists, use_sources):
    use_sources(
        FakeSource(on_search=lambda phrase, _: phrase == "ILL" and SearchFailedError("It timed out."))
    )
    link_project(project_with_lists)
    top_pairs = {pair.short_form: pair for pair in get_ranking(project_with_lists) if pair.rank == 1}
    ill = top_pairs["ILL"]
    issn = top_pairs["ISSN"]
    assert (ill.count_forward, ill.count_backward, ill.failed_searches) == (None, 2, 1)
    assert (issn.count_forward, issn.count_backward, issn.failed_searches) == (0, 0, 0)


def test_failed_probes_flag_every_queue_item(project_with_lists, use_sources):
    use_sources(FakeSource(on_search=raise_quota_error))
    assert link_project(project_with_lists, "planned-probing").failed_search_count
    assert project_with_lists.queue.count_items_by_flag()[QueueFlags.SEARCH_FAILED] == len(SHORT_FORMS)


def test_renaming_or_copying_documents_does_not_change_ranking(project_with_lists, tmp_path):
    directory = tmp_path / "papers"
    directory.mkdir()
    for index, text in enumerate(DOCUMENT_TEXTS):
        (directory / f"{index}.txt").write_text(text, encoding="utf-8")
    add_documents(project_with_lists, [directory], Progress())
    link_project(project_with_lists)
    before = get_ranking(project_with_lists)
    moved_directory = directory.rename(tmp_path / "moved")
    assert add_documents(project_with_lists, [moved_directory], Progress()).file_count == len(DOCUMENT_TEXTS)
    link_project(project_with_lists)
    assert get_ranking(project_with_lists) == before
    assert all("/moved/" in hit.result.url for hit in get_evidence(project_with_lists, "ILL", LOAN).hits)
    for path in list(moved_directory.iterdir()):
        shutil.copy(path, moved_directory / f"Copy of {path.name}")
    link_project(project_with_lists)
    assert get_ranking(project_with_lists) == before


def test_disputed_pair_is_flagged_and_not_high_confidence(empty_project):
    import_rows(empty_project, [("EAD", "Early Access Desk"), ("DOI", "Digital Object Identifier")])
    index_texts(empty_project)
    link_project(empty_project)
    assert QueueFlags.DISPUTED in get_review_detail(empty_project, "EAD").queue_item.flags
    assert empty_project.queue.get_high_confidence_item_ids(0.5) == [get_queue_item_id(empty_project, "DOI")]


def test_budget_is_shared_by_all_sources(project_with_lists, use_sources):
    use_sources(FakeSource("One"), FakeSource("Two"))
    assert linking.estimate_search_cost(project_with_lists, LinkOptions(budget=7)).call_count == 6
    assert 0 < link_project(project_with_lists, budget=7).call_count <= 6


def test_service_budget_does_not_limit_document_searches(ranked_project, monkeypatch):
    def get_top_long_forms():
        return {
            short_form: get_review_detail(ranked_project, short_form).queue_item.long_form
            for short_form in SHORT_FORMS[:4]
        }

    expected_long_forms = get_top_long_forms()
    document_hits = get_evidence(ranked_project, "DOI", "Digital Object Identifier").hits
    source = FakeSource()
    original_open_sources = linking.open_sources

    @contextmanager
    def open_sources_with_service(*arguments):
        with original_open_sources(*arguments) as sources:
            yield replace(sources, services=(source,))

    monkeypatch.setattr(linking, "open_sources", open_sources_with_service)
    assert link_project(ranked_project, budget=2).call_count >= len(source.searched_phrases) == 2
    assert get_top_long_forms() == expected_long_forms
    assert (
        len(get_evidence(ranked_project, "DOI", "Digital Object Identifier").hits) >= len(document_hits) > 0
    )
    for short_form, long_form in get_top_long_forms().items():
        counts = get_review_detail(ranked_project, short_form).suggestions[0].hit_counts
        assert len(get_evidence(ranked_project, short_form, long_form).hits) == sum(counts.values()) > 0


@settings(max_examples=12)
@given(
    st.lists(st.lists(document_words, min_size=2, max_size=8).map(" ".join), min_size=3, max_size=25),
    st.sampled_from(["count", "adaptive", "combined", "schwartz-hearst", "planned-probing"]),
)
def test_hit_counts_equal_number_of_displayed_snippets(tmp_path, texts, method):
    directory = tmp_path / str(uuid4())
    directory.mkdir()
    with Project.create(directory / "any.sflink") as project:
        import_unpaired_lists(project)
        index_texts(project, [*texts, DOCUMENT_TEXTS[0]])
        link_project(project, method)
        assert get_ranking(project)
        for pair in get_ranking(project):
            displayed_counts = Counter(
                hit.direction for hit in get_evidence(project, pair.short_form, pair.long_form).hits
            )
            counts_by_long_form = {
                suggestion.long_form: suggestion.hit_counts
                for suggestion in get_review_detail(project, pair.short_form).suggestions
            }
            assert [pair.count_forward, pair.count_backward, pair.count_probe] == [
                displayed_counts[direction] for direction in SearchDirection
            ]
            assert Counter(counts_by_long_form.get(pair.long_form)) == displayed_counts


def test_repeated_runs_do_not_grow_file_and_decision_retains_evidence(ranked_project):
    record_decision(ranked_project, "ILL", LOAN, DecisionStatus.ACCEPTED)
    expected_hits = get_evidence(ranked_project, "ILL", LOAN).hits
    file_sizes = []
    for edition in range(20):
        index_texts(
            ranked_project,
            [
                f"{text} Edition {edition:02}, line {index}."
                for text in DOCUMENT_TEXTS[3:]
                for index in range(9)
            ],
        )
        link_project(ranked_project)
        file_sizes.append(ranked_project.path.stat().st_size)
    assert file_sizes[-1] <= file_sizes[9] * 1.1
    evidence = get_evidence(ranked_project, "ILL", LOAN)
    assert evidence.is_decision_snapshot
    assert evidence.hits == expected_hits


def test_preliminary_ranking_is_published_but_never_replaces_searched_ranking(project_with_lists):
    index_texts(project_with_lists)
    counts = []

    def record_hit_count():
        counts.append(sum(get_review_detail(project_with_lists, "ILL").suggestions[0].hit_counts.values()))

    linking.run_linker(project_with_lists, LinkOptions(), Progress(), record_hit_count)
    assert counts[0] == 0
    counts.clear()
    linking.run_linker(project_with_lists, LinkOptions(), Progress(), record_hit_count)
    assert 0 not in counts


def test_unsupported_long_forms_are_ranked_but_not_suggested(ranked_project):
    ranked_long_forms = {pair.long_form for pair in get_ranking(ranked_project) if pair.short_form == "ZZQ"}
    assert len(ranked_long_forms) > 1
    assert [suggestion.long_form for suggestion in get_review_detail(ranked_project, "ZZQ").suggestions] == [
        get_review_detail(ranked_project, "ZZQ").queue_item.long_form
    ]


def test_list_without_long_forms_gets_them_from_evidence(empty_project):
    import_unpaired_lists(empty_project, ["EAD"], [])
    index_texts(empty_project)
    link_project(empty_project)
    suggestion = get_review_detail(empty_project, "EAD").suggestions[0]
    assert (suggestion.long_form, suggestion.is_new) == ("Encoded Archival Description", True)
    assert empty_project.forms.count_forms(FormKind.LONG) == 0


def test_newer_run_supersedes_older_run(project_with_lists, use_sources):
    use_sources(
        FakeSource(
            on_search=lambda phrase, _: (
                phrase == "DOI" and link_project(project_with_lists, "spelling") and None
            )
        )
    )
    with pytest.raises(UserError, match="another window"):
        link_project(project_with_lists, "count")
    assert get_review_detail(project_with_lists, "DOI").queue_item.confidence is not None


def test_project_from_another_computer_shows_evidence_but_does_not_search(
    ranked_project, tmp_path, monkeypatch
):
    services.enable_service(
        ranked_project, services.create_service("wikipedia", "http://127.0.0.1:9/api.php", {})
    )
    monkeypatch.setenv("SFLINK_HOME", str(tmp_path / "another user"))
    with Project.open(shutil.copy(ranked_project.path, tmp_path / "sent.sflink")) as project:
        assert get_evidence(project, "ILL", LOAN).hits
        assert len(consent.find_unapproved_sources(project)) == 2
        with pytest.raises(UserError, match=r"not turned on.*texts.jsonl.*127.0.0.1:9"):
            link_project(project)
        assert link_project(project, "spelling").search_count == 0


def test_missing_documents_and_index_are_reported_not_treated_as_empty(
    ranked_project, isolated_home_directory
):
    [documents_path] = ranked_project.settings.get_document_paths()
    documents_path.unlink()
    assert "texts.jsonl" in link_project(ranked_project).warnings[0]
    shutil.rmtree(isolated_home_directory / "cache")
    with pytest.raises(UserError, match="No text could be read"):
        link_project(ranked_project)
    assert get_evidence(ranked_project, "ILL", LOAN).hits
    remove_documents(ranked_project, documents_path, Progress())
    with pytest.raises(UserError, match="needs evidence"):
        link_project(ranked_project, "count")


def test_authority_lookups_are_budgeted_cached_and_flagged_on_failure(
    empty_project, start_server, no_backoff
):
    is_down = False
    server = start_server(
        lambda request: MockResponse(status=500) if is_down else AUTHORITY_HANDLERS["ror"](request)
    )
    import_unpaired_lists(empty_project, ["RLA", "ZZQ", "QQZ"], [])
    services.enable_service(empty_project, services.create_service("ror", server.url, {"rate": "200"}))
    assert linking.estimate_search_cost(empty_project, LinkOptions()).call_count == 3
    assert link_project(empty_project, budget=1).call_count == 1
    pairs = list(ranking.iter_ranked_pairs(empty_project))
    assert {pair.origin for pair in pairs} == {"ROR"}
    assert all(
        pair.identifier.startswith("ror:") and pair.confidence < AUTO_ACCEPT_THRESHOLD for pair in pairs
    )

    is_down = True
    failed_run = link_project(empty_project)
    assert failed_run.failed_search_count == 2
    assert "500" in " ".join(failed_run.warnings)
    assert [
        queue_item.short_form
        for queue_item in get_queue_items(empty_project)
        if QueueFlags.SEARCH_FAILED in queue_item.flags
    ] == ["QQZ", "ZZQ"]
    is_down = False
    assert (
        link_project(empty_project).call_count,
        link_project(empty_project).call_count,
        link_project(empty_project, budget=0).call_count,
    ) == (2, 0, 0)
    assert len(list(ranking.iter_ranked_pairs(empty_project))) == len(pairs) == 2
