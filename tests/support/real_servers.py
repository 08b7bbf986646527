"""The real MediaWiki, Solr and OpenSearch that `.ci/servers` starts, and how to fill them.

A document is a mapping of `title`, `text` and `url`.
"""

import json
import os
import shutil
import uuid
from pathlib import Path

import pytest
import requests

SOLR_FIELDS = {"title_field": "title_t", "text_field": "text_t", "url_field": "url_s"}
_DOCUMENTS_PER_CALL = 500


def _require_environment_variable(name):
    """Return the variable's value. If it is unset, skip the test, or fail it in CI."""
    if name not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "no real servers: run the tests under .ci/servers"
        )
    return os.environ[name]


def post_request(url, **arguments):
    """POST to `url`, assert success, and return the JSON response."""
    response = requests.post(url, timeout=300, **arguments)
    assert response.ok, response.text
    return response.json()


def create_solr_core(files=None):
    """Create an empty Solr core with the default configuration plus `files` in conf/, and return its URL."""
    solr_url = _require_environment_variable("SFLINK_TEST_SOLR")
    solr_home = Path(_require_environment_variable("SFLINK_TEST_SOLR_HOME"))
    core = solr_home / _generate_index_name()
    shutil.copytree(solr_home / "configsets" / "_default", core)
    for name, text in (files or {}).items():
        (core / "conf" / name).write_text(text, encoding="utf-8")
    for path in (core, *core.rglob("*")):
        shutil.chown(path, solr_home.stat().st_uid)
    post_request(f"{solr_url}/admin/cores", data={"action": "CREATE", "name": core.name})
    return f"{solr_url}/{core.name}"


def populate_solr(documents):
    """Return the URL of a new Solr core that has `documents` in SOLR_FIELDS."""
    url = create_solr_core()
    for batch in _split_numbered_batches(documents):
        rows = [
            {"id": index, "title_t": document["title"], "text_t": document["text"], "url_s": document["url"]}
            for index, document in batch
        ]
        post_request(f"{url}/update", json=rows)
    post_request(f"{url}/update", json={"commit": {}})
    return url


def populate_opensearch(documents):
    """Return the URL of a new OpenSearch index that has `documents`."""
    url = f"{_require_environment_variable('SFLINK_TEST_OPENSEARCH')}/{_generate_index_name()}"
    for batch in _split_numbered_batches(documents):
        lines = "".join(
            f"{json.dumps({'index': {'_id': index}})}\n{json.dumps(document)}\n" for index, document in batch
        )
        assert not post_request(f"{url}/_bulk", data=lines, headers={"Content-Type": "application/x-ndjson"})[
            "errors"
        ]
    post_request(f"{url}/_refresh")
    return url


def populate_mediawiki(documents):
    """Add `documents` as pages, and return the API's URL. The wiki also has other tests' pages."""
    url = _require_environment_variable("SFLINK_TEST_MEDIAWIKI")
    for document in documents:
        edit = {"action": "edit", "format": "json", "token": "+\\"}
        response = post_request(url, data={**edit, "title": document["title"], "text": document["text"]})
        assert "edit" in response, response
    return url


POPULATE_FUNCTIONS = {
    "wikipedia": populate_mediawiki,
    "solr": populate_solr,
    "opensearch": populate_opensearch,
}


def _generate_index_name():
    return f"test{uuid.uuid4().hex}"


def _split_numbered_batches(documents):
    numbered = list(enumerate(documents))
    return [
        numbered[index : index + _DOCUMENTS_PER_CALL]
        for index in range(0, len(numbered), _DOCUMENTS_PER_CALL)
    ]
