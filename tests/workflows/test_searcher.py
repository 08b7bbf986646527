"""Tests for ProjectSearcher: worker processes and the local searcher."""

import shutil

from sflink_gui.domain.progress import Progress
from sflink_gui.domain.runs import LinkOptions
from sflink_gui.domain.search import Phrase, Query, SearchLimits
from sflink_gui.runtime import workers
from sflink_gui.sources.local.index import LocalIndex
from sflink_gui.workflows import consent, ranking, searcher
from sflink_gui.workflows.project import Project
from tests.support.fake_searchers import make_search_result
from tests.support.projects import import_unpaired_lists, index_texts, link_project


class StubSource:
    """A search source that returns fixed results for each query."""

    limits = SearchLimits()
    batch_size = 1

    def __init__(self, name, results_by_query):
        self.name = self.cache_key = name
        self._results_by_query = results_by_query

    def search_batch(self, queries, progress):
        return [self._results_by_query.get(query, []) for query in queries]


def test_worker_processes_give_same_ranking_as_single_process(empty_project, tmp_path, monkeypatch):
    import_unpaired_lists(empty_project)
    index_texts(empty_project)
    with Project.open(
        shutil.copy(empty_project.path, empty_project.path.with_stem("alone"))
    ) as single_process_project:
        consent.approve_source(single_process_project, *single_process_project.settings.get_document_paths())
        link_project(single_process_project, "count")
        expected = [*ranking.iter_ranked_pairs(single_process_project)]
    link_project(empty_project, "count-forward")  # so that some searches are cached
    monkeypatch.setattr(searcher, "MIN_QUERIES_FOR_WORKERS", 1)
    monkeypatch.setattr(searcher, "WORKER_QUERY_BATCH_SIZE", 2)
    monkeypatch.setattr(workers, "get_worker_count", lambda: 2)
    monkeypatch.setattr(LocalIndex, "search_batch", None)
    link_project(empty_project, "count")
    assert [*ranking.iter_ranked_pairs(empty_project)] == expected


def test_superseding_response_contains_results_of_local_searcher(empty_project):
    short_query, long_query = Query((Phrase("ILL", True),)), Query((Phrase("interlibrary loan"),))
    original, duplicate = (
        make_search_result("interlibrary loan (ILL)", url=f"file:///{name}.txt") for name in ("a", "b")
    )
    sources = searcher.SourceSet(
        StubSource("local", {short_query: [original], long_query: [duplicate]}), [StubSource("web", {})]
    )
    run = empty_project.runs.start_run(LinkOptions())
    project_searcher = searcher.ProjectSearcher(
        empty_project.searches, sources, run.id, lambda _: (), Progress()
    )
    _, local_response = project_searcher.create_local_searcher().run_queries([short_query, long_query])
    project_searcher.run_queries([long_query])
    response_id = project_searcher.response_ids[long_query]
    stored_response = empty_project.searches.get_responses([response_id])[response_id]
    assert stored_response.results == local_response.results == (original,)
