"""Top-1 accuracy with a dataset's documents in real OpenSearch and Solr servers, against the local index.

.ci/servers python -m tests.benchmarks.clusters [SET]
"""

import gzip
import json
import sys
import time
from contextlib import closing

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.registry import LINK_METHODS
from sflink_gui.runtime.bundled_data import get_resource_path
from sflink_gui.sources.web.factory import create_service, open_service
from tests.benchmarks.datasets import get_final_ranking, load_dataset, print_table
from tests.support.fake_searchers import UncachedSourceSearcher
from tests.support.real_servers import SOLR_FIELDS, populate_opensearch, populate_solr


def measure_methods(dataset, searcher):
    """Yield (method, top-1 accuracy, formatted seconds) for `count` and `combined` with `searcher`."""
    task = dataset.build_task(json.loads(get_resource_path("weights.json").read_text("utf-8")))
    for method in ("count", "combined"):
        start_time = time.perf_counter()
        ranking = get_final_ranking(LINK_METHODS[method].link(task, searcher, Progress()))
        yield method, dataset.score(ranking).top1, f"{time.perf_counter() - start_time:.1f}"


def main(name="computing"):
    """Index dataset `name` locally and in both servers, and print the measurements for each."""
    dataset = load_dataset(name)
    with gzip.open(dataset.corpus_path, "rt", encoding="utf-8") as lines:
        documents = [json.loads(line) for line in lines]
    rows = [("Local index", *row) for row in measure_methods(dataset, dataset.create_searcher())]
    for service in (
        create_service("opensearch", populate_opensearch(documents), {}),
        create_service("solr", populate_solr(documents), SOLR_FIELDS),
    ):
        with closing(open_service(service)) as source:
            rows += [(source.name, *row) for row in measure_methods(dataset, UncachedSourceSearcher(source))]
    print_table(("Source", "Method", "Top-1", "Seconds"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
